"""An undo takes back the correspondents of an import, and no others."""

import pytest

from hamsift.imports import runs, sent_facts
from hamsift.senders.correspondents import remember_sent
from hamsift.senders.outgoing import SentMail
from tests.support.people import letter, outcome

MAIL = SentMail({"ann@site.test"}, {"bob@far.example"}, "1@site.test")


def imported(scratch):
    run = runs.Run(scratch.learner, "--mailboxes /vmail")
    run.remember_sent([MAIL], scratch.now)
    return run.number


def is_favoured(scratch):
    return outcome(scratch, letter("bob@far.example", dmarc="pass"))[1] == "correspondent"


@pytest.mark.parametrize("seen_leaving", ["never", "before", "after", "during the undo"])
def test_mail_that_the_site_saw_leave_keeps_its_correspondent(scratch, seen_leaving):
    def maybe_send(moment):
        if moment == seen_leaving:
            remember_sent(scratch.learner, [MAIL])

    scratch.train()
    maybe_send("before")
    number = imported(scratch)
    maybe_send("after")
    assert is_favoured(scratch)
    steps = sent_facts.undo_steps(scratch.view(), number)
    maybe_send("during the undo")
    for step in steps:
        step(scratch.learner)
    assert is_favoured(scratch) == (seen_leaving != "never")


def test_two_imports_undone_at_once_leave_no_correspondent(scratch):
    numbers = [imported(scratch.train()), imported(scratch)]
    assert [sent_facts.undo_steps(scratch.view(), number) for number in numbers] == [[], []]
    for number in numbers:
        assert is_favoured(scratch)
        runs.note_undone(scratch.learner, number)
    assert not is_favoured(scratch)


def test_undoing_an_import_without_sent_mail_reads_no_correspondents(scratch, monkeypatch):
    imported(scratch.train())
    run = runs.Run(scratch.learner, "--spam /junk")
    run.learn([])
    view = scratch.view()
    monkeypatch.delattr(sent_facts.facts, "changed")
    assert sent_facts.undo_steps(view, run.number) == []
