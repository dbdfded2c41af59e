"""Mail and texts share a ledger without spoiling each other's scores, threshold or figures."""

import json

import pytest

from hamsift.core.ids import HOUR
from hamsift.core.report import Reference, Report, Selection, Source
from hamsift.metrics.site import ledger_metrics
from hamsift.quality import held_out, windows
from hamsift.quality.threshold import calibrate, hold_out
from hamsift_filters import read_mail, read_text
from hamsift_filters.features.kinds import MessageKind
from tests.support.mail import mail, muddled
from tests.support.scratch import on_sqlite

MAIL, TEXT = MessageKind


@pytest.fixture
def scratch(scratch):
    hold_out(scratch.configure(thresholds__spam=None, thresholds__ham_loss=0.02).train().learner)
    return scratch


def import_texts(scratch):
    scratch.learner.learn(
        [
            Report(label, Source.IMPORT, Reference(excerpt=read_text(muddled(label, seed))), "sms")
            for seed in range(150)
            for label in ("spam", "ham")
        ]
    )
    hold_out(scratch.learner)


def judged(scratch, excerpt):
    scratch.learner.follow()
    verdict = scratch.learner.policy.judge(excerpt)
    return verdict.score, verdict.threshold


@on_sqlite
def test_an_import_of_texts_leaves_mail_as_it_was_and_can_be_undone(scratch, monkeypatch):
    monkeypatch.setattr(held_out, "CONSIDERED", 40)
    letter, comment = read_mail(mail("spam", 900)), read_text(muddled("spam", 900))
    before, borrowed = judged(scratch, letter), judged(scratch, comment)
    assert borrowed[1] == before[1]
    import_texts(scratch)
    assert judged(scratch, letter) == before
    assert judged(scratch, comment)[1] != before[1]
    scratch.learner.undo(Selection(reporter="sms"))
    assert (judged(scratch, letter), judged(scratch, comment)) == (before, borrowed)
    scratch.digest()


def test_reports_on_texts_move_only_their_own_threshold_and_figures(scratch):
    import_texts(scratch)
    for seed in range(100, 110):
        scratch.deliver("spam", seed), scratch.deliver("ham", seed)

    def state(kind):
        quality = windows.by_window(scratch.view(), kind)["24h"]
        return scratch.learner.policy.thresholds_of(kind).spam, quality.bases()

    texts = [
        (label, scratch.deliver_excerpt(read_text(muddled(label, seed))))
        for seed in range(1000, 1120)
        for label in ("spam", "ham")
    ]
    scratch.now += 2 * HOUR
    scratch.upkeep()
    of_mail, of_texts = state(MAIL), state(TEXT)
    misses = [verdict for label, verdict in texts if label == "spam" and not verdict.junk]
    for number, verdict in enumerate(misses):
        scratch.report(verdict, "spam", f"user{number % 7}")
    calibrate(scratch.learner)
    assert state(MAIL)[0] == of_mail[0]
    assert state(MAIL)[1]["labelled"] == of_mail[1]["labelled"]
    assert state(MAIL)[1]["estimated"] == of_mail[1]["estimated"]
    assert state(TEXT)[0] < of_texts[0]
    assert state(TEXT)[1]["labelled"].false_negatives == len(misses) > 0
    totals = [state(kind)[1]["estimated"].total for kind in (MAIL, TEXT)]
    assert totals == [20, 240]
    assert scratch.matrix("estimated").total == 260

    exported = {
        sample.labels["kind"]: sample.value
        for family in ledger_metrics(scratch.view())
        for sample in family.samples
        if family.name == "hamsift_kind_threshold_score"
    }
    assert exported == {"mail": state(MAIL)[0], "text": state(TEXT)[0]}


def test_a_report_on_a_verdict_from_before_kinds_were_counted_stays_out_of_them(scratch):
    old = scratch.deliver("ham", 100)
    scratch.learner.db.run("UPDATE tallies SET kind = ''")
    scratch.now += HOUR
    for verdict in (old, scratch.deliver("ham", 101)):
        scratch.report(verdict, "spam", "ana")
    of_site, of_mail = (windows.by_window(scratch.view(), kind)["24h"] for kind in (None, MAIL))
    assert (of_site.estimated.known_mistakes, of_site.recent.total()) == (2, 2)
    assert (of_mail.estimated.known_mistakes, of_mail.recent.total()) == (1, 1)


def test_stats_and_what_if_show_one_kind_at_a_time(site):
    site.set({"thresholds.spam": None}).train()
    rows = (f"{muddled(label, n)},{label}\n" for n in range(150) for label in ("spam", "ham"))
    site.run("train", "--table", "-", stdin="text,label\n" + "".join(rows))
    site.start().api("/v1/score", mail("ham", 100))
    assert site.json("stats")["kind"] is None
    for seed in range(3):
        site.api("/v1/score", {"text": muddled("spam", 1000 + seed), "message_id": seed})
    site.run("report", "--ham", "--message-id", 0)
    site.stop()

    thresholds = {}
    for kind, labelled in ("mail", 0), ("text", 1), (None, 1):
        flags = ("--kind", kind) if kind else ()
        stats = site.json("stats", *flags)
        row = next(each for each in stats["quality"] if each["basis"] == "labelled")
        assert (stats["kind"], row["false_positives"] + row["true_negatives"]) == (kind, labelled)
        points = map(json.loads, site.run("what-if", "--json", *flags).stdout.splitlines())
        today = next(point for point in points if point["today"])
        assert (today["kind"], today["threshold"]) == (kind, stats["threshold"])
        thresholds[kind] = stats["threshold"]
    assert thresholds["mail"] != thresholds["text"]
    for command in ("stats", "what-if"):
        assert "are for mail; --kind text" in site.run(command).stdout
