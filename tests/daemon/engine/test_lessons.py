import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from hamsift.engine.report import Rank, Report, Source
from hamsift.errors import SettingsError
from hamsift.ledger import LedgerError, journal
from hamsift_filters import read_mail
from tests.support.mail import mail


def label_now(core, label, seed):
    return core.judge.judge(read_mail(mail(label, seed))).label


def test_the_highest_rank_then_the_latest_is_in_force(scratch):
    verdict, untaught = scratch.train().deliver("ham", 100), scratch.digest()
    assert scratch.report(verdict, "spam", "one").outcome == "learned"
    as_spam = scratch.digest()
    assert scratch.report(verdict, "spam", "one").outcome == "unchanged"
    assert scratch.report(verdict, "spam", "two").outcome == "unchanged"
    assert scratch.digest() == as_spam != untaught

    assert scratch.report(verdict, "ham", rank=Rank.REVIEWER).outcome == "replaced"
    assert "outranks" in scratch.report(verdict, "spam", "three").reason
    assert "outranks" in scratch.report(verdict, "forget", "three").reason
    assert label_now(scratch.core, "ham", 100) == "ham"

    assert scratch.report(verdict, "forget", rank=Rank.REVIEWER).outcome == "forgotten"
    assert scratch.report(verdict, "forget").outcome == "unchanged"
    assert scratch.digest() == untaught


def test_importing_again_changes_nothing_and_keeps_corrections(scratch):
    scratch.train()
    scratch.core.learn([Report("ham", Source.COMMAND, excerpt=read_mail(mail("spam", 3)))])
    corrected = scratch.digest()
    assert scratch.train().digest() == corrected
    assert scratch.core.counts.lessons == {"spam": 29, "ham": 31}


def test_a_report_decides_its_message_even_before_the_model_is_ready(scratch):
    scratch.report(scratch.deliver("ham", 1), "spam")
    assert (label_now(scratch.core, "ham", 1), label_now(scratch.core, "ham", 2)) == (
        "spam",
        "unsure",
    )


def test_the_latest_report_on_any_copy_is_remembered(scratch):
    first, second = scratch.train().deliver("ham", 100), scratch.deliver("ham", 100)
    scratch.report(first, "spam"), scratch.report(second, "ham")
    assert label_now(scratch.core, "ham", 100) == "ham"
    scratch.report(second, "forget")
    assert label_now(scratch.open(), "ham", 100) == "spam"


def test_processes_agree_through_any_mix_of_reports_and_snapshots(scratch):
    chance, cores = random.Random(1), [scratch.core, scratch.open()]
    sleeper = scratch.open()
    verdicts = [scratch.deliver(label, seed) for seed in range(8) for label in ("spam", "ham")]
    for step in range(150):
        label, rank = chance.choice(["spam", "ham", "forget"]), chance.choice(list(Rank))
        core, reporter = chance.choice(cores), chance.choice("abc")
        scratch.report(chance.choice(verdicts), label, reporter, core, rank=rank)
        if step % 60 == 59:
            core.snapshot()
    assert len({scratch.digest(core) for core in (*cores, sleeper, scratch.open())}) == 1
    assert scratch.matrix("labelled").total <= len(verdicts) == scratch.quality("1h").recent.total()


def test_writers_at_the_same_time_lose_no_lesson(scratch):
    cores = [scratch.open() for _ in range(3)]

    def teach(number):
        for seed in range(number * 20, number * 20 + 20):
            excerpt = read_mail(mail("spam", seed))
            cores[number].learn([Report("spam", Source.COMMAND, excerpt=excerpt)])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(teach, range(3)))
    assert len({scratch.digest(core) for core in cores}) == 1
    assert cores[0].counts.lessons["spam"] == 60


def test_a_failed_write_leaves_counts_and_ledger_as_they_were(scratch, monkeypatch):
    verdict = scratch.train().deliver("ham", 100)
    scratch.report(verdict, "ham")
    before = scratch.digest()
    with monkeypatch.context() as patch:
        patch.setattr(journal, "write_head", lambda db, head: db.run("UPDATE nothing SET a = 1"))
        with pytest.raises(LedgerError):
            scratch.report(verdict, "spam")
    assert scratch.digest() == before
    assert scratch.report(verdict, "spam").outcome == "replaced"


def test_changing_the_model_retrains_and_running_processes_follow(scratch):
    verdict, weighted = scratch.train().deliver("ham", 100), scratch.digest()
    scratch.report(verdict, "spam")
    assert scratch.open(model__kind="bernoulli").counts.model.spec.kind == "weighted"
    switched = scratch.open(impose_model=True, model__kind="bernoulli")
    assert scratch.digest() == scratch.digest(switched)
    assert scratch.core.counts.model.spec.kind == "bernoulli"
    assert (label_now(switched, "ham", 100), label_now(switched, "ham", 101)) == ("spam", "ham")
    scratch.report(verdict, "forget")
    assert scratch.digest(scratch.open(impose_model=True)) == weighted


def test_a_site_may_add_labels(scratch):
    scratch.core = scratch.open(impose_model=True, labels__phishing__junk="true")
    scratch.train(labels=("spam", "ham", "phishing"))
    verdicts = [scratch.deliver(label, 100) for label in ("spam", "ham", "phishing")]
    assert [(v.label, v.junk) for v in verdicts] == [
        ("spam", True),
        ("ham", False),
        ("phishing", True),
    ]
    scratch.report(verdicts[0], "phishing"), scratch.report(verdicts[2], "phishing")
    assert scratch.matrix("labelled").recall == 1
    assert scratch.quality("1h").plain_bases({"phishing"})["labelled"].recall == 0.5
    with pytest.raises(SettingsError, match=r"labels\.phishing"):
        scratch.open(impose_model=True)
