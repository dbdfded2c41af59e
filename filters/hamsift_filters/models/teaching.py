"""How much one lesson counts."""

import math

from hamsift_filters.models.calibration import readiness
from hamsift_filters.models.evidence import Evidence

_STEEPNESS, _MARGIN = 12.5, 0.75
# The n-grams go on learning a little from messages that only the words got right.
_WORDS_HEARD = 0.4
_WORD_BONUS = 2.0
# A label is doubted when the evidence against it is beyond this, once there are enough lessons.
_DOUBT_FROM, _DOUBT_STEEPNESS, _DOUBT_LESSONS = 0.22, 14, 8
# What is left of a wholly doubted lesson. The n-grams' share still turns a message's near copies.
_DOUBTED_GRAMS, _DOUBTED_WORDS = 0.25, 0.02


def surprise(evidence: Evidence, sign: int, rival_lessons: float) -> float:
    """From 0, for a message that is already judged well, to 1 for a plain mistake.

    With no rival lessons every message looks right, and so all count alike. That is what lets one
    label be imported wholly before another.
    """
    margin = sign * (evidence.grams + _WORDS_HEARD * (evidence.words + evidence.padding))
    return _falling(_STEEPNESS * margin * readiness(rival_lessons) - _MARGIN)


def doubt(agreement: float, own_lessons: float, rival_lessons: float) -> float:
    """From 0 to 1: how likely a label is a slip, given the evidence in its favour.

    A side with fewer lessons than its rival is expected to surprise, and is doubted less.
    """
    fewest = min(own_lessons, rival_lessons)
    outnumbered = max(1.0, (rival_lessons + 1) / (own_lessons + 1))
    experience = fewest / (fewest + _DOUBT_LESSONS * outnumbered)
    return experience * _falling(_DOUBT_STEEPNESS * (agreement + _DOUBT_FROM))


def amounts(surprised: float, doubted: float) -> tuple[float, float]:
    """What a lesson adds to each of its n-grams, and to each of its words."""
    grams = surprised * (1 - doubted * (1 - _DOUBTED_GRAMS))
    return grams, (1 + _WORD_BONUS * surprised) * (1 - doubted * (1 - _DOUBTED_WORDS))


def _falling(x: float) -> float:
    return (1 - math.tanh(x / 2)) / 2
