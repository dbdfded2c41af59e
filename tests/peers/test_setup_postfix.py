"""`hamsift setup postfix` on sites that have filters and habits of their own."""

import os

import pytest

from hamsift.setup.postconf import Configuration
from tests.peers.postfix import apply, running_postfix
from tests.peers.programs import DEPLOY, require
from tests.peers.verifiers import running_opendkim
from tests.support.commands import run_command
from tests.support.mail import header, mail
from tests.support.ports import free_port
from tests.support.setting_up import set_up, settings_of
from tests.support.waiting import wait_for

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
smtp inet n - n - - smtpd
pickup unix n - n 60 1 pickup
cleanup unix n - y - 0 cleanup -o { header_checks = inline:{ a=WARN } }
"""
LOGIN = "-o smtpd_relay_restrictions=permit_sasl_authenticated,reject"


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
    command = (settings, "postfix", "--server-config", etc)
    states = [Configuration.read(etc)]
    for _ in range(2):
        apply(set_up(tmp_path / "files", *command), etc)
        states.append(Configuration.read(etc))
    assert states[0] != states[1] == states[2]
    apply(set_up(tmp_path / "undo", *command, "--undo"), etc)
    assert Configuration.read(etc) == states[0]
    assert (etc / "before-hamsift.undone/main.cf").read_text() == MAIN


@pytest.mark.parametrize(
    "own", ["", "header_checks = static:WARN\nmime_header_checks = static:INFO"]
)
def test_the_removal_of_forged_results_keeps_the_sites_checks_and_is_undone(etc, tmp_path, own):
    settings = MILTER | {"model.authserv_id": "mx.site.test"}
    assert "smtp/inet does not use main.cf's header_checks" in run(etc, settings).err
    assert run(etc, settings, "--keep-results").status == 0
    write(etc / "master.cf", MASTER.partition(" -o { header_checks")[0] + "\n")
    write(etc / "main.cf", f"{MAIN}{own}\n")
    before, command = Configuration.read(etc), (settings, "postfix", "--server-config", etc)
    for _ in range(2):
        apply(set_up(tmp_path / "files", *command), etc)
    main, theirs = Configuration.read(etc).main, before.main.get("header_checks", "")
    table = f"regexp:{etc}/hamsift-sender-checks.regexp"
    assert main["header_checks"] == f"{table}, {theirs}".strip(", ")
    assert main["nested_header_checks"] == theirs
    assert main["mime_header_checks"] == before.main.get("mime_header_checks", "")
    apply(set_up(tmp_path / "undo", *command, "--undo"), etc)
    assert Configuration.read(etc) == before
    assert not (etc / "hamsift-sender-checks.regexp").exists()


def test_what_is_appended_to_main_cf_keeps_the_sites_own(etc):
    before = Configuration.read(etc)
    write(etc / "main.cf", MAIN + run(etc, FILTER).out)
    assert Configuration.read(etc) == before
    write(etc / "main.cf", MAIN + run(etc, MILTER, "--file", "main.cf").out)
    assert Configuration.read(etc).main == before.main | {
        "smtpd_milters": before.main["smtpd_milters"] + ", inet:127.0.0.1:7030",
        "non_smtpd_milters": "unix:dkim, inet:127.0.0.1:7030",
        "virtual_alias_maps": "hash:/etc/postfix/virtual, inline:{ spam@site.test=spam@site.test }",
    }


def test_lists_that_the_site_has_by_reference_are_heeded(etc):
    main = "non_smtpd_milters = $smtpd_milters\nvirtual_maps = hash:/etc/postfix/virtual\n"
    write(etc / "main.cf", main)
    for options in ([], ["--no-sendmail"]):
        script = run(etc, MILTER, "--file", "apply.sh", *options).out
        assert "pickup/unix/cleanup_service_name=hamsift-pickup" in script
        assert "non_smtpd_milters=" not in script
        assert "virtual_alias_maps=$virtual_maps, inline:" in script


@pytest.mark.parametrize("name", ["10.0.0.5:submission", "127.0.0.1:587", "[::1]:465", "2525"])
def test_a_service_that_demands_a_login_is_outgoing_whatever_its_name(etc, name):
    write(etc / "main.cf", "users = reject_non_fqdn_sender, permit_sasl_authenticated, reject\n")
    service = f"{name} inet n - n - - smtpd -o smtpd_client_restrictions=${{users}}\n"
    write(etc / "master.cf", MASTER + service)
    script = run(etc, FILTER, "--file", "apply.sh").out
    assert f"{name}/inet/content_filter=hamsift-out:[127.0.0.1]:7028" in script
    assert "smtp/inet/content_filter=hamsift:[127.0.0.1]:10025" in script


def test_a_submission_port_with_no_login_is_trusted_only_on_the_postmasters_word(etc, tmp_path):
    write(etc / "master.cf", MASTER + "127.0.0.1:smtps inet n - n - - smtpd\n")
    assert "add --outgoing 127.0.0.1:smtps/inet" in run(etc, FILTER).err
    assert "--outgoing smtps/inet: " in run(etc, FILTER, "--outgoing", "smtps").err
    command = (FILTER, "postfix", "--server-config", etc)
    apply(set_up(tmp_path / "files", *command, "--outgoing", "127.0.0.1:smtps"), etc)
    script = run(etc, FILTER, "--file", "apply.sh").out
    assert "127.0.0.1:smtps/inet/content_filter=hamsift-out:" in script


@pytest.mark.parametrize(
    ("service", "said"),
    [
        ("smtpd pass - - n - - smtpd -o content_filter=sa", "smtpd/pass/content_filter = sa"),
        (f"465 inet n - n - - smtpd {LOGIN} -o cleanup_service_name=gone", "lacks gone/unix"),
        ("cleanup2 unix n - n - 0 cleanup -o virtual_alias_maps=static:a\n"
         "26 inet n - n - - smtpd -o cleanup_service_name=cleanup2", "cleanup2/unix/virtual_alias"),
        (f"465 inet n - n - - smtpd {LOGIN} -o content_filter=smtp:[127.0.0.1]:7001\n"
         "127.0.0.1:7002 inet n - n - - smtpd", "127.0.0.1:7002/inet may be where"),
        ("7026 inet n - n - - smtpd", "give smtp.next_hop another port"),
    ],
)  # fmt: skip
def test_a_service_that_could_break_is_named(etc, service, said):
    write(etc / "master.cf", f"{MASTER}{service}\n")
    result = run(etc, FILTER)
    assert (result.status, result.out) == (1, "")
    assert said in result.err


def test_rules_in_tables_are_heeded(etc):
    write(etc / "main.cf", "smtpd_sender_restrictions = regexp:$config_directory/rules\n")
    write(etc / "rules", "# /a/ FILTER smtp:[127.0.0.1]:7001\n/b/ REJECT by our filter\n")
    assert run(etc, FILTER).status == 0
    write(etc / "rules", "/a/ FILTER smtp:[127.0.0.1]:7001\n")
    assert "smtpd_sender_restrictions has a FILTER action" in run(etc, FILTER).err
    write(etc / "rules", "/a/ FILTER hamsift:[127.0.0.1]:10027\n")
    assert "smtpd_sender_restrictions sends mail to" in run(etc, FILTER, "--undo").err


def test_an_older_route_to_a_feedback_port_that_is_off_is_named(etc, tmp_path, monkeypatch):
    write(etc / "main.cf", (DEPLOY / "postfix/feedback-routing.main.cf").read_text())
    monkeypatch.setenv("MAIL_CONFIG", str(etc))
    step = 'set feedback.listen = "127.0.0.1:10027"'
    assert step in run(etc, FILTER).err
    checked = run_command(settings_of({"data_dir": tmp_path}), "check", "--live")
    assert (checked.status, step in checked.out) == (69, True)
    assert run(etc, FILTER | {"feedback.listen": "127.0.0.1:10027"}).status == 0


@pytest.mark.parametrize(
    ("settings", "main", "said"),
    [
        (FILTER, "content_filter = amavis:[127.0.0.1]:10024", "content filter already"),
        (FILTER | MILTER, "", "choose one with --way"),
        ({}, "", "no way in"),
        ({"smtp.next_hop": "127.0.0.1:7026"}, "", "outgoing.listen is not set"),
        (FILTER, "smtpd_proxy_filter = 127.0.0.1:7001", "smtpd_proxy_filter = "),
        (FILTER, "receive_override_options = no_address_mappings", "receive_override_options has"),
        (MILTER, "milter_macro_daemon_name = ORIGINATING", "milter_macro_daemon_name"),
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
    site.listen("outgoing").relay_to(free_port()).start()
    main = "smtp_tls_wrappermode = yes\nsmtp_tls_security_level = encrypt"
    with running_postfix(free_port(), main=main, setup=[site.settings]) as postfix:
        postfix.send(mail("ham", 1))
        wait_for(lambda: "status=sent" in postfix.log())
    assert len(site.events("message")) == 1
