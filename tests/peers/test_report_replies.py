"""The reply to a refused report, by itself and behind a real Postfix."""

import email
import email.policy

from tests.peers.postfix import running_postfix
from tests.support.mail import forward, mail
from tests.support.ports import free_port
from tests.support.sink import HANG
from tests.support.waiting import wait_for

ANN, SPAM = "ann@site.test", "spam@site.test"


def note(number, headers="", sender=ANN):
    """A report that names no message."""
    return (
        f"{headers}From: {sender}\r\nTo: {SPAM}\r\nSubject: Fwd: jackpot\r\n"
        f"Message-ID: <{number}@site.test>\r\n\r\nSee http://casino.example/\r\n"
    ).encode()


def checked(received, to=ANN):
    """Gives the reply's text, once its envelope and headers are seen to be right."""
    reply = email.message_from_bytes(received.content, policy=email.policy.default)
    assert (received.mail.split()[1], received.recipients) == ("FROM:<>", [to])
    assert (reply["Auto-Submitted"], reply["To"]) == ("auto-replied", to)
    assert reply["From"] == "Spam filter <postmaster@site.test>"
    assert b"jackpot" not in received.content
    assert b"casino" not in received.content
    return " ".join(reply.get_content().split())


def test_only_a_persons_refused_report_on_a_trusted_path_is_answered(site, sink):
    site.set({"feedback.spam_address": SPAM}).start()

    def report(raw, sender=ANN, section="feedback"):
        assert site.send(raw, SPAM, sender, section)[0] == 250

    report(note(0), section="smtp")
    for sender in ("", "MAILER-DAEMON@site.test", SPAM, "ham@localhost"):
        report(note(0), sender)
    for automatic in (
        "Auto-Submitted: auto-replied",
        "Auto-Submitted: auto-generated",
        "Precedence: list",
        "List-Id: <all.site.test>",
        "X-Auto-Response-Suppress: OOF, AutoReply",
        "X-Sieve-Redirected-From: bob@site.test",
        "Delivered-To: bob@site.test",
    ):
        report(note(0, f"{automatic}\r\n"))
    report(b"Auto-Submitted: auto-generated\r\n" + forward(SPAM, b"", sender=ANN))
    assert {event["outcome"] for event in site.events("report")} == {"refused"}
    report(forward(SPAM, mail("spam", 1), sender=ANN))

    report(forward(SPAM, b"\0\1" * 200, mail("spam", 2), b"\0\2" * 200, sender=ANN))
    text = checked(sink.wait(1))
    assert "took 1 of the messages" in text
    assert "This applies to 2 messages." in text
    report(sink.received[0].content)
    for number in (1, 1, 2, 3, 4, 5, 6):
        report(note(number))
    report(note(7, sender="bob@site.test"), "bob@site.test")
    site.stop()
    assert sorted(each.recipients[0] for each in sink.received) == [ANN] * 5 + ["bob@site.test"]
    assert sum(b"In-Reply-To: <1@site.test>" in each.content for each in sink.received) == 1


def test_a_reply_that_cannot_be_sent_holds_up_no_report(site, sink):
    site.set({"feedback.spam_address": SPAM}).start()
    for seed, answer in enumerate(["550 5.1.1 No such user", "451 4.3.0 Not now", HANG]):
        sink.answers["RCPT"] = answer
        partly = forward(SPAM, mail("spam", seed), b"\0\1" * 200, sender=ANN)
        assert site.send(partly, SPAM, ANN, "feedback")[0] == 250
        wait_for(lambda n=seed: len(site.events("reply_failed")) > n or sink.hanging.is_set())
    assert site.metric("reports_total", outcome="learned") == 3
    site.stop()
    assert len(site.events("reply_failed")) == 2


def test_behind_postfix_as_a_content_filter(site, sink):
    site.listen("outgoing").set({"feedback.spam_address": SPAM})
    ports = {10025: site.ports["smtp"], 10026: free_port(), 10028: site.ports["outgoing"]}
    with running_postfix(sink.port, ["content-filter", "outgoing"], ports) as postfix:
        site.relay_to(ports[10026]).start()
        postfix.send(note(1), SPAM, ANN)
        wait_for(lambda: site.events("report"))
        with postfix.session("ann") as client:
            client.sendmail(ANN, SPAM, note(2))
        assert '"Forward as attachment"' in checked(sink.wait(1))
        site.stop()
    assert len(site.events("reply_sent")) == 1
    assert b"In-Reply-To: <2@site.test>" in sink.received[0].content


def test_behind_postfix_as_a_milter_the_bound_follows_the_login(site, sink):
    site.listen("milter").set({"feedback.spam_address": SPAM, "smtp.next_hop": None})
    with running_postfix(sink.port, setup=[site.settings, "--way", "milter"]) as postfix:
        site.set({"outgoing.next_hop": f"127.0.0.1:{postfix.port}"}).start()
        postfix.send(note(0), SPAM, ANN)
        with postfix.session("ann") as client:
            for number in range(1, 8):
                client.sendmail(f"ann{number}@site.test", SPAM, note(number))
        sink.wait(5)
        site.stop()
    first = min(sink.received, key=lambda each: each.recipients)
    assert '"Forward as attachment"' in checked(first, "ann1@site.test")
    assert len(site.events("reply_sent")) == 5
