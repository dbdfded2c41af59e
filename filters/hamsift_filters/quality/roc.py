"""How well scores rank junk above the rest, whatever the threshold."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hamsift_filters.quality.bands import Floats


def _split(scores: ArrayLike, is_junk: ArrayLike) -> tuple[Floats, Floats]:
    values, junk = np.asarray(scores, dtype=np.float64), np.asarray(is_junk, dtype=bool)
    return np.sort(values[~junk]), np.sort(values[junk])


def roc_loss(scores: ArrayLike, is_junk: ArrayLike) -> float:
    """Give 1-ROCA, the chance that a random ham outscores a random spam. A tie counts half."""
    ham, spam = _split(scores, is_junk)
    if not (ham.size and spam.size):
        return math.nan
    below = np.searchsorted(spam, ham, "left") + np.searchsorted(spam, ham, "right")
    return float(below.sum() / (2 * ham.size * spam.size))


def roc_curve(scores: ArrayLike, is_junk: ArrayLike) -> tuple[Floats, Floats]:
    """Give the shares of ham lost and of spam missed, at each distinct threshold."""
    ham, spam = _split(scores, is_junk)
    cuts = np.unique(np.concatenate([ham, spam]))
    lost = 1 - np.searchsorted(ham, cuts) / max(ham.size, 1)
    return lost, np.searchsorted(spam, cuts) / max(spam.size, 1)


def threshold_for(scores: ArrayLike, is_junk: ArrayLike, ham_loss: float) -> float:
    """Find the lowest score that at most this share of the ham exceeds."""
    ham, _ = _split(scores, is_junk)
    return float(ham[max(0, ham.size - 1 - int(ham.size * ham_loss))]) if ham.size else math.nan


def missed_at(scores: ArrayLike, is_junk: ArrayLike, ham_loss: float) -> float:
    """Give the share of spam missed at the threshold for this ham loss."""
    ham, spam = _split(scores, is_junk)
    if not (ham.size and spam.size):
        return math.nan
    return float(np.mean(spam <= threshold_for(scores, is_junk, ham_loss)))
