"""`hamsift setup postfix` on sites that have filters and habits of their own."""

import os

import pytest

from hamsift.setup.postconf import Configuration
from tests.peers.postfix import apply, running_postfix
from tests.peers.programs import require
from tests.peers.verifiers import running_opendkim
from tests.support.commands import run_command
from tests.support.mail import header, mail
from tests.support.setting_up import set_up, settings_of
from tests.support.waiting import free_port, wait_for

MILTER = {"milter.listen": "0.0.0.0:7030", "feedback.spam_address": "spam@site.test"}
FILTER = {"smtp.next_hop": "127.0.0.1:7026", "outgoing.listen": "127.0.0.1:7028"}
LMTP = {"lmtp.listen": "unix:/var/spool/postfix/hamsift/lmtp"}
MAIN = """
smtpd_milters = { inet:127.0.0.1:11332, default_action=accept },
  unix:dkim
non_smtpd_milters = unix:dkim
milter_default_action = accept
virtual_alias_maps = hash:/etc/postfix/virtual
virtual_transport = lmtp:unix:private/dovecot-lmtp
"""
MASTER = """
submission inet n - n - - smtpd -o smtpd_relay_restrictions=permit_sasl_authenticated,reject
  -o smtpd_milters=unix:dkim
smtps inet n - n - - smtpd -o smtpd_relay_restrictions=permit_mynetworks,reject
pickup unix n - n 60 1 pickup
"""


@pytest.fixture
def etc(tmp_path):
    require("postconf")
    (tmp_path / "etc").mkdir()
    write(tmp_path / "etc/main.cf", MAIN)
    write(tmp_path / "etc/master.cf", MASTER)
    return tmp_path / "etc"


def write(path, text):
    path.write_text(text)
    os.utime(path, (0, 0))


def run(etc, settings, *options):
    return run_command(settings_of(settings), "setup", "postfix", "--server-config", etc, *options)


@pytest.mark.parametrize("settings", [MILTER, FILTER, LMTP])
def test_applying_twice_is_applying_once_and_undoing_restores_the_site(etc, tmp_path, settings):
    command = (settings, "postfix", "--server-config", etc, "--sendmail")
    states = [Configuration.read(etc)]
    for _ in range(2):
        apply(set_up(tmp_path / "files", *command), etc)
        states.append(Configuration.read(etc))
    assert states[0] != states[1] == states[2]
    apply(set_up(tmp_path / "undo", *command, "--undo"), etc)
    assert Configuration.read(etc) == states[0]


def test_what_is_appended_to_main_cf_keeps_the_sites_own(etc):
    before = Configuration.read(etc)
    write(etc / "main.cf", MAIN + run(etc, FILTER).out)
    assert Configuration.read(etc) == before
    write(etc / "main.cf", MAIN + run(etc, MILTER, "--file", "main.cf").out)
    assert Configuration.read(etc).main == before.main | {
        "smtpd_milters": before.main["smtpd_milters"] + ", inet:127.0.0.1:7030",
        "virtual_alias_maps": "hash:/etc/postfix/virtual, inline:{ spam@site.test=spam@site.test }",
    }


def test_lists_that_the_site_has_by_reference_are_heeded(etc):
    main = "non_smtpd_milters = $smtpd_milters\nvirtual_maps = hash:/etc/postfix/virtual\n"
    write(etc / "main.cf", main)
    for options in ([], ["--sendmail"]):
        script = run(etc, MILTER, "--file", "apply.sh", *options).out
        assert "pickup/unix/cleanup_service_name=hamsift-pickup" in script
        assert "non_smtpd_milters=" not in script
        assert "virtual_alias_maps=$virtual_maps, inline:" in script


def test_a_content_filter_behind_postscreen_is_seen(etc):
    write(etc / "master.cf", "smtpd pass - - n - - smtpd -o content_filter=spamassassin\n")
    assert "content filter already" in run(etc, FILTER).err


def test_only_ports_that_demand_a_login_are_trusted(etc):
    result = run(etc, FILTER, "--file", "apply.sh")
    assert "submission/inet/content_filter=hamsift-out:[127.0.0.1]:7028" in result.out
    assert "smtps/inet" not in result.out
    assert "smtps/inet is not routed" in result.err


@pytest.mark.parametrize(
    ("settings", "main", "said"),
    [
        (FILTER, "content_filter = amavis:[127.0.0.1]:10024", "content filter already"),
        (FILTER | MILTER, "", "choose one with --way"),
        ({}, "", "no way in"),
        (MILTER | {"feedback.ham_address": "a}$b@site.test"}, "", "ham_address contains '}'"),
    ],
)
def test_what_cannot_be_merged_is_refused(etc, settings, main, said):
    write(etc / "main.cf", f"{main}\n")
    result = run(etc, settings)
    assert (result.status, result.out) == (1, "")
    assert said in result.err


def test_the_sites_milter_and_ours_both_run(site, sink):
    site.listen("milter").start()
    with running_opendkim([]) as theirs:
        main = f"smtpd_milters = {theirs}"
        with running_postfix(
            sink.port, main=main, setup=[site.settings, "--way", "milter"]
        ) as postfix:
            postfix.send(mail("ham", 1))
            delivered = sink.wait(1).content
    assert header(delivered, "Authentication-Results")
    assert header(delivered, "X-Hamsift-Id")


def test_the_content_filter_works_where_the_relay_host_needs_tls(site):
    site.relay_to(free_port()).start()
    main = "smtp_tls_wrappermode = yes\nsmtp_tls_security_level = encrypt"
    with running_postfix(free_port(), main=main, setup=[site.settings]) as postfix:
        postfix.send(mail("ham", 1))
        wait_for(lambda: "status=sent" in postfix.log())
    assert len(site.events("message")) == 1
