"""Measures how good the verdicts were."""

from hamsift_filters.quality.audit import AuditEstimate, audited
from hamsift_filters.quality.confusion import Audit, Cell, Confusion, assumed, labelled
from hamsift_filters.quality.estimate import Estimate, estimated
from hamsift_filters.quality.figures import Figures
from hamsift_filters.quality.posterior import Belief, belief
from hamsift_filters.quality.roc import missed_at, roc_curve, roc_loss, threshold_for

__all__ = [
    "Audit",
    "AuditEstimate",
    "Belief",
    "Cell",
    "Confusion",
    "Estimate",
    "Figures",
    "assumed",
    "audited",
    "belief",
    "estimated",
    "labelled",
    "missed_at",
    "roc_curve",
    "roc_loss",
    "threshold_for",
]
