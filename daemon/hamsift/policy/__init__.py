"""From the model's opinion to a decision. `decide.py` lists the rules in their order."""

from hamsift.policy.decide import Policy

__all__ = ["Policy"]
