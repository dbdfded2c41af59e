"""The sender's wishes and the next hop's answers pass through."""

import contextlib
import smtplib

import pytest

from tests.support.mail import mail, untagged
from tests.support.sink import EXTENSIONS

HAM = mail("ham", 100)
MAIL = "MAIL FROM:<a@far.test> RET=hdrs ENVID=Qq+2b1"
RCPTS = [
    "RCPT TO:<ann@site.test> NOTIFY=NEVER ORCPT=rfc822;Ann+2Bx@Site.test",
    "RCPT TO:<postmaster@site.test> ORCPT=utf-8;é\xa0b@x NOTIFY=success,Delay",
]


def codes(client, *commands):
    client.send("".join(f"{command}\r\n" for command in commands).encode())
    return [client.getreply()[0] for _ in commands]


def test_dsn_parameters_are_passed_on_byte_for_byte(site, sink):
    sink.extensions = [*EXTENSIONS, "DSN"]
    site.listen("outgoing", "lmtp").train().start()
    for section in ("smtp", "outgoing"):
        client = site.smtp(section)
        assert codes(client, MAIL, *RCPTS) == [250] * 3
        assert client.data(HAM)[0] == 250
        assert (sink.received[-1].mail, sink.received[-1].rcpt) == (MAIL, RCPTS)

    as_postfix_sends_it = "RCPT TO:<b@x> ORCPT=rfc822;B@x"
    assert codes(client, MAIL, as_postfix_sends_it, "DATA") == [250, 250, 354]
    assert codes(client, ".") == [250]
    assert sink.received[-1].rcpt == [as_postfix_sends_it]

    bad = ["NOTIFY=NEVER,DELAY", "NOTIFY=", "ORCPT=b@x", "RET=FULL"]
    assert codes(client, "MAIL FROM:<> RET=SOME", "MAIL FROM:<>") == [501, 250]
    assert codes(client, *(f"RCPT TO:<b@x> {each}" for each in bad)) == [501, 501, 501, 555]

    # The postmaster is exempt, so each recipient has a transaction of its own.
    with contextlib.closing(smtplib.LMTP("127.0.0.1", site.ports["lmtp"], "c")) as client:
        assert codes(client, "LHLO c", MAIL, *RCPTS) == [250] * 4
        assert (client.data(mail("spam", 100))[0], client.getreply()[0]) == (250, 250)
    assert sorted((each.mail, *each.rcpt) for each in sink.received[3:]) == [
        (MAIL, rcpt) for rcpt in RCPTS
    ]


def test_where_the_next_hop_lacks_dsn_the_client_keeps_the_duty(site, sink):
    first = site.start().smtp()
    assert first.has_extn("dsn")
    assert codes(first, MAIL, *RCPTS) == [250, 250, 451]
    assert first.data(HAM)[0] == 250
    assert sink.wait(1).mail == "MAIL FROM:<a@far.test>"
    assert sink.wait(1).rcpt == ["RCPT TO:<ann@site.test>"]
    second = site.smtp()
    assert not second.has_extn("dsn")
    assert codes(second, MAIL) == [555]


def test_the_maildir_offers_no_dsn_and_takes_no_forged_envelope(site):
    assert not site.start().smtp().has_extn("dsn")
    forged = "X-Hamsift-Envelope-To: <boss@x>\r\nx-hamsift-envelope-from : <boss@x>\r\n"
    site.send(mail("ham", 1, forged))
    (stored,) = site.data.glob("Maildir/new/*")
    renamed = forged.replace("X-", "X-Original-").replace("x-", "x-Original-")
    assert untagged(stored.read_bytes()) == mail("ham", 1, renamed)


@pytest.mark.parametrize("refused", ["RCPT TO:<bad", ".bad"])
def test_a_500_for_one_recipient_fails_only_that_one(site, sink, refused):
    sink.answers = {refused: "500 5.5.2 Invalid \x1b[2J syntax"}
    site.listen("lmtp").set({"smtp.next_hop_protocol": "lmtp"}).start()
    with contextlib.closing(smtplib.LMTP("127.0.0.1", site.ports["lmtp"], "c")) as client:
        client.send(b"\x1b[2J\rX\r\n")
        assert client.getreply() == (500, b"5.5.1 Command not recognized")
        client.ehlo(), client.mail("a@far.test")
        replies = [client.rcpt(address) for address in ("a@x", "bad@x", "b@x")]
        accepted = [place for place, (code, _) in enumerate(replies) if code == 250]
        for place in accepted:
            replies[place] = client.getreply() if place else client.data(HAM)
    assert [code for code, _ in replies] == [250, 500, 250]
    assert replies[1][1] == b"5.5.2 Invalid ?[2J syntax"
    assert site.metric("deferrals_total") == 0
