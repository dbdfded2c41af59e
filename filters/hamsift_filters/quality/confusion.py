"""Verdicts counted against the truth: the confusion matrix, and the figures that follow."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

UNSURE = "unsure"


def ratio(part: float, whole: float) -> float:
    """Divide, or give NaN when there is nothing to measure, which is not the same as zero."""
    return part / whole if whole else math.nan


@dataclass(frozen=True, slots=True)
class Confusion:
    true_positives: float = 0
    false_positives: float = 0
    false_negatives: float = 0
    true_negatives: float = 0

    @classmethod
    def of(cls, outcomes: Iterable[tuple[str, str, float]], positive: Container[str]) -> Self:
        """Build a matrix from triples: the label given, the true label, and how many messages."""
        totals: dict[tuple[bool, bool], float] = defaultdict(int)
        for said, truth, amount in outcomes:
            totals[said in positive, truth in positive] += amount
        return cls(
            totals[True, True], totals[True, False], totals[False, True], totals[False, False]
        )

    @property
    def total(self) -> float:
        return self.true_positives + self.true_negatives + self.errors

    @property
    def errors(self) -> float:
        return self.false_positives + self.false_negatives

    @property
    def precision(self) -> float:
        return ratio(self.true_positives, self.true_positives + self.false_positives)

    @property
    def recall(self) -> float:
        return ratio(self.true_positives, self.true_positives + self.false_negatives)

    @property
    def ham_loss(self) -> float:
        """Give the share of ham that was junked."""
        return ratio(self.false_positives, self.false_positives + self.true_negatives)

    def f_score(self, beta: float = 1.0) -> float:
        """Recall counts `beta` times as much as precision."""
        hits = (1 + beta**2) * self.true_positives
        return ratio(hits, hits + beta**2 * self.false_negatives + self.false_positives)


class Audit(IntEnum):
    NOT_DRAWN = 0
    DRAWN = 1
    ANSWERED = 2


class Cell(NamedTuple):
    """A cell is all that is known of a verdict. Verdicts are counted by cell."""

    said: str
    """This label was given at the time."""
    stratum: int = 0
    """The stratum is the band of scores that the verdict fell in."""
    truth: str = ""
    """The truth is the label that a person gave, if any did."""
    reported: bool = False
    """A verdict is reported if someone labelled it other than by answering the audit."""
    audit: Audit = Audit.NOT_DRAWN


def labelled(cells: Mapping[Cell, int], positive: Container[str]) -> Confusion:
    """Count only the messages that a person labelled."""
    return Confusion.of(((c.said, c.truth, n) for c, n in cells.items() if c.truth), positive)


def assumed(cells: Mapping[Cell, int], positive: Container[str]) -> Confusion:
    """Count every message, taking a verdict that nobody corrected as right."""
    return Confusion.of(((c.said, c.truth or c.said, n) for c, n in cells.items()), positive)
