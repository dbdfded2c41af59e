"""Highlights, charts and number formats."""

from math import nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamsift.quality.claims import Figure
from hamsift.quality.what_if import Point
from hamsift.web import charts
from hamsift.web.formats import percent
from hamsift.web.highlight import mark
from hamsift_filters.models import Clue

texts = st.text("aAİ .(\\\n", max_size=12)


@given(texts, st.lists(st.builds(Clue, st.just("text"), texts, st.floats(-9, 9)), max_size=4))
def test_marking_keeps_the_text(text, clues):
    assert "".join(piece.text for piece in mark(text, clues)) == text


def test_whole_words_are_marked_and_the_stronger_passage_wins():
    clues = [Clue("text", "free pills", -1), Clue("text", "free", 2), Clue("text", "carefr", 3)]
    marked = [piece for piece in mark("FREE pills, carefree, freedom", clues) if piece.pull]
    assert marked == [("FREE", 2), ("carefr", 3)]


def test_each_figure_is_drawn_over_its_own_slot():
    drawn = charts.boxes([Figure(1, (0.9, 1)), Figure(), Figure(), Figure(0.95, (0.9, 0.96))])
    assert drawn.boxes == [(0, 0, 0, 25, 100, 0), (3, 75, 40, 25, 60, 50)]
    assert [tick.text for tick in drawn.grid[::2]] == ["100 %", "95 %", "90 %"]


def test_the_scale_holds_the_intervals_and_a_rough_figure_has_no_line():
    drawn = charts.boxes([Figure(0.91, (0.5, 0.95)), Figure(0.98, (0.9, 1))])
    assert drawn.grid[-1].text == "40 %"
    assert [box.level is None for box in drawn.boxes] == [True, False]


def test_a_scant_slot_does_not_flatten_the_budget():
    drawn = charts.boxes([Figure(0.001, (0, 0.002), 5000), Figure(0, (0, 0.5), 2)], 0.003)
    assert (drawn.limit, drawn.boxes[1].height) == (25, 100)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=4))
def test_no_estimate_is_off_the_scale(shares):
    grid = charts.boxes([Figure(share, (share, share)) for share in shares]).grid
    ceiling, floor = (float(grid[end].text.split()[0]) / 100 for end in (0, -1))
    assert 0 <= floor <= min(shares) <= max(shares) <= ceiling + 1e-6 <= 1 + 1e-6


@pytest.mark.parametrize("lost", [1e-7, 0.00004, 0.003, 0.6])
def test_a_marked_point_lies_on_the_curve(lost):
    def point(lost, caught):
        return Point(None, 0, 0, Figure(caught, (caught - 0.1, 1)), Figure(lost, (0, 1)))

    curve = [point(*each) for each in sorted([(0.001, 0.5), (0.05, 0.99), (lost, 0.7)])]
    drawn = charts.trade_off(curve, {"today": point(lost, 0.7)})
    assert f"{drawn.marks[0].x},{drawn.marks[0].y}" in drawn.path[1:].split()


def test_bars_stack_up_to_a_round_number():
    drawn = charts.bars([{"ham": 40_000, "junk": 30_000}, {"ham": 0, "junk": 0}])
    assert [(bar.kind, bar.y, bar.height) for bar in drawn.bars] == [
        ("ham", 50, 50),
        ("junk", 12.5, 37.5),
    ]
    assert drawn.grid[-1] == (0, "80k")


def test_only_perfection_is_shown_as_a_hundred_percent():
    assert [percent(share).split()[0] for share in (1, 0.99999, nan)] == ["100.0", "99.9", "–"]
