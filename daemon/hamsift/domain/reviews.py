"""A reviewer, and what became of their answer."""

from enum import StrEnum
from typing import NamedTuple

from hamsift.domain.ids import digest
from hamsift_filters.message import Excerpt


class Reviewer(NamedTuple):
    name: str
    """What their answers carry. Empty for admin.token."""
    seat: str = ""
    """Tells apart the browsers that share a name."""

    @property
    def key(self) -> int:
        return digest(f"{self.name}\n{self.seat}")


class Question(NamedTuple):
    """Only these two, so that nothing can give the verdict away."""

    id: str
    excerpt: Excerpt


class Result(StrEnum):
    SAVED = "saved"
    UNCHANGED = "unchanged"
    """They had given this answer already."""
    CHANGED = "changed"
    """It takes the place of their own earlier answer."""
    SKIPPED = "skipped"
    UNDONE = "undone"
    UNDONE_BUT_LABELLED = "undone_but_labelled"
    """Somebody else has labelled the message since, so it does not return to the queue."""
    TAKEN = "taken"
    """Somebody else's label stands."""
    GONE = "gone"
    """The message is not in the queue. It may have expired, or been purged."""
    NOTHING_TO_UNDO = "nothing_to_undo"
    NOT_LEARNED = "not_learned"
