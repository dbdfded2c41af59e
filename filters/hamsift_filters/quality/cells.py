"""Verdicts grouped by all that is known of them, and the two plain ways to grade them."""

from collections.abc import Container, Mapping
from enum import IntEnum
from typing import NamedTuple

from hamsift_filters.quality.confusion import Confusion


class Audit(IntEnum):
    NOT_DRAWN = 0
    DRAWN = 1
    ANSWERED = 2


class Cell(NamedTuple):
    said: str
    """The label given at the time."""
    stratum: int = 0
    """The band of scores that it fell in."""
    truth: str = ""
    """The label that a person gave, if any did."""
    reported: bool = False
    """Whether someone labelled it other than by answering the audit."""
    audit: Audit = Audit.NOT_DRAWN


def labelled(cells: Mapping[Cell, int], positive: Container[str]) -> Confusion:
    """Only the messages that a person labelled."""
    return Confusion.of(((c.said, c.truth, n) for c, n in cells.items() if c.truth), positive)


def assumed(cells: Mapping[Cell, int], positive: Container[str]) -> Confusion:
    """Every message, taking silence for agreement."""
    return Confusion.of(((c.said, c.truth or c.said, n) for c, n in cells.items()), positive)
