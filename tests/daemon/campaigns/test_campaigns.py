"""Grouping near-copies in the ledger, and labelling them."""

from collections import Counter

import pytest

from hamsift.campaigns import examples, queries, sketches
from hamsift.campaigns.labels import label_campaign
from hamsift.campaigns.membership import of_verdicts
from hamsift.campaigns.rule import LabelledCampaigns
from hamsift.core.ids import DAY, HOUR
from hamsift.core.learning import lessons
from hamsift.core.ledger import verdicts
from hamsift.core.report import Outcome, Reference, Report, Selection, Source
from hamsift.core.verdict import Fate
from hamsift.features import FEATURES
from hamsift.system.errors import LedgerError
from hamsift_filters import read_mail, read_text
from tests.support.campaigns import Worker
from tests.support.mail import mail
from tests.support.scratch import failing_commits
from tests.support.variants import TEXTS, excerpts

TABLES = ("sketches", "copies", "copy_tallies", "campaign_examples")
NOTICE = "Your monthly statement is ready. Sign in to read it, and to check your latest payments."


@pytest.fixture
def worker(scratch):
    scratch.configure(model__authserv_id="mx.site.test")
    return Worker(scratch)


def listed(scratch):
    return queries.largest(scratch.view(), scratch.now - DAY, 20).rows


def sizes(scratch):
    return [each.copies for each in listed(scratch)]


def rows_in(scratch):
    return [scratch.learner.db.value(f"SELECT count(*) FROM {table}") for table in TABLES]


def later(worker, name="english"):
    return Counter((row.label, row.note) for row in worker.rows(excerpts(name, 20, seed=1)))


def notice(domain, dmarc="pass"):
    results = f"Authentication-Results: mx.site.test; dmarc={dmarc} header.from={domain}\n"
    return read_mail(f"{results}From: news@{domain}\nSubject: Statement\n\n{NOTICE}\n".encode())


def test_each_text_is_one_campaign_whichever_worker_takes_its_variants(scratch):
    workers = [Worker(scratch) for _ in range(3)]
    in_turn = zip(*(excerpts(name, 300, changed_words=1) for name in TEXTS), strict=True)
    flood = [each for row in in_turn for each in row]
    for turn, start in enumerate(range(0, len(flood), 45)):
        workers[turn % 3].take(flood[start : start + 45])
    assert [(each.copies, each.senders) for each in listed(scratch)] == [(300, 300)] * len(TEXTS)
    assert queries.last_hour(scratch.view()) == (len(TEXTS), 300, 300, 0)
    scratch.now += HOUR + 120
    assert queries.last_hour(scratch.view()) == (0, 0, 0, 0)


def test_a_campaign_and_its_verdicts_name_each_other_after_a_restart(scratch, worker):
    first, lone = worker.take([*excerpts("english", 1), *excerpts("thai", 1)])
    assert rows_in(scratch) == [1, 0, 0, 0]
    scratch.now += HOUR
    (second,) = Worker(scratch).take(excerpts("english", 1, seed=1))
    view = scratch.view()
    placed = of_verdicts(view.db, [first.id, lone.id, second.id])
    assert placed == {first.id: first.id, second.id: first.id}
    assert queries.copies(view, first.id, 5) == [second, first]
    assert queries.copies(view, first.id, 5, before=second.id) == [first]
    shown = queries.named(view, second.id, since=scratch.now - 60).as_json()
    assert (shown["id"], shown["count"], shown["recent"]) == (first.id, 2, 1)
    assert shown["last_seen"] - shown["first_seen"] == pytest.approx(HOUR, abs=0.1)
    assert queries.named(view, lone.id) is None


def test_a_message_like_two_campaigns_makes_them_one(scratch, worker):
    left, right = NOTICE[:50], NOTICE[-50:]
    small = worker.take([read_text(left)] * 2)
    large = worker.take([read_text(right)] * 3)
    label_campaign(scratch.learner, small[0].id, "spam")
    assert sizes(scratch) == [3, 2]
    worker.take([read_text(NOTICE)])
    merged = queries.named(scratch.view(), small[0].id)
    assert (merged.id, merged.copies, merged.label.label) == (large[0].id, 6, "spam")
    assert sizes(scratch) == [6]


def test_retries_of_a_deferred_message_are_no_campaign(scratch, worker):
    for fate in (Fate.DEFERRED, Fate.DEFERRED, Fate.PASSED):
        worker.take(excerpts("english", 1), fate)
    assert sizes(scratch) == []


def test_a_batch_that_is_grouped_again_counts_once(scratch, worker):
    rows, db = worker.rows(excerpts("english", 10)), worker.learner.db
    verdicts.store(db, rows, FEATURES)

    with failing_commits(db, stored=False), pytest.raises(LedgerError):
        worker.grouper.take(db, rows)
    for _ in range(2):
        worker.grouper.take(db, rows)
    assert sizes(scratch) == [10]


def test_a_verdict_that_is_purged_before_it_is_grouped_leaves_nothing(scratch, worker):
    rows = worker.rows(excerpts("english", 3))
    verdicts.store(worker.learner.db, rows, FEATURES)
    scratch.learner.purge([row.id for row in rows])
    worker.grouper.take(worker.learner.db, rows)
    assert rows_in(scratch) == [0] * len(TABLES)


def test_the_ledger_keeps_only_the_latest_sketches(scratch, worker, monkeypatch):
    monkeypatch.setattr(sketches, "KEPT", 20)
    monkeypatch.setattr(sketches, "PRUNE_EVERY", 10)
    for seed in range(10):
        worker.take(excerpts("english", 5, seed=seed, changed_words=0))
    assert (rows_in(scratch)[0], sizes(scratch)) == (4, [50])


def test_a_label_teaches_once_decides_later_copies_everywhere_and_is_undone(scratch, worker):
    before = scratch.train().digest()
    rows = worker.take(excerpts("english", 100))
    assert {row.note for row in rows} == {None}
    unlabelled = later(worker)

    done = label_campaign(scratch.learner, rows[7].id, "spam")
    assert later(worker) == later(Worker(scratch)) == {("spam", "reported"): 20}
    assert f"lesson {done.lesson}" in worker.rows(excerpts("english", 1, seed=2))[0].grounds
    assert {note for _, note in later(worker, "russian")} == {None}
    assert scratch.learner.counts.lessons == {"spam": 31, "ham": 30}
    (lesson,) = lessons.standing(scratch.view(), Selection(reporter="(campaign)"), None)
    assert lesson.report.id == done.lesson
    labelled = scratch.matrix("labelled")
    assert labelled.true_positives + labelled.false_negatives == 1
    assert queries.last_hour(scratch.view()) == (1, 100, 0, 1)

    scratch.learner.undo(Selection(ids=(done.lesson,)))
    assert later(worker) == unlabelled
    assert not worker.learner.counts.known[LabelledCampaigns].by_lesson
    assert (scratch.digest(), listed(scratch)[0].label) == (before, None)


def test_labelling_again_adds_no_lesson_and_a_change_of_mind_replaces_it(scratch, worker):
    name, learner = worker.take(excerpts("english", 30))[0].id, scratch.learner
    first = label_campaign(learner, name, "spam")
    worker.take(excerpts("english", 5, seed=3))
    again = label_campaign(learner, name, "spam")
    assert (again.lesson, again.receipt.outcome) == (first.lesson, Outcome.UNCHANGED)
    changed = label_campaign(learner, name, "ham")
    assert (+learner.counts.lessons, later(worker)) == ({"ham": 1}, {("ham", "reported"): 20})
    assert list(worker.learner.counts.known[LabelledCampaigns].by_lesson) == [changed.lesson]
    learner.undo(Selection(ids=(changed.lesson,)))
    assert (+learner.counts.lessons, later(worker)) == ({}, {("unsure", "untrained"): 20})
    assert label_campaign(learner, name, "nonsense").lesson is None
    assert label_campaign(learner, "0" * 32, "spam") is None


def test_a_label_of_ham_does_not_pass_an_imitation(scratch, worker):
    label_campaign(scratch.learner, worker.take([notice("bank.example")] * 3)[0].id, "ham")
    other = NOTICE.replace("monthly", "weekly")
    copies = [notice("bank.example"), notice("bank.example", "fail"), notice("thief.example")]
    reworded = [type(each)(1, each.headers, other) for each in copies]
    assert [row.note == "reported" for row in worker.rows(reworded)] == [True, False, False]


def test_a_label_of_spam_does_not_junk_the_good_sender_that_was_imitated(scratch, worker):
    scratch.learner.learn([Report("ham", Source.IMPORT, Reference(excerpt=notice("bank.example")))])
    label_campaign(scratch.learner, worker.take([notice("thief.example")] * 3)[0].id, "spam")
    copies = [notice("bank.example"), notice("bank.example", "fail"), notice("other.example")]
    assert [row.note == "reported" for row in worker.rows(copies)] == [False, True, True]


def test_a_label_on_forgeries_spares_the_sender_whom_they_forge(scratch, worker):
    forged = worker.take([notice("bank.example", "fail")] * 3)
    label_campaign(scratch.learner, forged[0].id, "spam")
    other = NOTICE.replace("monthly", "weekly")
    copies = [notice("bank.example", dmarc) for dmarc in ("pass", "fail")]
    real, fake = worker.rows([type(each)(1, each.headers, other) for each in copies])
    assert (real.note, fake.note) == ("untrained", "reported")
    assert [each.reason for each in real.entries_passed_over] == ["original"]


def test_a_known_senders_newsletter_is_neither_junked_nor_called_uncaught(scratch, worker):
    scratch.train()
    results = "Authentication-Results: mx.site.test; dmarc=pass header.from=ham.example\r\n"
    newsletter = read_mail(mail("ham", 100, results))
    assert {row.label for row in worker.take([newsletter] * 150)} == {"ham"}
    assert queries.last_hour(scratch.view()) == (1, 150, 150, 0)
    earlier = read_mail(mail("ham", 101, results))
    scratch.learner.learn([Report("ham", Source.IMPORT, Reference(excerpt=earlier))])
    assert queries.last_hour(scratch.view()) == (1, 150, 0, 0)


def test_silence_does_not_teach_a_labelled_campaign(scratch, worker):
    scratch.restart(silence__learn="true").train()
    rows = worker.take([read_mail(mail("ham", 100))] * 5 + excerpts("thai", 1))
    assert rows[0].label == "ham"
    label_campaign(scratch.learner, rows[0].id, "spam")
    (bystander,) = worker.take([read_mail(mail("spam", 100))])
    scratch.now += 10 * DAY
    scratch.upkeep()
    taught = lessons.standing(scratch.view(), Selection(reporter="(silence)"), None)
    assert {each.message.name for each in taught} - {rows[-1].id} == {bystander.id}


def test_purging_erases_a_copy_and_the_rest_go_on(scratch, worker):
    rows, db = worker.take(excerpts("english", 6, changed_words=0)), scratch.learner.db
    label_campaign(scratch.learner, rows[0].id, "spam")
    scratch.learner.purge([rows[1].id, rows[2].id])
    gone = {rows[1].id, rows[2].id}
    assert gone.isdisjoint(verdict for _, verdict, *_ in examples.traces(db))
    assert [len(batch.verdicts) for batch in sketches.after(db, 0)] == [4]
    assert later(worker) == {("spam", "reported"): 20}
    scratch.learner.purge([rows[-1].id])
    rows += worker.take(excerpts("english", 6, changed_words=0)[-1:])
    assert (sizes(scratch), rows[-1].note) == ([4], "untrained")
    scratch.learner.purge([row.id for row in rows])
    assert rows_in(scratch) == [0] * len(TABLES)


def test_expiry_erases_copies_with_their_verdicts_and_a_label_lapses(scratch, worker):
    days = scratch.learner.settings.ledger.verdict_days
    name = worker.take(excerpts("english", 10, changed_words=0))[0].id
    scratch.now += (days - 0.5) * DAY
    worker.take(excerpts("english", 4, seed=5, changed_words=0))
    label_campaign(scratch.learner, name, "spam")
    scratch.now += 0.75 * DAY
    scratch.upkeep()
    assert queries.named(scratch.view(), name).copies == 4
    assert later(worker) == {("spam", "reported"): 20}
    scratch.now += days * DAY
    scratch.upkeep()
    assert rows_in(scratch) == [0] * len(TABLES)
    assert later(worker) == {("unsure", "untrained"): 20}
    assert scratch.learner.counts.lessons == {"spam": 1}
