"""How good the verdicts were."""

from hamsift_filters.quality.cells import Audit, Cell, assumed, labelled
from hamsift_filters.quality.confusion import Confusion
from hamsift_filters.quality.roc import missed_at, roc_curve, roc_loss, threshold_for

__all__ = [
    "Audit",
    "Cell",
    "Confusion",
    "assumed",
    "labelled",
    "missed_at",
    "roc_curve",
    "roc_loss",
    "threshold_for",
]
