"""Postfix, OpenDKIM and OpenDMARC, set up by "Authentication results" in the manual."""

import contextlib
import socket

import pytest

from hamsift_filters import read_mail
from tests.peers.postfix import running_postfix
from tests.peers.programs import DEPLOY, deployed, require
from tests.peers.test_setup_postfix import MILTER, write
from tests.peers.verifiers import running_opendkim, running_opendmarc
from tests.support.commands import run_command
from tests.support.mail import forward, header, mail, text
from tests.support.ports import free_port
from tests.support.setting_up import settings_of
from tests.support.signing import signed, verifies
from tests.support.waiting import wait_for

OUTSIDE = "192.0.2.7"
REMOVAL = deployed("postfix/sender-checks.main.cf", {"/etc/postfix/": f"{DEPLOY}/postfix/"})
RELAY = "relay_domains = site.test\nrelay_transport = smtp"
SPF_PASS = "spf=pass smtp.mailfrom=shop.test"
FORGED = [
    f"Authentication-Results: mx.site.test; dmarc=pass; dkim=pass header.d=shop.test; {SPF_PASS}",
    # OpenDKIM cannot parse the next two, so even its RemoveARAll leaves them.
    f"Authentication-Results: mx.site.test; {SPF_PASS}; ???",
    "Authentication-Results: =?utf-8?q?mx.site.test=3B_spf=3Dpass_smtp.mailfrom=3Dshop.test?=",
    "Received-SPF: pass (mx.site.test: domain of a@shop.test designates 192.0.2.7)"
    " identity=mailfrom; envelope-from=a@shop.test",
]


def letter(sender, label, seed, extra=""):
    head = f"From: {sender}\r\nTo: user@site.test\r\nSubject: Number {seed}\r\n"
    return f"{extra}{head}\r\n{text(label, seed)}\r\n".encode()


@contextlib.contextmanager
def checking_postfix(site, sink):
    domains = ["shop.test", "site.test"]
    with running_opendkim(domains) as dkim, running_opendmarc(domains) as dmarc:
        main = f"smtpd_milters = {dkim}, {dmarc}\n{RELAY}"
        with running_postfix(sink.port, main=main, setup=[site.settings]) as postfix:
            yield postfix


@pytest.mark.parametrize("way", ["milter", "outgoing"])
def test_only_what_the_sites_server_proves_is_believed(site, sink, way):
    site.listen(way).set({"smtp.next_hop": "" if way == "milter" else f"127.0.0.1:{free_port()}"})
    site.set({"model.authserv_id": "mx.site.test", "policy.allow": ["shop.test"]}).train().start()
    with checking_postfix(site, sink) as postfix:
        delivered = []

        def deliver(raw, sender):
            with postfix.session(address=OUTSIDE) as client:
                client.sendmail(sender, "user@site.test", raw)
            delivered.append(sink.wait(len(delivered) + 1).content)
            return delivered[-1]

        def is_junk(raw, sender):
            return header(deliver(raw, sender), "X-Spam-Flag") == "YES"

        shop, own = "a@shop.test", "form@site.test"
        assert not is_junk(signed(letter(shop, "spam", 1), "shop.test"), shop)
        assert is_junk(letter(shop, "spam", 2), shop)
        results = read_mail(delivered[-1], "mx.site.test").header("authentication-results")
        assert "dmarc=fail" in results
        assert "dkim=none" in results
        for seed, forged in enumerate(FORGED, 3):
            assert is_junk(letter(shop, "spam", seed, f"{forged}\r\n"), shop), forged
            excerpt = read_mail(delivered[-1], "mx.site.test")
            assert excerpt.header("authentication-results") == results
        assert is_junk(letter(own, "ham", 10), "a@far.test")
        assert not is_junk(signed(letter(own, "ham", 11), "site.test"), own)

        attached = forward("user@site.test", delivered[0], sender=shop)
        assert verifies(deliver(signed(attached, "shop.test"), shop))


@pytest.fixture
def etc(tmp_path, monkeypatch):
    require("postconf")
    (tmp_path / "postfix").mkdir()
    write(tmp_path / "postfix/master.cf", MASTER)
    monkeypatch.setenv("MAIL_CONFIG", str(tmp_path / "postfix"))
    return tmp_path


MASTER = """
smtp inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
spf unix - n n - 0 spawn user=nobody argv=/usr/bin/policyd-spf
"""
MILTERS = "smtpd_milters = unix:dkim/socket, { inet:localhost:8893, protocol=6 }, inet:[::1]:11332"
DKIM = "Socket local:/var/spool/postfix/dkim/socket\n"
DMARC = "socket inet:8893@localhost # loopback\n"


def advice(etc, files, main=REMOVAL, named="", status=0):
    """Gives what `setup` says, having seen that `check --live` says the same."""
    write(etc / "postfix/main.cf", f"myhostname = MX.site.test\n{MILTERS}\n{main}")
    for name, content in files.items():
        (etc / name).parent.mkdir(parents=True, exist_ok=True)
        (etc / name).write_text(content)
    settings = settings_of(MILTER | {"model.authserv_id": named, "data_dir": etc / "data"})
    options = ["--keep-results", "--server-config", etc / "postfix"]
    said = run_command(settings, "setup", "postfix", *options).err
    notes = [line.removeprefix("Note: ") for line in said.splitlines() if line.startswith("Note")]
    checked = run_command(settings, "check", "--live")
    assert checked.status == status
    assert all(f" sender checks: {note}" in checked.out for note in notes)
    return " ".join(notes)


@pytest.mark.parametrize(
    ("file", "content", "name"),
    [
        ("opendkim.conf", DKIM, "mx.site.test"),
        ("opendkim.conf", f"{DKIM}#AuthservID old\nAuthservID Site.test", "site.test"),
        ("opendmarc/opendmarc.conf", f"{DMARC}AuthservID HOSTNAME", socket.gethostname().lower()),
        ("rspamd/local.d/milter_headers.conf", 'use = ["authentication-results"];', "mx.site.test"),
        ("python-policyd-spf/policyd-spf.conf", "Header_Type = AR\nAuthserv_Id = spf", "spf"),
        ("opendkim.conf", f"{DKIM}Mode s", None),
        ("opendmarc.conf", "Socket inet:889@localhost", None),
        ("rspamd/local.d/milter_headers.conf", 'use = ["spam-header"];', None),
    ],
)
def test_the_name_is_found_in_a_checker_that_postfix_calls(etc, file, content, name):
    expected = f'`authserv_id = "{name}"`' if name else "No server was found"
    assert expected in advice(etc, {file: content})


def test_a_wrong_name_two_names_and_a_name_that_can_be_forged_are_told(etc):
    files = {"opendkim.conf": DKIM, "opendmarc.conf": DMARC}
    assert advice(etc, files, named="MX.site.test") == ""
    assert 'authserv_id = "mx.site.test"' in advice(etc, files, named="mx.example.com")
    assert "a sender can add results" in advice(etc, files, "", "mx.site.test", status=69)
    files["opendmarc.conf"] += "AuthservID other"
    assert "OpenDMARC writes other, OpenDKIM writes mx" in advice(etc, files, named="mx.site.test")


def test_forged_results_are_removed_before_the_name_is_set_unless_rspamd_does_it(etc):
    def script():
        command = ["setup", "postfix", "--server-config", etc / "postfix", "--file", "apply.sh"]
        return run_command(settings_of(MILTER), *command).out

    for files, is_added in (
        ({}, False),
        ({"opendkim.conf": DKIM}, True),
        ({"rspamd/local.d/milter_headers.conf": 'use = ["authentication-results"];'}, False),
    ):
        advice(etc, files, main="")
        assert ("header_checks=regexp:" in script()) == is_added


def test_the_results_of_a_policy_service_are_neither_removed_nor_believed(etc):
    advice(etc, {"python-policyd-spf/policyd-spf.conf": "Header_Type = AR"}, main="")
    command = ["setup", "postfix", "--server-config", etc / "postfix", "--file", "apply.sh"]
    unnamed = run_command(settings_of(MILTER), *command)
    assert (unnamed.status, "header_checks" in unnamed.out) == (0, False)
    named = run_command(settings_of(MILTER | {"model.authserv_id": "mx.site.test"}), *command)
    assert (named.status, "Header_Type = SPF" in named.err) == (1, True)


def test_recent_mail_suggests_a_name_only_if_nearly_all_of_it_agrees(site, sink):
    def receive(count, server, address=OUTSIDE):
        total = site.sql("SELECT count(*) FROM verdicts")[0][0] + count
        with site.smtp() as client:
            for seed in range(count):
                assert client.docmd("XFORWARD", f"ADDR={address}")[0] == 250
                results = f"Authentication-Results: {server}; spf=pass\r\n" * bool(server)
                client.sendmail("a@far.test", "user@site.test", mail("ham", total + seed, results))
        wait_for(lambda: site.sql("SELECT count(*) FROM verdicts")[0][0] == total)

    def said(named="", status=0):
        return site.set({"model.authserv_id": named}).run("check", "--live", status=status).stdout

    site.start()
    receive(9, "mx.site.test")
    receive(5, "", "127.0.0.1")
    assert "No server was found" in said()
    receive(1, "mx.site.test")
    assert 'only if it is yours, put `authserv_id = "mx.site.test"`' in said()
    assert "ok      sender checks: 10 of the last 10" in said("mx.site.test")
    assert "none of the last 10 mails from outside has results by mx.sit." in said("mx.sit", 69)
    receive(2, "")
    assert "No server was found" in said()
