"""Expiry under a wrong clock, and its bounds."""

import json
from collections import Counter

import pytest

from hamsift.core.ids import DAY, HOUR, first_id
from hamsift.core.learning import clock, retention
from hamsift.core.ledger import verdicts
from hamsift.features import EXPIRIES
from hamsift.quality import reviews
from hamsift.quality.threshold import calibration_in
from hamsift.store.fact_kinds import FactKind
from hamsift_filters import read_text
from tests.support.people import write_to
from tests.support.waiting import wait_for

YEARS = 3 * 365 * DAY
FACTS = f"facts WHERE value IS NOT NULL AND kind <> {FactKind.CALIBRATION}"
TABLES = ("verdicts", "reports", "tallies", "bands", FACTS)


def rows(scratch):
    return [scratch.learner.db.value(f"SELECT count(*) FROM {table}") for table in TABLES]


def busy(scratch):
    scratch.restart(ledger__kept_lessons=0).train().deliver("ham", 100)
    write_to(scratch, "bob@far.example")
    scratch.upkeep(jumped=True)
    assert all(rows(scratch))
    return scratch


@pytest.mark.parametrize("jump", [YEARS, -YEARS])
def test_a_jump_destroys_nothing(scratch, jump):
    before, learner = rows(busy(scratch)), scratch.learner
    calibration = calibration_in(learner.counts.known)
    scratch.now += jump
    scratch.upkeep(jumped=True)
    assert learner.doubts_clock
    assert (rows(scratch), calibration_in(learner.counts.known)) == (before, calibration)
    scratch.report(scratch.deliver("ham", 101), "spam")
    taught = scratch.digest()
    scratch.now -= jump
    scratch.upkeep(jumped=True)
    assert not learner.doubts_clock
    assert scratch.digest() == taught


def test_a_jump_in_the_middle_of_a_pass_destroys_nothing(scratch):
    before, chores = rows(busy(scratch)), scratch.learner.chores()
    scratch.now += YEARS
    assert not any(chore() for chore in chores)
    assert rows(scratch) == before


def test_a_site_that_was_off_expires_in_the_end_and_says_so(scratch, capfd, monkeypatch):
    monkeypatch.setattr(clock, "LONGEST_DOUBT_SECONDS", 3 * HOUR)
    before, counted = rows(busy(scratch)), Counter()
    scratch.learner.on_expiry = lambda what, count: counted.update({what: count})
    scratch.now += YEARS
    for _ in range(3):
        scratch.upkeep(jumped=True)
        assert rows(scratch) == before
        scratch.now += HOUR
    scratch.upkeep(jumped=True)
    assert rows(scratch) == [0, 0, 1, 0, 0], "only the day's tally stays"
    assert counted == {"verdicts": 1, "lessons": 60, "tallies": 2, "scores": 1, "facts": 2}
    events = map(json.loads, capfd.readouterr().err.splitlines())
    assert {e["what"]: e["count"] for e in events if e["event"] == "expired"} == counted


def test_a_node_with_a_right_clock_keeps_a_wrong_one_from_being_believed(scratch, monkeypatch):
    monkeypatch.setattr(clock, "LONGEST_DOUBT_SECONDS", HOUR)
    before, wrong = rows(busy(scratch)), scratch.open(ledger__kept_lessons=0)
    wrong.clock = lambda: scratch.now + YEARS
    for _ in range(4):
        scratch.now += HOUR / 2
        scratch.upkeep(wrong, jumped=True)
        scratch.upkeep(jumped=True)
    assert rows(scratch) == before


def test_imports_that_age_together_leave_a_working_model(scratch):
    scratch.train().now += YEARS
    scratch.upkeep()
    assert scratch.deliver("spam", 100).label == "spam"


def test_old_lessons_go_as_newer_ones_take_their_place(scratch):
    scratch.restart(ledger__kept_lessons=1).train().now += YEARS
    scratch.upkeep()
    assert scratch.learner.counts.lessons == {"ham": 10, "spam": 10}, "as model.min_lessons needs"
    for seed in range(100, 127):
        scratch.report(scratch.deliver("spam", seed), "spam")
    scratch.upkeep()
    old = "SELECT label, count(*) FROM reports WHERE at < ? GROUP BY label"
    assert scratch.learner.db.run(old, scratch.now - DAY) == [("ham", 10)]
    assert scratch.learner.counts.lessons == {"ham": 10, "spam": 27}
    scratch.digest()


def test_a_pass_is_bounded(scratch, monkeypatch):
    small = [each._replace(per_step=7, per_pass=25) for each in EXPIRIES]
    monkeypatch.setattr(retention, "expiries_of", lambda _: small)
    scratch.restart(ledger__kept_lessons=0).train().now += YEARS
    for left in (35, 10, 0):
        scratch.upkeep()
        assert rows(scratch)[1] == left


def test_what_a_clock_left_ahead_holds_nothing_up(scratch):
    db = scratch.train().restart(silence__learn="true").learner.db
    db.run("UPDATE head SET silence_cursor = ?", first_id(scratch.now + YEARS))
    reviews.add(db, "0" * 32, scratch.now + YEARS)
    assert reviews.queued_since(db, scratch.now) == (0, 0)
    scratch.upkeep()
    scratch.deliver("ham", 100)
    scratch.now += 2 * DAY
    scratch.upkeep()
    assert rows(scratch)[1] == 61


@pytest.mark.parametrize("order", [1, -1])
def test_the_size_cap_holds_whichever_kind_came_last(scratch, order):
    db, cap = scratch.learner.db, 0.05 * 2**20
    for words, times in [(1, 80), (600, 10)][::order]:
        for _ in range(times):
            scratch.deliver_excerpt(read_text("word " * words))
    scratch.upkeep(scratch.open(ledger__verdict_megabytes=0.05))
    sizes = [
        len(row.excerpt.to_bytes() + row.envelope.to_bytes()) + verdicts.ROW_OVERHEAD_BYTES
        for row in verdicts.every(db)
    ]
    assert cap - 4000 < sum(sizes) == verdicts.total_bytes(db) <= cap


def test_the_daemon_reports_a_jump_and_counts_expiry(site):
    site.set({"ledger.kept_lessons": 0}).train().sql(f"UPDATE reports SET at = at - {YEARS}")
    site.start()
    wait_for(lambda: site.metric("clock_doubted") == 1)
    assert site.events("clock_doubted")
    assert site.metric("model_lessons") == 60
    site.stop()
    site.sql("UPDATE head SET clock = clock_seen")
    site.start()
    wait_for(lambda: site.metric("expired_total", what="lessons") == 60)
