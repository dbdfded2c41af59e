"""Naive Bayes models that learn one message at a time and can take any lesson back."""

from hamsift_filters.models.base import (
    DEFAULT_HAM_THRESHOLD,
    DEFAULT_SPAM_THRESHOLD,
    FEATURE_VERSION,
    Assessment,
    Clue,
    Model,
    ModelKind,
    ModelSpec,
    Scoring,
)
from hamsift_filters.models.factory import create_model

__all__ = [
    "DEFAULT_HAM_THRESHOLD",
    "DEFAULT_SPAM_THRESHOLD",
    "FEATURE_VERSION",
    "Assessment",
    "Clue",
    "Model",
    "ModelKind",
    "ModelSpec",
    "Scoring",
    "create_model",
]
