"""The one rule for what may be said of an estimate."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamsift.quality.claims import (
    BudgetStanding,
    Figure,
    Finding,
    Trend,
    budget_standing,
    compare,
    trends,
)
from hamsift.quality.what_if import Point


def figure(low, value, high, messages=10_000):
    return Figure(value, (low, high), messages)


@pytest.mark.parametrize(
    ("lost", "standing"),
    [
        (figure(0, 0.001, 0.002), BudgetStanding.WITHIN),
        (figure(0, 0, 0.05), BudgetStanding.UNCLEAR),
        (figure(0, 0, 0, messages=300), BudgetStanding.UNCLEAR),
        (figure(0, 0, 0, messages=400), BudgetStanding.WITHIN),
        (figure(0.002, 0.02, 0.05), BudgetStanding.PERHAPS_OVER),
        (figure(0.2, 0.2, 0.2, messages=5), BudgetStanding.PERHAPS_OVER),
        (figure(0.004, 0.005, 0.006), BudgetStanding.OVER),
        (Figure(), BudgetStanding.UNCLEAR),
    ],
)
def test_a_budget_is_kept_or_broken_only_by_a_whole_interval(lost, standing):
    assert budget_standing(lost, 0.003) is standing


def test_a_trend_needs_intervals_that_are_apart():
    low, high = figure(0.1, 0.15, 0.2), figure(0.3, 0.35, 0.4)
    before = {"recall": low, "ham_loss": low, "precision": figure(0.1, 0.15, 0.3)}
    assert trends(before, dict.fromkeys(before, high)) == {
        "recall": Trend.BETTER,
        "ham_loss": Trend.WORSE,
        "precision": Trend.UNCLEAR,
    }
    assert set(trends(before, dict.fromkeys(before, Figure())).values()) == {Trend.UNKNOWN}


def test_a_handful_of_messages_proves_no_change():
    assert compare(figure(1, 1, 1, messages=4), figure(0.8, 0.85, 0.9)) is Finding.UNCLEAR
    assert compare(figure(1, 1, 1, messages=40), figure(0.8, 0.85, 0.9)) is Finding.ABOVE


def test_a_figure_is_rough_if_wide_or_scant():
    assert not figure(0.8, 0.9, 0.95).is_rough
    assert all(each.is_rough for each in (figure(0.7, 0.9, 1), figure(1, 1, 1, 19), Figure()))


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3).map(sorted), st.integers(0, 2))
def test_rounding_never_narrows_an_interval(shares, digits):
    low, high = figure(*shares).rounded(digits)
    assert low - 1e-8 <= shares[0] < low + 10 ** -(digits + 2)
    assert high + 1e-8 >= shares[2] > high - 10 ** -(digits + 2)


@pytest.mark.parametrize(
    ("score", "shown"), [(0, "0.500000"), (18, "0.999999985"), (47, "almost 1")]
)
def test_no_threshold_is_shown_as_certainty(score, shown):
    assert Point(None, score, 0, Figure(), Figure()).probability_shown == shown
