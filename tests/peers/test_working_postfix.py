"""The same mail behaves the same before `hamsift setup postfix`, after it, and after `--undo`."""

import contextlib
import re
import subprocess

import pytest

from hamsift.setup.postconf import Configuration
from tests.peers.postfix import running_postfix
from tests.peers.programs import open_folder
from tests.peers.verifiers import _running
from tests.support.mail import forward, header, mail
from tests.support.ports import free_port
from tests.support.setting_up import set_up
from tests.support.signing import private_key, verifies
from tests.support.waiting import wait_for

# Most checks also match their own result, so applying one twice would show.
TABLES = {
    "canonical": r"/^ann@site\.test$/ ann.smith@site.test",
    "headers": "/^Subject:/ PREPEND X-Checked: yes",
    "private": "/^User-Agent:/ IGNORE",
    "body": "/^(colou?r.*)/ REPLACE $1 checked",
    "leaving-headers": "/^(Subject: .*)/ REPLACE $1 left",
    "leaving-mime": "/^(Content-Description: .*)/ REPLACE $1 left",
    "leaving-body": "/^(secret.*)/ REPLACE $1 left",
}
MAIN = """
smtpd_milters = {signer}
non_smtpd_milters = $smtpd_milters
local_header_rewrite_clients = permit_mynetworks
sender_canonical_maps = regexp:{tables}/canonical
recipient_canonical_maps = inline:{{ robert@site.test=bob@site.test }}
virtual_alias_domains = alias.test
virtual_alias_maps = inline:{{ {{ team@alias.test = bob@site.test, carol@site.test }},
    {{ dan@site.test = dan@site.test, deputy@site.test }} }}
sender_bcc_maps = inline:{{ boss@far.test=archive@site.test }}
header_checks = regexp:{tables}/headers
body_checks = regexp:{tables}/body
message_size_limit = 104857600
mailbox_size_limit = 0
relay_domains = site.test
relay_transport = inside
smtp_header_checks = regexp:{tables}/leaving-headers
smtp_mime_header_checks = regexp:{tables}/leaving-mime
smtp_body_checks = regexp:{tables}/leaving-body
"""
MASTER = """
inside unix - - n - - smtp -o smtp_header_checks= -o smtp_mime_header_checks= -o smtp_body_checks=
private unix n - n - 0 cleanup -o header_checks=regexp:{tables}/private
127.0.0.1:{submission} inet n - n - - smtpd -o cleanup_service_name=private
  -o smtpd_sasl_auth_enable=yes -o smtpd_relay_restrictions=permit_sasl_authenticated,reject
127.0.0.1:{unfiltered} inet n - n - - smtpd -o content_filter=
127.0.0.1:{by_hand} inet n - n - - smtpd
"""
# Besides its own services, release 1's setup made these changes. Its manual gave the last two.
RELEASE_1 = """
postconf -e content_filter=hamsift:[127.0.0.1]:{smtp} receive_override_options=no_address_mappings \\
    hamsift_destination_recipient_limit=1
postconf -M 'hamsift/unix=hamsift unix - - n - 10 smtp -o smtp_generic_maps=' \\
    'hamsift-out/unix=hamsift-out unix - - n - 10 smtp -o smtp_generic_maps=' \\
    'hamsift-cleanup/unix=hamsift-cleanup unix n - n - 0 cleanup -o message_size_limit=0' \\
    '{back}/inet={back} inet n - n - 20 smtpd -o content_filter= -o cleanup_service_name=hamsift-cleanup'
for service in pickup/unix 127.0.0.1:{by_hand}/inet; do
    postconf -P $service/content_filter=hamsift-out:[127.0.0.1]:{outgoing} \\
        $service/receive_override_options=no_address_mappings
done
"""  # noqa: E501
LIMIT = 100_000


class Office:
    def __init__(self, site, sink, postfix, ports):
        self.site, self.sink, self.postfix, self.ports = site, sink, postfix, ports
        self.etc, self._runs = postfix.home / "etc", 0

    def set_up(self, *options):
        self._runs += 1
        command = ("postfix", "--server-config", self.etc, *options)
        files = set_up(self.postfix.home / f"files{self._runs}", self.site.settings, *command)
        self.postfix.reconfigure(files)

    def observe(self):
        """What arrives, by subject and recipient, and the subjects of what was judged."""
        self.sink.received.clear()
        for name, port, sender, to in (
            ("submitted", "submission", "ann@site.test", ["pal@far.test", "dan@site.test"]),
            ("relayed", "smtp", "ann@site.test", ["robert@site.test"]),
            ("incoming", "smtp", "boss@far.test", ["team@alias.test", "dan@site.test"]),
            ("unfiltered", "unfiltered", "boss@far.test", ["team@alias.test"]),
            ("by-hand", "by_hand", "ann@site.test", ["team@alias.test"]),
            ("large", "smtp", "pal@far.test", ["bob@site.test"]),
        ):
            login = "ann" * (port == "submission")
            with self.postfix.session(login, self.ports[port]) as client:
                client.sendmail(sender, to, letter(name, sender))
        self.postfix.sendmail(letter("local", "ann@site.test"), ["dan@site.test"], "ann@site.test")
        received = self.sink.received
        wait_for(lambda: sum(len(each.recipients) for each in received) >= 17, "every copy")
        wait_for(lambda: not [*self.postfix.home.glob("queue/active/*")], "the queue to empty")
        arrived = sorted(
            (header(each.content, "Subject"), to, each.mail.split()[1], *essence(each.content))
            for each in received
            for to in each.recipients
        )
        judged = (each.content for each in received if header(each.content, "X-Hamsift-Id"))
        return arrived, {header(content, "Subject") for content in judged}


def letter(name, sender):
    padding = "many words\r\n" * (LIMIT // 5 if name == "large" else 1)
    return (
        f"From: {sender}\r\nTo: robert@site.test\r\nSubject: {name}\r\nUser-Agent: mine\r\n"
        f"Date: Thu, 1 Jan 2026 10:00:00 +0000\r\nMessage-ID: <{name}@letters.test>\r\n"
        f"Content-Description: a letter\r\n\r\ncolour\r\nsecret\r\n{padding}"
    ).encode()


def essence(content):
    """Whether its signature holds, and all of it that is the same from one sending to the next."""
    varying = rb"(?im)^(Received|DKIM-Signature|X-Hamsift[\w-]*|X-Spam[\w-]*):.*\n([ \t].*\n)*"
    return verifies(content), re.sub(varying, b"", content)


@contextlib.contextmanager
def signing_opendkim(domain):
    with open_folder() as home:
        (home / "key").write_bytes(private_key())
        config = f"Mode s\nDomain {domain}\nSelector test\nKeyFile {home}/key\nRequireSafeKeys no\n"
        with _running("opendkim", "-x", config, []) as address:
            yield address


@pytest.fixture
def office(site, sink):
    site.listen("outgoing", "milter").relay_to(free_port())
    site.set({"feedback.spam_address": "spam@site.test", "limits.message_bytes": LIMIT}).start()
    ports = {name: free_port() for name in ("submission", "unfiltered", "by_hand")}
    with open_folder() as tables, signing_opendkim("site.test") as signer:
        for name, rule in TABLES.items():
            (tables / name).write_text(f"{rule}\n")
        main = MAIN.format(tables=tables, signer=signer)
        master = MASTER.format(tables=tables, **ports)
        with running_postfix(sink.port, main=main, master=master) as postfix:
            yield Office(site, sink, postfix, ports | {"smtp": postfix.port})


@pytest.mark.parametrize("way", ["content-filter", "milter"])
def test_mail_is_the_same_before_setup_after_it_and_after_undoing(office, way):
    configuration = Configuration.read(office.etc)
    before, judged = office.observe()
    assert not judged
    signed = {subject for subject, _, _, is_valid, _ in before if is_valid}
    assert signed == {"submitted", "relayed", "by-hand", "local"}

    office.set_up("--way", way)
    strangers = {"relayed", "incoming", "by-hand", "large"}
    assert office.observe() == (before, strangers | ({"unfiltered"} if way == "milter" else set()))
    with office.postfix.session("ann", office.ports["submission"]) as client:
        client.sendmail(
            "ann@site.test", "spam@site.test", forward("spam@site.test", mail("ham", 1))
        )
    assert wait_for(lambda: office.site.events("report"))[0]["outcome"] == "learned"

    office.set_up("--way", way, "--undo")
    assert office.observe() == (before, set())
    assert Configuration.read(office.etc) == configuration


@pytest.mark.parametrize("upgrade", [True, False])
def test_a_site_that_release_1_changed_is_mended_or_restored(office, upgrade):
    configuration, (before, _) = Configuration.read(office.etc), office.observe()
    (office.etc / "before-hamsift").mkdir()
    subprocess.run("cp -p main.cf master.cf before-hamsift", shell=True, cwd=office.etc, check=True)
    values = office.ports | office.site.ports | {"back": office.site.settings["smtp.next_hop"]}
    script = RELEASE_1.format(**values).replace("postconf", f"postconf -c {office.etc}")
    (office.postfix.home / "apply.sh").write_text(script)
    office.postfix.reconfigure(office.postfix.home)

    if upgrade:
        office.set_up("--way", "content-filter")
        assert office.observe() == (before, {"relayed", "incoming", "large"})
    office.set_up("--way", "content-filter", "--undo")
    assert office.observe() == (before, set())
    assert Configuration.read(office.etc) == configuration
