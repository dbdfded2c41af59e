"""Replays a labelled corpus through the daemon's own learning and policy, in a scratch ledger."""
