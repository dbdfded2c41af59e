"""Replays a labelled corpus through the engine, in a scratch ledger."""
