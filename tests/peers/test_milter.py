import smtplib

import pytest

from tests.peers.postfix import running_postfix
from tests.support.mail import forward, header, mail
from tests.support.ports import free_port
from tests.support.signing import signed_mail, verifies
from tests.support.waiting import wait_for

ADDRESSES = {"feedback.spam_address": "spam@example.com", "feedback.ham_address": "ham@example.com"}


@pytest.fixture
def postfix(site, sink):
    site.listen("milter").set(ADDRESSES).train()
    with running_postfix(sink.port, setup=[site.settings, "--way", "milter"]) as server:
        yield server


def test_each_message_on_a_connection_gets_its_own_verdict(site, sink, postfix):
    site.start()
    forged = "X-Spam-Flag: YES\r\nx-hamsift-id: 0\r\nX-SPAM-FLAG: YES\r\nX-Spam-Status: Yes\r\n"
    with postfix.session() as client:
        client.sendmail("a@far.test", "user@site.test", mail("spam", 100))
        spam = sink.wait(1).content
        client.mail("a@far.test"), client.rcpt("spam@example.com"), client.rset()
        client.sendmail("a@far.test", "user@site.test", mail("ham", 100, forged))
        ham = sink.wait(2).content
        client.sendmail("a@far.test", "user@site.test", signed_mail(), ["BODY=8BITMIME"])
        assert verifies(sink.wait(3).content)
    assert header(spam, "X-Spam-Flag") == "YES"
    assert header(ham, "X-Spam-Status").startswith("No")
    assert [ham.lower().count(name) for name in (b"x-spam-", b"x-hamsift-id")] == [1, 1]
    explained = site.json("explain", header(ham, "X-Hamsift-Id"))
    assert explained["inlet"] == "milter"
    assert explained["envelope"].pop("queue_id") in postfix.log()
    assert explained["envelope"] == {
        "client_address": "127.0.0.1",
        "helo": "far.test",
        "sender": "a@far.test",
        "recipients": ["user@site.test"],
    }
    assert site.metric("reports_total", source="public-mail") == 0
    assert site.events("message")[0]["queue_id"] in postfix.log()


def test_a_login_makes_a_report_trusted(site, sink, postfix):
    site.start()
    unseen = forward("spam@example.com", mail("ham", 500))
    postfix.send(unseen, to="spam@example.com")
    assert site.events("report")[0]["outcome"] == "refused"

    with postfix.session(login="alice") as client:
        client.sendmail("anyone@site.test", ["spam@example.com", "boss@site.test"], unseen)
    assert sink.wait(1).recipients == ["boss@site.test"]
    assert site.json("lessons", "--reporter", "alice")["label"] == "spam"


def test_rejecting_before_the_queue_and_deferring_while_down(site, sink, postfix):
    site.set({"thresholds.reject": 0.99}).start()
    with pytest.raises(smtplib.SMTPDataError, match=r"550.*rejected as spam"):
        postfix.send(mail("spam", 100))
    postfix.send(mail("ham", 100, body="line of text\r\n" * 200_000))
    assert sink.wait(1).content.count(b"line of text\r\n") == 200_000
    site.stop()
    with pytest.raises(smtplib.SMTPResponseException, match="451"):
        postfix.send(mail("ham", 101))
    wait_for(lambda: "milter-reject" in postfix.log())


def test_outgoing_mail_is_known_whatever_macros_the_site_has_chosen(site, sink):
    site.listen("milter").start()
    stages = ("connect", "mail", "data", "end_of_header", "end_of_data")
    main = "".join(f"milter_{stage}_macros = j\n" for stage in stages)
    main += f"smtpd_milters = inet:{site.settings['milter.listen']}\n"
    port = free_port()
    master = f"127.0.0.1:{port} inet n - n - - smtpd -o milter_macro_daemon_name=hamsift-outgoing"
    with running_postfix(sink.port, main=main, master=master) as postfix:
        for number, how in enumerate([{"login": "alice"}, {"port": port}, {}], 1):
            with postfix.session(**how) as client:
                client.sendmail("alice@site.test", "bob@far.test", mail("ham", number))
            assert (b"X-Hamsift-Id" in sink.wait(number).content) == (not how)
        assert site.events("message")[0]["queue_id"] in postfix.log()
