"""Replies, and other mail from those whom a user has written to."""

import pytest

from hamsift.core.ids import DAY
from hamsift.core.message import Envelope
from hamsift.core.verdict import Action
from hamsift.senders import correspondents
from hamsift.senders.doubts import MARGIN
from hamsift.senders.outgoing import MAX_RECIPIENTS, sent_mail
from hamsift.store.fact_kinds import FactKind
from tests.support.mail import text
from tests.support.people import letter, outcome, receive, write_to

BOB = "bob@far.example"


def answer(author, cited, header="In-Reply-To", **options):
    return letter(author, "spam", headers=f"{header}: {cited}\r\n", **options)


def test_a_reply_from_where_our_mail_went_is_ham(scratch):
    sent = write_to(scratch.train(), "Bob+shop@FAR.example")
    assert outcome(scratch, answer(f"Bob <{BOB}>", sent)) == ("ham", "reply")
    thread = answer(BOB, f"<a@b> {sent} <c@d>", "References")
    assert outcome(scratch, thread, "Ann+x@Site.test") == ("ham", "reply")
    assert sent in receive(scratch, thread).grounds


def test_citing_the_id_gains_nobody_else_anything(scratch):
    sent = write_to(scratch.train(), BOB)
    write_to(scratch, "eve@other.example", seed=2)
    assert outcome(scratch, answer("stranger@far.example", sent)) == ("spam", None)
    assert outcome(scratch, answer("eve@other.example", sent))[1] == "correspondent"
    assert outcome(scratch, answer(BOB, sent), "cy@site.test") == ("spam", None)
    assert outcome(scratch, answer(BOB, sent, dmarc="fail")) == ("spam", None)
    assert outcome(scratch, answer(f'"{BOB}" <eve@evil.example>', sent)) == ("spam", None)
    assert outcome(scratch, answer(f"eve@evil.example, {BOB}", sent)) == ("spam", None)


def test_a_correspondent_needs_far_more_evidence_and_is_never_rejected(scratch):
    scratch.restart(thresholds__spam=0.6, thresholds__reject=0.6).train()
    mixed = [letter(BOB, "spam", 100, words=10) + text("ham", 1, n).encode() for n in range(20)]
    letters = [each for each in mixed if receive(scratch, each).junk]
    before = [receive(scratch, each) for each in letters]
    write_to(scratch, BOB)
    after = [receive(scratch, each) for each in letters]
    assert {each.action for each in before} == {Action.REJECT}
    assert {each.note for each in after} == {"correspondent"}
    assert [each.junk for each in after] == [
        each.score >= each.threshold + MARGIN for each in before
    ]
    assert {each.action for each in after} == {Action.PASS, Action.TAG}


@pytest.mark.parametrize(
    ("sender", "header"),
    [
        ("", ""),
        ("ann@site.test", "Auto-Submitted: auto-replied\r\n"),
        ("ann@site.test", "X-MS-Exchange-Inbox-Rules-Loop: ann@site.test\r\n"),
        ("ann@site.test", "PRECEDENCE: Bulk\r\n"),
        ("ann@site.test", "X-Autoreply: yes\r\n"),
        ("ann@site.test", "Content-Type: multipart/report; report-type=disposition\r\n"),
    ],
)
def test_bounces_and_automatic_replies_make_no_correspondent(sender, header):
    envelope = Envelope(sender=sender, recipients=(BOB,))
    assert sent_mail(letter("ann@site.test", headers=header), envelope) is None


def test_a_mass_mailing_is_remembered_only_in_part():
    many = tuple(f"{number}@far.example" for number in range(1000))
    raw = letter("ann@site.test", headers="Auto-Submitted: no\r\n")
    sent = sent_mail(raw, Envelope(sender="ann@site.test", recipients=many))
    assert len(sent.recipients) == MAX_RECIPIENTS


def test_other_processes_follow_and_only_hashes_are_stored(scratch):
    other = scratch.train().open()
    sent = write_to(scratch, BOB)
    assert "far.example" not in repr(scratch.learner.db.run("SELECT * FROM facts"))
    other.follow()
    for learner in (other, scratch.open()):
        scratch.learner = learner
        assert outcome(scratch, answer(BOB, sent)) == ("ham", "reply")


def test_they_expire_unless_the_user_writes_again(scratch):
    sent = write_to(scratch.train(), BOB, "old@far.example")
    idle = scratch.open()
    scratch.now += 61 * DAY
    scratch.upkeep()
    assert outcome(scratch, answer(BOB, sent))[1] == "correspondent"
    write_to(scratch, BOB, seed=2)
    for days in (305, 2):
        scratch.now += days * DAY
        scratch.upkeep()
    idle.follow()
    for learner in (scratch.learner, idle):
        scratch.learner = learner
        assert outcome(scratch, letter(BOB))[1] == "correspondent"
        assert outcome(scratch, letter("old@far.example"))[1] is None


def test_past_the_bound_the_oldest_go(scratch, monkeypatch):
    monkeypatch.setitem(correspondents.MOST, FactKind.CORRESPONDENT, 3)
    scratch.train()
    for number in range(5):
        scratch.now += DAY
        write_to(scratch, f"{number}@far.example")
    scratch.upkeep()
    notes = [outcome(scratch, letter(f"{number}@far.example"))[1] for number in range(5)]
    assert notes == [None, None, *["correspondent"] * 3]
