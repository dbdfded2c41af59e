"""How good the verdicts were."""

from hamsift_filters.quality.audit import AuditEstimate, audited
from hamsift_filters.quality.confusion import Audit, Cell, Confusion, assumed, labelled
from hamsift_filters.quality.posterior import Belief, belief
from hamsift_filters.quality.roc import missed_at, roc_curve, roc_loss, threshold_for

__all__ = [
    "Audit",
    "AuditEstimate",
    "Belief",
    "Cell",
    "Confusion",
    "assumed",
    "audited",
    "belief",
    "labelled",
    "missed_at",
    "roc_curve",
    "roc_loss",
    "threshold_for",
]
