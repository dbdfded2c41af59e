import contextlib

import pytest

from tests.support.mail import mail, untagged
from tests.support.sink import EXTENSIONS


def pipelined(client, raw, to="user@site.test"):
    """The reply codes, with the envelope sent in one write as Postfix sends it."""
    client.send(f"XFORWARD NAME=far.test\r\nMAIL FROM:<a@far.test>\r\nRCPT TO:<{to}>\r\nDATA\r\n")
    codes = [client.getreply()[0] for _ in range(4)][1:]
    client.send(raw + b".\r\n" if codes[-1] == 354 else b"RSET\r\n")
    return [*codes, client.getreply()[0]]


@pytest.mark.parametrize("extensions", [EXTENSIONS, EXTENSIONS[1:]], ids=["pipelining", "lockstep"])
def test_each_reply_comes_back_for_its_own_command(site, sink, extensions):
    sink.extensions = extensions
    site.set({"thresholds.reject": 0.99}).train().start()
    with contextlib.closing(site.smtp()) as client:
        for answers, expected in [
            ({"MAIL": "550 no", "RCPT": "503 no", "DATA": "503 no"}, [550, 503, 503, 250]),
            ({"RCPT": "450 later", "DATA": "554 nobody"}, [250, 450, 503, 250]),
            ({"RCPT": "550 a lax server then takes DATA"}, [250, 550, 503, 250]),
            ({"DATA": "452 full"}, [250, 250, 354, 452]),
        ]:
            sink.answers = answers
            assert pipelined(client, mail("ham", 1)) == expected
        sink.answers = {}
        assert pipelined(client, mail("spam", 100)) == [250, 250, 354, 550]
        for seed in (2, 3):
            assert pipelined(client, mail("ham", seed)) == [250, 250, 354, 250]
    assert [untagged(each.content) for each in sink.received] == [mail("ham", 2), mail("ham", 3)]
    assert sink.received[1].xforward == ["NAME=far.test"]


def test_a_refused_recipient_leaves_the_transaction_usable(site, sink):
    sink.answers = {"RCPT TO:<gone": "550 no", "DATA": "554 nobody"}
    with contextlib.closing(site.start().smtp()) as client:
        client.send("MAIL FROM:<a@far.test>\r\nRCPT TO:<gone@site.test>\r\nDATA\r\n")
        assert [client.getreply()[0] for _ in range(3)] == [250, 550, 503]
        sink.answers = {}
        assert client.rcpt("user@site.test")[0] == client.data(mail("ham", 1))[0] == 250
    assert sink.wait(1).recipients == ["user@site.test"]
