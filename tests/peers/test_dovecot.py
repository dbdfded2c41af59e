import itertools
import os
import pty
import smtplib
import subprocess
import tomllib
from datetime import UTC, datetime
from urllib.parse import quote

import pytest

from hamsift.settings.loader import flatten
from hamsift.sources import imap
from hamsift.sources.mailboxes import count_messages, read_messages
from hamsift.sources.roles import USUAL_NAMES, FolderRole, Roles, usual_names
from hamsift.system.errors import UserError
from tests.peers.dovecot import HAMSIFT_USER, MAIL_USER, PASSWORD, USERS, running_dovecot
from tests.peers.postfix import deployed, running_postfix
from tests.peers.programs import require
from tests.support.mail import header, mail
from tests.support.ports import free_port
from tests.support.setting_up import set_up
from tests.support.signing import signed_mail, verifies
from tests.support.site import HAMSIFT
from tests.support.waiting import wait_for

ANN, BOB = USERS[:2]
PASSED = b"X-Hamsift-Id: " + b"0" * 32 + b"\r\n"
JUNKED = b"X-Spam-Flag: YES\r\n" + PASSED


@pytest.fixture
def dovecot():
    with running_dovecot() as dovecot:
        yield dovecot


@pytest.fixture
def between(site, dovecot):
    """The site, with the example settings."""
    site.ports["lmtp"] = free_port()
    replacements = {10029: site.ports["lmtp"], "/var/lib/hamsift": site.data}
    replacements |= {10026: free_port(), 10028: free_port()}
    example = deployed("../config/dovecot.toml", replacements | dovecot.replacements)
    return site.set(dict(flatten(tomllib.loads(example))))


@pytest.fixture
def postfix(between):
    main = "virtual_mailbox_domains = site.test"
    with running_postfix(free_port(), main=main, setup=[between.settings]) as postfix:
        between.train().start()
        yield postfix


def arrived(dovecot, folder, count, user=ANN):
    wait_for(lambda: len(dovecot.messages(folder, user)) == count, f"{count} in {folder}")
    return dovecot.messages(folder, user)[-1]


def spooled(dovecot):
    """The label and user of each waiting report."""
    return [tuple(path.read_text().split("\n")[:2]) for path in sorted(dovecot.spool.iterdir())]


def test_a_signed_message_reaches_known_users_intact_after_an_outage(site, dovecot, postfix):
    site.kill()
    postfix.send(signed_mail(), [ANN, "nobody@site.test", BOB], options=["BODY=8BITMIME"])
    wait_for(lambda: postfix.log().count("status=deferred") == 3)
    postfix.await_deferred(1)
    site.start()
    postfix.flush()
    for user in (ANN, BOB):
        delivered = arrived(dovecot, "INBOX", 1, user)
        assert header(delivered, "X-Hamsift-Id")
        assert verifies(delivered)
    wait_for(lambda: postfix.log().count("status=sent") == 2)
    (bounced,) = [line for line in postfix.log().splitlines() if "status=bounced" in line]
    assert "to=<nobody@site.test>" in bounced


def test_each_recipient_gets_dovecots_own_reply(between, dovecot):
    dovecot.messages("INBOX", BOB)
    (dovecot.home / "mail" / "1" / "Maildir" / "tmp").chmod(0)
    between.start()
    with smtplib.LMTP("127.0.0.1", between.ports["lmtp"], "mx.site.test", timeout=60) as client:
        client.ehlo()
        client.mail("sender@far.test")
        assert [client.rcpt(to)[0] for to in (BOB, "nobody@site.test", ANN)] == [250, 550, 250]
        assert [client.data(mail("ham", 1))[0], client.getreply()[0]] == [451, 250]
    assert len(dovecot.messages("INBOX")) == 1


def test_which_moves_teach(dovecot):
    with dovecot.imap() as client:
        client.append("INBOX", mail("ham", 1))
    path = [
        ("Archive", None),
        ("Junk", "spam"),
        ("Trash", None),
        ("spam", "spam"),
        ("Deleted Items", None),
        ("Junk E-mail", "spam"),
        ("Junk", "spam"),
        ("Deleted Messages", None),
        ("INBOX.Spam", "spam"),
        ("Trash.Old", None),
        ("Junkyard", None),
        ("Junk", "spam"),
        ("Papierkorb", None),
        ("Junk", "spam"),
        ("Bulk Mail", "spam"),
        ("Junk.Phishing", "spam"),
        ("Çöp kutusu", None),
        ("Junk", "spam"),
        ("Archive.2025", "ham"),
        ("Junk", "spam"),
        ("INBOX", "ham"),
    ]
    source, expected = "INBOX", []
    for target, label in path:
        dovecot.move(source, target)
        expected += [(label, ANN)] if label else []
        assert spooled(dovecot) == expected, f"from {source} to {target}"
        source = target
    assert "Error" not in dovecot.log()


def test_a_folder_means_the_same_to_a_move_as_to_an_import(dovecot):
    names = [name for role in USUAL_NAMES for name in usual_names(role)]
    names += ["INBOX.Projects", "INBOX.Archiv", "Projects.Spam", "Junk.Not Spam", "Archive.Spam"]
    names += ["Archive.Sent", "Archive 2024", "Archived things", "[Gmail].Spam", "junk_email"]
    names += ["спам", "INDÉSIRABLES", "Trash.Archive", "Archives.Shops.Bin", "Spammers"]
    taught = {}
    with dovecot.imap() as client:
        client.append("Junk", mail("spam", 1))
        client.select_folder("Junk")
        for name in names:
            if not client.folder_exists(name):
                client.create_folder(name)
            client.copy([1], name)
            taught[name] = [label for label, _ in spooled(dovecot)]
            for report in dovecot.spool.iterdir():
                report.unlink()
    roles = {name: Roles().of([name]) for name in names}
    assert taught == {
        n: [r] if r in (FolderRole.SPAM, FolderRole.HAM) else [] for n, r in roles.items()
    }
    assert "Error" not in dovecot.log()


def test_a_migration_reports_nothing_but_a_move_by_upload_does(dovecot):
    with dovecot.imap() as client:
        for headers in (b"", b"X-Spam-Flag: YES\r\n", JUNKED):
            client.append("Junk", headers + mail("spam", 1))
        client.append("INBOX", PASSED + mail("ham", 1))
        assert spooled(dovecot) == []
        client.append("Junk", PASSED + mail("ham", 1))
    assert spooled(dovecot) == [("spam", ANN)]


def test_spam_gets_no_reply_or_redirect_and_no_id_leaves(dovecot):
    assert dovecot.messages("INBOX") == []
    dovecot.set_rules(
        'require ["copy", "vacation"]; vacation :addresses "user@site.test" "Away";'
        'redirect :copy "home@far.test";'
    )
    dovecot.deliver(JUNKED + mail("spam", 1))
    assert (len(dovecot.messages("Junk")), dovecot.sent()) == (1, {})

    quoting = mail("ham", 1, body="X-Hamsift-Id: is in the body\r\n.\r\nGrüße")
    dovecot.deliver(PASSED + quoting, "friend@far.test")
    sent = dovecot.sent()
    assert sent.keys() == {"friend@far.test", "home@far.test"}
    assert header(sent["home@far.test"], "X-Hamsift-Id") is None
    assert sent["home@far.test"].replace(b"\r", b"").endswith(quoting.replace(b"\r", b""))
    assert dovecot.messages("INBOX")[0].endswith(PASSED + quoting)

    dovecot.deliver(PASSED + signed_mail())
    assert verifies(dovecot.sent()["home@far.test"])
    assert "Error" not in dovecot.log()


GERMAN = """
namespace inbox {
  prefix = INBOX.
  mailbox "Werbung und Müll" {
    special_use = \\Junk
  }
  mailbox Papierkorb {
    special_use = \\Trash
  }
}
"""


def test_special_use_decides_and_a_users_own_rule_can_come_first():
    junk = "INBOX.Werbung und Müll"
    with running_dovecot(GERMAN, ["--no-spam-first"]) as dovecot:

        def deliver(sender):
            dovecot.deliver(JUNKED + mail("spam", 1), sender)

        deliver("stranger@far.test")
        with dovecot.imap() as client:
            assert {name for *_, name in client.list_folders()} == {"INBOX", junk}
        path = ["INBOX.Papierkorb", junk, "INBOX.Papierkorb.Alt", junk, "INBOX"]
        for source, target in itertools.pairwise([junk, *path]):
            dovecot.move(source, target)
        assert [label for label, _ in spooled(dovecot)] == ["spam", "spam", "ham"]

        dovecot.set_rules(
            'require ["envelope", "fileinto"];'
            'if envelope "from" "friend@far.test" { fileinto "INBOX"; }'
            'if envelope "from" "kept@far.test" { keep; stop; }'
        )
        for sender, counts in {"friend": [2, 0], "stranger": [2, 1], "kept": [2, 2]}.items():
            deliver(f"{sender}@far.test")
            assert [len(dovecot.messages(name)) for name in ("INBOX", junk)] == counts, sender


def test_the_sites_own_sieve_settings_stay_and_a_second_setup_changes_nothing(tmp_path):
    require("doveconf")
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "dovecot.conf").write_text(
        "protocol lda {\nsendmail_path = /own/sendmail -x\n}\n"
        "plugin {\nsieve_before = /own.sieve\nimapsieve_mailbox1_name = Archive\n"
        "sieve_global_extensions = +editheader\nsieve_extensions = +special-use\n}\n"
        "!include_try conf.d/*.conf\n"
    )
    settings = {"feedback.spool_dir": "/var/spool/hamsift/reports"}
    for _ in range(2):
        files = set_up(tmp_path / "files", settings, "dovecot", "--server-config", tmp_path)
        ours = (files / "99-hamsift.conf").read_text()
        (tmp_path / "conf.d/99-hamsift.conf").write_text(ours)
    assert "sieve_before2 = " in ours
    for own in ("/usr/sbin/sendmail", "/own/sendmail -x"):
        assert f"sendmail_path = {tmp_path}/hamsift/hamsift-sendmail {own}\n" in ours
    assert "imapsieve_mailbox2_before = " in ours
    assert "sieve_global_extensions = +editheader +vnd.dovecot.pipe\n" in ours


def test_reports_made_while_the_daemon_is_down_are_learned_in_order(between, dovecot):
    for seed, user in enumerate(USERS):
        with dovecot.imap(user) as client:
            client.append("Junk", PASSED + mail("spam", seed))
    dovecot.move("Junk", "INBOX")
    between.start()
    wait_for(lambda: not any(dovecot.spool.iterdir()), "an empty spool")
    assert [(r["reporter"], r["label"], r["outcome"]) for r in between.events("report")] == [
        *((user, "spam", "learned") for user in USERS),
        (ANN, "ham", "replaced"),
    ]


def test_only_hamsift_reads_the_spool_and_only_imap_sessions_write_it(dovecot):
    with dovecot.imap() as client:
        client.append("Junk", PASSED + mail("spam", 1))
    (report,) = dovecot.spool.iterdir()

    def may(user, group, *command):
        options = {"user": user, "group": group, "extra_groups": [], "capture_output": True}
        return subprocess.run(command, cwd="/", **options).returncode == 0

    assert not may(MAIL_USER, "nogroup", "touch", dovecot.spool / "from-a-shell")
    for command in ("cat", "rm"):
        assert not may("bin", "mail", command, report), "another user's IMAP session"
        assert may(HAMSIFT_USER, HAMSIFT_USER, command, report)


def url(dovecot, folder, scheme="imaps", host="127.0.0.1"):
    port = dovecot.tls_port if scheme == "imaps" else dovecot.port
    return f"{scheme}://{ANN}@{host}:{port}/{folder}"


@pytest.fixture
def login(dovecot, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.authority))
    monkeypatch.setenv(imap.PASSWORD_VARIABLE, PASSWORD)
    return {imap.PASSWORD_VARIABLE: PASSWORD}


def test_training_from_imap_changes_nothing_there(site, dovecot, login, monkeypatch):
    folders = {"Unerwünscht #1": "spam", "INBOX": "ham"}

    def flags():
        with dovecot.imap() as client:
            return [
                (client.select_folder(name, readonly=True), client.get_flags(client.search()))
                for name in folders
            ]

    with dovecot.imap() as client:
        client.create_folder("Unerwünscht #1")
        for name, label in folders.items():
            for seed in range(7):
                client.append(name, mail(label, seed), [r"\Flagged"] if seed % 2 else [])
        client.append("INBOX", mail("spam", 99), [r"\Deleted"])
    before = flags()
    spam, ham = url(dovecot, quote("Unerwünscht #1")), url(dovecot, "INBOX")
    said = site.run("train", "--spam", spam, "--ham", ham, env=login).stdout
    assert "spam: 7 learned\nham: 7 learned" in said
    assert flags() == before
    assert site.run("score", url(dovecot, "INBOX", "imap"), env=login).stdout.count("\n") == 7

    # Small batches, from two folders at once over the one connection.
    for name, size in {"SEARCH_MESSAGES": 3, "BATCH_MESSAGES": 5, "BATCH_BYTES": 1000}.items():
        monkeypatch.setattr(imap, name, size)
    pairs = zip(read_messages(spam), read_messages(ham), strict=True)
    assert [(a.raw, b.raw) for a, b in pairs] == [
        (mail("spam", n), mail("ham", n)) for n in range(7)
    ]


@pytest.mark.usefixtures("login")
def test_away_from_loopback_imap_starts_tls_and_checks_the_certificate(dovecot, monkeypatch):
    when = datetime(2020, 2, 3, 4, 5, 6, tzinfo=UTC)
    with dovecot.imap() as client:
        client.append("INBOX", mail("ham", 1), msg_time=when)
    monkeypatch.setattr("ipaddress.IPv4Address.is_loopback", False)
    with pytest.raises(UserError, match="certificate is not trusted"):
        count_messages(url(dovecot, "INBOX", "imap", "localhost"))
    (message,) = read_messages(url(dovecot, "INBOX", "imap"))
    assert message.arrived == when.timestamp()
    wait_for(lambda: any("Login:" in line and "TLS" in line for line in dovecot.log().split("\n")))


def test_imap_mistakes_get_one_line(site, dovecot, login):
    for target, environment, advice in [
        (url(dovecot, "Spam"), {}, "no readable folder 'Spam'; there are 'INBOX', 'Junk'"),
        (url(dovecot, "Junk"), {imap.PASSWORD_VARIABLE: "sesame"}, "login was refused"),
        (url(dovecot, "Junk"), {"SSL_CERT_FILE": os.devnull}, "certificate is not trusted"),
        (url(dovecot, "Junk", "imap").replace("imap:", "imaps:"), {}, "TLS failed"),
    ]:
        said = site.run("train", "--spam", target, status=1, env=login | environment).stderr
        assert advice in said
        assert said.count("\n") == 1
        assert "same" not in said


def test_the_password_is_asked_for_once_and_not_shown(site, dovecot):
    ours, theirs = pty.openpty()
    folders = [url(dovecot, name, "imap") for name in ("INBOX", "Junk")]
    command = [require("setsid"), "--ctty", HAMSIFT, "score", *folders]
    terminal = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    process = subprocess.Popen(command, env=site.environment(), **terminal)
    os.set_blocking(ours, False)
    with os.fdopen(ours, "r+b", buffering=0) as screen, os.fdopen(theirs, "rb"):
        shown = bytearray()
        wait_for(lambda: shown.extend(screen.read() or b"") or b"Password for ann@" in shown)
        screen.write(f"{PASSWORD}\n".encode())
        assert process.wait(60) == 0
        assert b"same" not in shown + (screen.read() or b"")
