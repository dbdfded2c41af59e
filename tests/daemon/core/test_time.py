"""Windows, settling and retention."""

import math
import random
from collections import Counter

from hamsift.core.ids import DAY, HOUR, minute
from hamsift.core.ledger import verdicts
from hamsift.core.report import Rank
from hamsift.core.verdict import Fate
from hamsift.quality import tallies
from hamsift_filters.quality import Cell, Confusion


def test_windows_go_by_verdict_time_and_assumed_waits_for_reports(scratch):
    scratch.train().deliver("spam", 100)
    missed = scratch.deliver("ham", 100)
    retry = scratch.deliver("spam", 101, fate=Fate.DEFERRED)
    scratch.now += 2 * HOUR
    scratch.report(missed, "spam"), scratch.report(missed, "spam", "another")
    scratch.report(retry, "spam")
    assert math.isnan(scratch.matrix("labelled", "1h").recall)
    assert scratch.matrix("labelled", "24h") == Confusion(false_negatives=1)
    assert scratch.matrix("assumed").total == 0
    scratch.now += 22.5 * HOUR
    assert scratch.matrix("assumed", "1h") == Confusion(true_positives=1, false_negatives=1)
    assert scratch.matrix("labelled", "24h").total == 0


def test_buckets_add_up_to_any_span(scratch):
    chance, db = random.Random(2), scratch.learner.db
    minutes = Counter(minute(chance.uniform(0, 5 * DAY)) for _ in range(2000))
    tallies.add(db, {(minute, Cell("ham", -1), None): count for minute, count in minutes.items()})
    for _ in range(50):
        start, end = sorted(chance.uniform(0, 5 * DAY) for _ in range(2))
        expected = sum(count for minute, count in minutes.items() if start < minute <= end)
        assert tallies.between(db, start, end).total() == expected


def test_verdicts_expire_by_age_but_totals_and_lessons_stay(scratch):
    reported, silent = scratch.train().deliver("ham", 100), scratch.deliver("ham", 101)
    scratch.report(reported, "spam")
    scratch.now += 3 * DAY
    fresh = scratch.deliver("ham", 102)
    scratch.upkeep(scratch.open(ledger__verdict_days=2))
    assert [row.id for row in verdicts.select(scratch.learner.db, "")] == [fresh.id]
    assert scratch.matrix("assumed") == Confusion(false_negatives=1, true_negatives=1)
    assert scratch.report(silent, "spam").outcome == "refused"
    assert scratch.report(reported, "ham").outcome == "replaced"
    assert scratch.matrix("assumed") == Confusion(true_negatives=2)


def test_the_oldest_verdicts_expire_by_size(scratch):
    ids = [scratch.deliver("ham", seed).id for seed in range(100)]
    scratch.upkeep(scratch.open(ledger__verdict_megabytes=0.03))
    kept = verdicts.select(scratch.learner.db, "ORDER BY id")
    assert (
        15_000
        < sum(len(row.excerpt.to_bytes()) + verdicts.ROW_OVERHEAD_BYTES for row in kept)
        < 32_000
    )
    assert [row.id for row in kept] == ids[-len(kept) :]


def test_lessons_expire_by_subtraction(scratch):
    scratch.restart(ledger__kept_lessons=0)
    empty, follower = scratch.digest(), scratch.open()
    scratch.report(scratch.deliver("ham", 1), "spam")
    by_a_person = scratch.digest()
    scratch.report(scratch.deliver("ham", 2), "ham", rank=Rank.SELF_TAUGHT)
    assert scratch.digest() != by_a_person
    for days, expected in ((31, by_a_person), (700, empty)):
        scratch.now += days * DAY
        scratch.upkeep()
        assert scratch.digest() == scratch.digest(follower) == expected


def test_purging_erases_the_excerpt_and_followers_catch_up(scratch):
    untaught, verdict = scratch.train().digest(), scratch.deliver("phishing", 1)
    scratch.report(verdict, "spam")
    follower = scratch.open()
    assert scratch.learner.purge([verdict.id, "0" * 32]) == (1, 0, 0)
    assert scratch.digest() == scratch.digest(follower) == untaught
    assert scratch.learner.db.value("SELECT count(*) FROM messages") == 60
    excerpts = "SELECT excerpt FROM messages UNION ALL SELECT excerpt FROM verdicts"
    assert not any(b"phishing" in stored for (stored,) in scratch.learner.db.run(excerpts))
