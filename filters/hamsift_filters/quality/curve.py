"""The chance that a message with some score is junk, learned from the mistakes that people report.

People report only some mistakes, but where their reports fall tells how many. If a band of scores
is nearly all spam and a third of it is reported, then they report a third. So four things are
learned together, on a grid of their values:

- the curve's slope, and its midpoint, which drifts as the model learns;
- the share of passed junk that is reported, and the share of junked ham that is rescued.

Imports, scored by a model that had not seen them, say roughly where the midpoint is. The audit's
answers count as plain labels, since its draw depends on the score alone.
"""

import math
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.quality.bands import BANDS, EDGES, MIDDLES, Floats

Singles = NDArray[np.float32]


class Heard(IntEnum):
    """What people have said of a verdict."""

    NOTHING = 0
    REPORTED_WRONG = 1
    FOUND_WRONG = 2
    """The audit found a mistake that nobody had reported."""
    FOUND_RIGHT = 3


def _normalised(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return shares


def _bell(values: Floats, spread: float) -> Floats:
    return np.exp(-0.5 * (values / spread) ** 2)


SLOPES = np.geomspace(0.25, 2.8, 8)
MIDPOINTS = EDGES[(EDGES > -10) & (EDGES < 26)]
# The first rate of each kind stands for a site where no reports arrive at all.
REPORT_RATES = np.array(
    [0.003, 0.03, 0.06, 0.1, 0.15, 0.2, 0.26, 0.33, 0.41, 0.5, 0.6, 0.7, 0.82, 0.95]
)
RESCUE_RATES = np.array([0.003, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8])

# Beforehand, users are expected to report about 40 % of the misses and to rescue 15 % of lost ham.
_USUAL_REPORTING = np.gradient(REPORT_RATES) * REPORT_RATES**0.5 * (1 - REPORT_RATES) ** 1.2
REPORT_PRIOR = np.append(0.04, 0.96 * _normalised(_USUAL_REPORTING[1:]))
RESCUE_PRIOR = np.append(0.02, 0.98 * _normalised(_bell(np.log(RESCUE_RATES[1:] / 0.15), 0.9)))
_SLOPE_PRIOR = _bell(np.log(SLOPES / 0.9), 0.4)
USUAL_MIDPOINT = 1.0

# Ham's scores spread less than junk's, so the curve steepens on the junk side.
_STEEPENING = 0.09
# No score is certain. Without these, one wrong label would bend the whole curve.
_ODD_JUNK, _ODD_HAM = 5e-4, 1e-4
# This share of right verdicts is reported all the same, so one report proves little.
_SLIPS = 7e-4
# Messages in one band of one period are often copies, so they count as at most this many.
_MOST_ALIKE = 60
# The midpoint drifts by about this much over 1,000 messages, and by no more over 2,000 or more.
_DRIFT, _FULL_DRIFT = 0.8, 2.0
# In each period the midpoint may leap this far, and users may change their ways, at these chances.
_LEAP, _LEAP_CHANCE, _CHANGE_CHANCE = 6.0, 0.01, 0.002
# Imports are another mix than live mail, and may lack whole kinds of it.
_IMPORT_WEIGHT, _IMPORT_STRAY, _IMPORT_LEAP_CHANCE = 0.5, 2.0, 0.15


class _Side:
    """The logarithms of the chances of what may be heard of a passed, or of a junked, verdict.

    Each table's axes are slope, midpoint, a rate if it has one, and band.
    """

    def __init__(self, wrong: Floats, rates: Floats) -> None:
        self._chance_wrong, self.rates = wrong, rates
        self.wrong, self.right = np.log(wrong), np.log1p(-wrong)

    @cached_property
    def _silent_and_reported(self) -> tuple[Singles, Singles]:
        """These tables take megabytes, and only live verdicts need them."""
        chance = _SLIPS + self.rates[:, None] * self._chance_wrong[:, :, None]
        reported = chance.astype(np.float32)
        return np.log1p(-reported), np.log(reported)

    def likelihood(self, counts: Floats, arrived: float) -> Singles:
        """Say how well each slope, midpoint and rate explains these verdicts."""
        unasked, answered = (
            counts[: Heard.FOUND_WRONG] * [[arrived], [1]],
            counts[Heard.FOUND_WRONG :],
        )
        silent, reported = (unasked / (1 + unasked.sum(axis=0) / _MOST_ALIKE)).astype(np.float32)
        wrong, right = answered / (1 + answered.sum(axis=0) / _MOST_ALIKE)
        fit = (self.wrong @ wrong + self.right @ right)[:, :, None]
        fit = fit + wrong.sum() * np.log1p(-self.rates * arrived)
        if_silent, if_reported = self._silent_and_reported
        fit += if_silent @ silent + if_reported @ reported
        # How many reports are still to come is itself a guess, so young verdicts weigh less.
        likelihood: Singles = np.exp(np.maximum((fit - fit.max()) * arrived, -25)).astype(
            np.float32
        )
        return likelihood


def _tables() -> tuple[Floats, _Side, _Side]:
    """Give the chance of junk under each curve, and the tables for passed and junked verdicts."""
    log_odds = SLOPES[:, None, None] * (MIDDLES - MIDPOINTS[:, None])
    log_odds += _STEEPENING * np.maximum(log_odds, 0) ** 2
    junk = _ODD_JUNK + (1 - _ODD_JUNK - _ODD_HAM) * (1 + np.tanh(log_odds / 2)) / 2
    return junk, _Side(junk, REPORT_RATES), _Side(1 - junk, RESCUE_RATES)


class Posterior:
    """What is believed so far. It is given the evidence in order of time."""

    def __init__(self, likeliest_midpoint: float = USUAL_MIDPOINT) -> None:
        self._midpoint_prior = np.gradient(MIDPOINTS) * (
            _bell(MIDPOINTS - likeliest_midpoint, 4) + 0.01
        )
        self._junk, self._passed, self._junked = _tables()
        self._rates_prior = np.outer(REPORT_PRIOR, RESCUE_PRIOR).astype(np.float32)
        curves = np.outer(_SLOPE_PRIOR, self._midpoint_prior).astype(np.float32)
        self._weights: Singles = curves[:, :, None, None] * self._rates_prior
        self._settle()

    @property
    def curves(self) -> Floats:
        """Each row is one possible curve: the chance of junk in every band."""
        return self._junk.reshape(-1, BANDS)

    @property
    def curve_weights(self) -> Floats:
        weights: Floats = self._weights.sum(axis=(2, 3)).ravel().astype(float)
        return _normalised(weights)

    @property
    def report_weights(self) -> Floats:
        return _normalised(self._weights.sum(axis=(0, 1, 3)).astype(float))

    @property
    def rescue_weights(self) -> Floats:
        return _normalised(self._weights.sum(axis=(0, 1, 2)).astype(float))

    def quantile(self, values: Floats, share: float) -> Floats:
        """`values` has a row for each curve. Give that quantile of each of its columns."""
        order = values.argsort(axis=0)
        place = (self.curve_weights[order].cumsum(axis=0) < share).sum(axis=0, keepdims=True)
        found: Floats = np.take_along_axis(values, np.take_along_axis(order, place, 0), 0)[0]
        return found

    def see_imports(self, ham: Floats, junk: Floats) -> None:
        fit = _IMPORT_WEIGHT * (self._passed.right @ ham + self._passed.wrong @ junk)
        likelihood = np.exp(fit - fit.max()) @ _moves(_IMPORT_STRAY, _IMPORT_LEAP_CHANCE).T
        self._weights *= likelihood[:, :, None, None].astype(np.float32)
        self._settle()

    def see_chosen(self, ham: Floats, junk: Floats) -> None:
        """Chosen labels are the hard cases, which show the midpoint but would flatten the slope."""
        fit = self._passed.right @ ham + self._passed.wrong @ junk
        likelihood = np.exp(fit - fit.max(axis=1, keepdims=True))
        likelihood /= (likelihood @ self._midpoint_prior)[:, None]
        self._weights *= likelihood[:, :, None, None].astype(np.float32)
        self._settle()

    def see_period(self, passed: Floats, junked: Floats, arrived: float) -> None:
        """The counts are by what was heard and by band. `arrived` of their reports have come."""
        weights = self._weights
        thousands = min((passed.sum() + junked.sum()) / 1000, _FULL_DRIFT)
        moves = _moves(_DRIFT * math.sqrt(thousands), _LEAP_CHANCE).astype(np.float32)
        weights = (moves.T @ weights.reshape(*weights.shape[:2], -1)).reshape(weights.shape)
        weights += _CHANGE_CHANCE * weights.sum(axis=(2, 3), keepdims=True) * self._rates_prior
        weights *= self._passed.likelihood(passed, arrived)[:, :, :, None]
        weights *= self._junked.likelihood(junked, arrived)[:, :, None, :]
        self._weights = weights
        self._settle()

    def _settle(self) -> None:
        # The floor keeps the numbers where single precision is quick, and nothing is ruled out.
        self._weights += np.float32(1e-30)
        self._weights /= self._weights.sum()
        self._weights += np.float32(1e-15)


def _moves(spread: float, leap_chance: float) -> Floats:
    """Give the chance of moving from each midpoint (rows) to each other (columns)."""
    distances, widths = MIDPOINTS - MIDPOINTS[:, None], np.gradient(MIDPOINTS)
    near, far = (_normalised(widths * _bell(distances, each)) for each in (spread + 1e-3, _LEAP))
    return (1 - leap_chance) * near + leap_chance * far
