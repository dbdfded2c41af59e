"""How far a report reaches, by who made it."""

import pytest

from hamsift.access.roles import Role, Visitor
from hamsift.core.message import Envelope, Inlet
from hamsift.core.report import Rank, Reference, Report, Selection, Source
from hamsift.core.verdict import Action
from hamsift_filters import read_mail
from tests.support.people import letter, receive

ANN, BEN, CY = "ann@site.test", "ben@site.test", "cy@site.test"
ISSUE, NEXT_ISSUE = (letter("news@shop.example", seed=seed, words=200) for seed in (100, 101))


def public(verdict, label):
    return Report(label, Source.PUBLIC_MAIL, Reference(verdict.id), ANN)


def user(verdict, label):
    return Report(label, Source.MAIL, Reference(verdict.id), ANN)


def operator(verdict, label):
    return Report(label, Source.COMMAND, Reference(verdict.id))


def corrected_by(role):
    def corrected(verdict, label):
        report = Report(label, Source.WEB, Reference(verdict.id), rank=Rank.REVIEWER)
        return Visitor(str(role), role, "").signed(report)

    return corrected


def decided_for(scratch, raw):
    verdicts = {name: receive(scratch, raw, name) for name in (ANN, BEN, CY)}
    return {name for name, each in verdicts.items() if each.note in ("personal", "reported")}


@pytest.mark.parametrize(
    ("report", "sender", "copies", "told"),
    [
        (public, set(), set(), ("nobody", "nobody")),
        (user, {ANN}, {ANN}, ("recipient", "recipient")),
        (corrected_by(Role.HELPDESK), {ANN}, {ANN}, ("recipient", "recipient")),
        (corrected_by(Role.ADMINISTRATOR), {ANN}, {ANN, BEN, CY}, ("recipient", "everyone")),
        (operator, set(), {ANN, BEN, CY}, ("nobody", "everyone")),
    ],
)
def test_a_report_reaches_as_far_as_its_receipt_says(scratch, report, sender, copies, told):
    verdict = receive(scratch.train(), ISSUE)
    (receipt,) = scratch.learner.learn([report(verdict, "spam")])
    assert receipt.score_after > receipt.score_before
    assert (receipt.sender_for, receipt.copies_for) == told
    for _ in range(2):
        assert (decided_for(scratch, NEXT_ISSUE), decided_for(scratch, ISSUE)) == (sender, copies)
        scratch.restart()
    scratch.learner.undo(Selection(reporter=report(verdict, "spam").reporter_name))
    assert decided_for(scratch, NEXT_ISSUE) == decided_for(scratch, ISSUE) == set()
    scratch.digest()


def test_a_second_user_decides_copies_for_everyone_until_either_is_undone(scratch):
    scratch.train().report(receive(scratch, ISSUE, ANN), "spam", ANN)
    scratch.report(receive(scratch, ISSUE, ANN), "spam", ANN)
    assert decided_for(scratch, ISSUE) == {ANN}
    other = scratch.open()
    receipt = scratch.report(receive(scratch, ISSUE, BEN), "spam", BEN)
    assert str(receipt).endswith(f"it decides this sender for {BEN}, and copies for everyone")
    assert decided_for(scratch, ISSUE) == {ANN, BEN, CY}
    assert decided_for(scratch, NEXT_ISSUE) == {ANN, BEN}
    scratch.learner.undo(Selection(reporter=ANN))
    assert decided_for(scratch, ISSUE) == {BEN}
    scratch.digest(other)


def test_the_helpdesk_overrules_the_recipients_own_earlier_report(scratch):
    scratch.train().report(first := receive(scratch, ISSUE), "spam", ANN)
    junked = receive(scratch, NEXT_ISSUE)
    assert junked.junk
    scratch.learner.learn([corrected_by(Role.HELPDESK)(junked, "ham")])
    assert not receive(scratch, letter("news@shop.example", seed=102)).junk
    scratch.learner.learn([corrected_by(Role.HELPDESK)(first, "ham")])
    assert not receive(scratch, ISSUE).junk


@pytest.mark.parametrize("role", [Role.HELPDESK, Role.ADMINISTRATOR])
def test_a_correction_decides_the_sender_though_a_review_gave_the_same_label(scratch, role):
    verdict = receive(scratch.train(), ISSUE)
    scratch.learner.learn(
        [Report("spam", Source.REVIEW, Reference(verdict.id), rank=Rank.REVIEWER)]
    )
    assert decided_for(scratch, NEXT_ISSUE) == set()
    for _ in range(2):
        (again,) = scratch.learner.learn([corrected_by(role)(verdict, "spam")])
    assert (decided_for(scratch, NEXT_ISSUE), again.outcome) == ({ANN}, "unchanged")


def test_an_exempt_recipient_lets_spam_through_to_nobody_else(scratch):
    scratch.restart(thresholds__reject=0.99).train()
    spam = letter("eve@spam.example", "spam")
    assert receive(scratch, spam, ANN, BEN).action is Action.REJECT
    assert receive(scratch, spam, ANN, BEN, "postmaster@site.test").action is Action.TAG


def test_recipients_with_the_same_outcome_share_a_verdict(scratch):
    users = [f"user{number}@site.test" for number in range(12)]
    scratch.train()
    for number, name in enumerate(users):
        verdict = receive(scratch, letter("news@shop.example", seed=200 + number), name)
        scratch.report(verdict, "spam" if number % 2 else "ham", name)
    policy, envelope = scratch.learner.policy, Envelope(sender="", recipients=tuple(users))
    opinion = policy.scorer.opinion(read_mail(NEXT_ISSUE))
    groups = policy.decide_each(opinion, envelope, Inlet.LMTP)
    assert [(each.label, places) for each, places in groups] == [
        ("ham", list(range(0, 12, 2))),
        ("spam", list(range(1, 12, 2))),
    ]


def test_of_several_recipients_an_administrator_decides_the_sender_for_the_one_chosen(scratch):
    verdict = receive(scratch.train(), ISSUE, ANN, BEN)
    for chosen in ((), (BEN,)):
        about = Reference(verdict.id, mailboxes=chosen)
        scratch.learner.learn([Report("spam", Source.WEB, about, rank=Rank.REVIEWER)])
        assert decided_for(scratch, NEXT_ISSUE) == set(chosen)
        assert decided_for(scratch, ISSUE) == {ANN, BEN, CY}
