"""Allowed and blocked senders, and exempt recipients."""

import pytest

from hamsift.core.verdict import Action
from hamsift.senders.known import Listing
from hamsift.senders.lists import add_listings, unlist
from hamsift.settings.schema import SITE
from hamsift_filters.message.addresses import parse_pattern
from tests.support.people import letter, outcome, receive

ALLOWED, BLOCKED = ("ham", "allowed"), ("spam", "blocked")


@pytest.mark.parametrize(
    ("typed", "pattern"),
    [
        (" Bob+news@Far.Example ", "bob@far.example"),
        ('"Bob, of Far" <bob@far.example>', "bob@far.example"),
        ("mailto:bob@far.example", "bob@far.example"),
        ("far.example", "@far.example"),
        ("*@far.example", "@far.example"),
        ("*.far.example", "@far.example"),
        ("@FAR.example.", "@far.example"),
        ("bücher.example", "@xn--bcher-kva.example"),
    ],
)
def test_a_pattern_may_be_typed_as_people_do(typed, pattern):
    assert parse_pattern(typed) == pattern


@pytest.mark.parametrize(
    "typed", ["", "bob", "@", "*", "bob@", "a@b.c, d@e.f", "b*@far.example", "https://far.example/"]
)
def test_what_is_no_pattern_is_refused(typed):
    with pytest.raises(ValueError, match=r"expected (an|one) address or @domain"):
        parse_pattern(typed)


def test_a_domain_covers_its_subdomains_and_no_others(scratch):
    scratch.restart(policy__block="far.example, bücher.example").train()
    for author in ("a@far.example", "A@News.FAR.example", "a@xn--bcher-kva.example"):
        assert outcome(scratch, letter(author)) == BLOCKED
    assert outcome(scratch, letter("a@other.example"), sender="x@far.example") == BLOCKED
    for author in ("a@afar.example", "a@far.example.net", "far.example@other.example"):
        assert outcome(scratch, letter(author)) == ("ham", None)


def test_the_nearest_scope_wins_and_then_the_nearest_pattern(scratch):
    add_listings(
        scratch.train().learner,
        [
            Listing(SITE, "@far.example", allow=False),
            Listing(SITE, "bob@far.example", allow=True),
            Listing("@two.test", "@far.example", allow=True),
            Listing("cy@two.test", "@far.example", allow=False),
        ],
    )
    expected = {
        ("bob", "ann@site.test"): ALLOWED,
        ("eve", "ann@site.test"): BLOCKED,
        ("eve", "ann@two.test"): ALLOWED,
        ("bob", "CY+tag@two.test"): BLOCKED,
    }
    for (author, recipient), result in expected.items():
        assert (
            outcome(scratch, letter(f"{author}@far.example", "spam", dmarc="pass"), recipient)
            == result
        )


def test_forging_an_allowed_sender_gains_nothing(scratch):
    scratch.restart(policy__allow="@far.example").train()
    assert outcome(scratch, letter("bob@far.example", "spam")) == ("spam", None)
    assert outcome(scratch, letter("bob@far.example", "spam", dmarc="pass")) == ALLOWED
    assert outcome(scratch, letter("bob@far.example", "spam", dmarc="fail")) == ("spam", None)
    by_envelope = letter("eve@evil.example", "spam", dmarc="pass")
    assert outcome(scratch, by_envelope, sender="bob@far.example") == ("spam", None)


def test_lists_hold_before_the_model_is_ready_and_until_removed(scratch):
    other = scratch.open()
    add_listings(other, [Listing(SITE, "eve@far.example", allow=False)])
    scratch.learner.follow()
    assert outcome(scratch, letter("eve@far.example")) == BLOCKED
    assert [unlist(other, (SITE, "eve@far.example")) for _ in range(2)] == [True, False]
    scratch.learner.follow()
    assert outcome(scratch, letter("eve@far.example")) == ("unsure", "untrained")


def test_exempt_recipients_are_never_junked_or_rejected(scratch):
    scratch.restart(thresholds__reject=0.99, policy__block="@far.example").train()
    complaint = letter("bob@far.example", "spam")
    assert receive(scratch, complaint).action is Action.REJECT
    for recipient in ("postmaster@site.test", "Postmaster", "ABUSE+x@two.test", '"abuse"@a.test'):
        decision = receive(scratch, complaint, recipient)
        assert (decision.action, decision.note) == (Action.PASS, "exempt")
    scratch.restart(policy__exempt_recipients="Sales@site.test, @two.test, help@")
    for recipient in ("sales@site.test", "anyone@two.test", "help@three.test"):
        assert outcome(scratch, complaint, recipient) == ("ham", "exempt")
    for recipient in ("sales@three.test", "postmaster@site.test"):
        assert outcome(scratch, complaint, recipient) == ("spam", None)


def test_a_report_alone_never_gets_anothers_copy_rejected(scratch):
    scratch.restart(thresholds__reject=0.99).train()
    newsletter = letter("news@far.example", "ham")
    scratch.report(receive(scratch, newsletter, "ann@site.test"), "spam")
    decision = receive(scratch, newsletter, "bob@site.test")
    assert (decision.action, decision.note) == (Action.TAG, "reported")
