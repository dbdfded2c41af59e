"""A daemon judges by its own site's model or not at all, and changes nothing there unasked."""

import json
import smtplib

import pytest

from tests.support.mail import header, mail
from tests.support.site import Site, http
from tests.support.waiting import wait_for


@pytest.fixture
def other(tmp_path):
    site = Site(tmp_path / "other", forks_daemon=True)
    yield site
    site.kill()


def remove_ledger(site):
    for file in site.data.glob("ledger*"):
        file.unlink()


def spamd_status(site, raw):
    with site.connect("spamd") as client:
        client.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(raw), raw))
        return int(client.makefile("rb").readline().split()[1])


def milter_answer(site, raw):
    with site.connect("milter") as client, client.makefile("rb") as replies:
        offer = (6).to_bytes(4) + (0x1FF).to_bytes(4) + bytes(4)
        for packet in (b"O" + offer, b"M<a@far.test>\0", b"R<b@site.test>\0", b"B" + raw, b"E"):
            client.sendall(len(packet).to_bytes(4) + packet)
            answer = replies.read(int.from_bytes(replies.read(4)))
        return answer


def test_mail_is_deferred_until_the_model_is_loaded(site, other, sink, postgresql):
    url, spam = postgresql.new_database(), mail("spam", 100)
    site.listen("lmtp", "milter", "spamd", "rspamd").set({"ledger.url": url}).train()
    other.set({"ledger.url": url, "shadow": True})
    postgresql.kill()
    try:
        assert site.start().send(spam)[0] == 451
        lmtp = smtplib.LMTP("127.0.0.1", site.ports["lmtp"], "client.test")
        with lmtp, pytest.raises(smtplib.SMTPDataError, match="451"):
            lmtp.sendmail("a@far.test", "b@site.test", spam)
        assert milter_answer(site, spam).startswith(b"y451")
        assert spamd_status(site, spam) == 75
        answer = http(site.ports["rspamd"], "/checkv2", spam)[1]
        assert json.loads(answer)["action"] == "soft reject"
        assert site.api("/v1/score", spam)[0] == site.get("/readyz")[0] == 503
        assert site.metric("deferrals_total", reason="ledger") == 6
        assert other.start().send(spam)[0] == 250, "shadow mode holds nothing up"
    finally:
        postgresql.start()
    wait_for(lambda: site.get("/readyz")[0] == 200)
    assert site.send(spam)[0] == 250
    assert header(sink.wait(1).content, "X-Spam-Flag") == "YES"


def test_a_site_that_had_lessons_does_not_start_without_them(site):
    site.train().start().stop()
    remove_ledger(site)
    assert "hamsift restore" in site.run("serve", status=78).stderr
    assert not list(site.data.glob("ledger*"))
    (site.data / "had-lessons").unlink()
    assert site.start().send(mail("spam", 100))[0] == 250


def test_a_new_database_beside_the_old_ledger_waits_for_restore(site, postgresql):
    site.train().set({"ledger.url": postgresql.new_database()})
    way = f"hamsift restore {site.data / 'ledger.sqlite3'}"
    for command in (["serve"], ["train", "--spam", site.folder / "spam"]):
        assert way in site.run(*command, status=78).stderr
    assert way in site.run("check", "--live", status=69).stdout
    site.run(*way.split()[1:])
    assert site.start().metric("model_ready") == 1


def test_one_nodes_settings_do_not_retrain_the_site(site, postgresql):
    site.set({"ledger.url": postgresql.new_database()}).train()
    model = site.sql("SELECT model, generation FROM head")
    site.set({"model.kind": "bernoulli", "labels.phishing.junk": True}).start()
    assert site.api("/v1/feedback?label=phishing", mail("spam", 101), "message/rfc822")[0] == 422
    assert "hamsift retrain" in site.events("model_differs")[0]["cause"]
    assert "retrain" in site.run("train", "--spam", site.folder / "spam", status=78).stderr
    assert site.api("/v1/score", mail("spam", 100))[1]["label"] == "spam"
    assert site.sql("SELECT model, generation FROM head") == model
    site.run("retrain")
    assert "bernoulli" in site.sql("SELECT model FROM head")[0][0]
    wait_for(lambda: site.live_digest() == site.digest())


def test_two_products_do_not_share_a_database(site, other, postgresql):
    url = postgresql.new_database()
    site.set({"ledger.url": url, "amqp.queue_prefix": "blog."}).train()
    other.set({"ledger.url": url, "amqp.queue_prefix": "shop."})
    for command in (["serve"], ["train", "--spam", site.folder / "spam"]):
        assert 'ledger.site = "blog."' in other.run(*command, status=78).stderr
    assert other.set({"ledger.site": "blog."}).start().metric("model_ready") == 1


def test_a_restore_brings_back_no_revoked_token(site):
    for name in ("ann", "bob", "eve"):
        site.run("token", "create", name, "--role", "client")
    backup = site.run("backup", site.folder).stdout.strip()
    site.run("token", "revoke", "eve")
    site.run("token", "replace", "bob")
    remove_ledger(site)
    assert "tokens work: ann." in site.run("restore", backup).stdout
    assert site.sql("SELECT name FROM tokens") == [("ann",)]
