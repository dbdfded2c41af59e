import subprocess

import pytest

from tests.peers.postfix import running_postfix
from tests.peers.programs import require
from tests.support.mail import forward, header, mail
from tests.support.ports import free_port
from tests.support.signing import signed_mail, verifies
from tests.support.sink import EXTENSIONS
from tests.support.waiting import wait_for


@pytest.fixture
def postfix(site, sink):
    ports = {10025: site.ports["smtp"], 10026: free_port(), 10027: site.ports["feedback"]}
    snippets = ["content-filter", "feedback-addresses", "feedback-routing"]
    with running_postfix(sink.port, snippets, ports | {"example.com": "site.test"}) as postfix:
        site.set({"feedback.spam_address": "spam@site.test"})
        site.relay_to(ports[10026]).train().start()
        yield postfix


def test_mail_is_tagged_reinjected_reported_and_relearned(site, sink, postfix):
    postfix.send(mail("spam", 100))
    assert header(sink.wait(1).content, "X-Spam-Flag") == "YES"

    missed = mail("ham", 101)
    postfix.send(missed)
    delivered = sink.wait(2).content
    assert header(delivered, "X-Spam-Status").startswith("No")
    assert site.metric("recall", basis="assumed", window="1h") == 1

    postfix.send(forward("spam@site.test", delivered), to="spam@site.test")
    wait_for(lambda: site.metric("reports_total", outcome="learned", source="public-mail"))
    assert site.metric("recall", basis="assumed", window="1h") == 0.5
    assert site.metric("recall", basis="labelled", window="1h") == 0

    # A report by the public path teaches the model, but decides no copy.
    postfix.send(missed)
    before, after = (header(raw, "X-Spam-Status") for raw in (delivered, sink.wait(3).content))
    assert after.startswith("No")
    assert after != before
    assert "orig_client=unknown[127.0.0.1]" in postfix.log()


def test_only_a_login_routes_a_report_to_the_trusted_path(site, sink, postfix):
    unseen = forward("spam@site.test", mail("ham", 500))
    postfix.send(unseen, to="spam@site.test", sender="alice@site.test")
    assert wait_for(lambda: site.events("report"))[0]["outcome"] == "refused"

    with postfix.session(login="alice") as client:
        client.sendmail("alice@site.test", ["spam@site.test", "boss@site.test"], unseen)
    assert sink.wait(1).recipients == ["boss@site.test"]
    assert site.json("lessons", "--reporter", "alice@site.test")["label"] == "spam"


def test_a_report_waits_in_the_queue_until_the_feedback_port_is_set(site, postfix):
    listen = site.settings.pop("feedback.listen")
    site.set({}).stop()
    site.start()
    with postfix.session(login="alice") as client:
        client.sendmail(
            "alice@site.test", "spam@site.test", forward("spam@site.test", mail("ham", 500))
        )
    postfix.await_deferred(1)
    site.set({"feedback.listen": listen}).stop()
    site.start()
    postfix.flush()
    assert wait_for(lambda: site.events("report"))[0]["outcome"] == "learned"


def test_signatures_null_senders_and_utf8_addresses_survive(sink, postfix):
    postfix.send(signed_mail(), options=["BODY=8BITMIME"])
    assert verifies(sink.wait(1).content)
    assert not verifies(sink.wait(1).content.replace(b"space  ", b"space"))
    postfix.send(mail("ham", 1), sender="")
    assert sink.wait(2).mail.startswith("MAIL FROM:<>")
    postfix.send(mail("ham", 2), to="δοκιμή@site.test", options=["SMTPUTF8"])
    assert sink.wait(3).recipients == ["δοκιμή@site.test"]


def test_the_senders_wishes_for_notices_are_kept(sink, postfix):
    sink.extensions, sink.answers = [*EXTENSIONS, "DSN"], {"RCPT TO:<gone": "550 5.1.1 unknown"}
    wishes = ["NOTIFY=SUCCESS,FAILURE", "ORCPT=rfc822;Alias+2B1@Site.test"]
    with postfix.session() as client:
        client.sendmail("a@far.test", "gone@site.test", mail("ham", 1), [], ["NOTIFY=NEVER"])
        wait_for(lambda: "status=bounced" in postfix.log())
        client.sendmail(
            "a@far.test", "user@site.test", mail("ham", 2), ["RET=HDRS", "ENVID=Qq+2B1"], wishes
        )
    wait_for(lambda: postfix.log().count(": removed") >= 4, "the queue to empty")
    assert "notification" not in postfix.log()
    (delivered,) = (each for each in sink.received if each.recipients)
    assert {"RET=HDRS", "ENVID=Qq+2B1"} <= set(delivered.mail.split())
    assert set(delivered.rcpt[0].split()[2:]) == set(wishes)


def test_postfix_sends_the_notice_where_the_next_hop_lacks_dsn(site, sink):
    site.listen("lmtp").set({"smtp.next_hop_protocol": "lmtp"}).start()
    main = "virtual_mailbox_domains = site.test"
    with running_postfix(sink.port, ["lmtp"], {10029: site.ports["lmtp"]}, main) as postfix:
        with postfix.session() as client:
            client.sendmail("a@far.test", "user@site.test", mail("ham", 1), [], ["NOTIFY=SUCCESS"])
        postfix.await_deferred(1)
        postfix.flush()
        assert sink.wait(1).rcpt == ["RCPT TO:<user@site.test>"]
        assert sink.wait(2).recipients == ["a@far.test"]
        assert b"Successful Mail Delivery Report" in sink.wait(2).content


def test_mail_waits_in_the_queue_while_hamsift_is_down(site, sink, postfix):
    site.kill()
    postfix.send(mail("ham", 1))
    postfix.await_deferred(1)
    site.start()
    postfix.flush()
    assert header(sink.wait(1).content, "X-Hamsift-Id")
    assert "status=bounced" not in postfix.log()


def test_promtool_accepts_the_metrics(site):
    promtool = require("promtool")
    site.start().send(mail("ham", 1))
    page = site.get("/metrics")[1]
    result = subprocess.run([promtool, "check", "metrics"], input=page, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_requeueing_keeps_strangers_mail_apart_from_the_sites_own(site, sink):
    site.listen("outgoing").set({"feedback.spam_address": "spam@site.test"})
    ports = {10025: site.ports["smtp"], 10026: free_port(), 10028: site.ports["outgoing"]}
    snippets, main = (
        ["content-filter", "outgoing"],
        "relay_domains = site.test\nrelay_transport = smtp",
    )
    with running_postfix(sink.port, snippets, ports, main) as postfix:
        report = forward("spam@site.test", mail("ham", 99))
        # The addresses are only told to Postfix. Nothing connects to them.
        with postfix.session(address="192.0.2.1") as client:
            client.sendmail("a@far.test", "user@site.test", mail("spam", 100))
            client.sendmail("a@far.test", "spam@site.test", report)
        with postfix.session("ann", address="192.0.2.2") as client:
            client.sendmail("ann@site.test", "friend@far.test", mail("spam", 101))
        postfix.sendmail(mail("spam", 102), ["other@far.test"], "ann@site.test")
        postfix.await_deferred(4)
        site.relay_to(ports[10026]).train().start()

        # Once before they have been through hamsift, and once after.
        sink.answers["DATA"] = "451 4.3.0 Not now"
        postfix.requeue()
        postfix.await_deferred(3)
        sink.answers.clear()
        postfix.requeue()
        sink.wait(3)
    flags = {each.recipients[0]: header(each.content, "X-Spam-Flag") for each in sink.received}
    assert flags == {"user@site.test": "YES", "friend@far.test": None, "other@far.test": None}
    assert [report["outcome"] for report in site.events("report")] == ["refused"]
