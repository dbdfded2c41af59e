"""Streaming naive Bayes spam filters, with no I/O: bytes and counts in, scores out.

`read_mail` and `read_text` make an `Excerpt`. A `Model`, from `create_model`, assesses and learns
excerpts and can take any lesson back. docs/reference/library.md has examples.
"""

from hamsift_filters.checked import Model, create_model
from hamsift_filters.features.speller import Speller
from hamsift_filters.message import Attachment, Excerpt, Link, read_mail, read_text
from hamsift_filters.models import (
    DEFAULT_HAM_THRESHOLD,
    DEFAULT_SPAM_THRESHOLD,
    Assessment,
    Clue,
    ModelKind,
    ModelSpec,
    Scoring,
)
from hamsift_filters.models.information import (
    combinatorial_entropy,
    conditional_entropy,
    entropy,
    mutual_information,
)
from hamsift_filters.models.selection import InformativeWord, WordTally

__all__ = [
    "DEFAULT_HAM_THRESHOLD",
    "DEFAULT_SPAM_THRESHOLD",
    "Assessment",
    "Attachment",
    "Clue",
    "Excerpt",
    "InformativeWord",
    "Link",
    "Model",
    "ModelKind",
    "ModelSpec",
    "Scoring",
    "Speller",
    "WordTally",
    "combinatorial_entropy",
    "conditional_entropy",
    "create_model",
    "entropy",
    "mutual_information",
    "read_mail",
    "read_text",
]
