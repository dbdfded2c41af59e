"""A private Dovecot, configured by `hamsift setup`, with only the accounts changed."""

import contextlib
import shutil
import smtplib
import subprocess

import trustme
from imapclient import IMAPClient

from tests.peers.programs import open_folder, require
from tests.support.ports import free_port, is_listening
from tests.support.setting_up import set_up
from tests.support.waiting import wait_for

USERS = ("ann@site.test", "bob@site.test", "007", "mary ann $x %s")
PASSWORD = 'sésame "open"'
# Accounts that every Debian has stand in for those that an installation creates.
HAMSIFT_USER, REPORT_GROUP, MAIL_USER = "daemon", "mail", "nobody"

CONFIG = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
listen = 127.0.0.1
protocols = imap lmtp
ssl_cert = <{home}/server.pem
ssl_key = <{home}/server.pem
mail_location = maildir:~/Maildir
mail_fsync = never
sendmail_path = {home}/sendmail
postmaster_address = postmaster@site.test
auth_username_chars =
auth_failure_delay = 0
namespace inbox {{
  inbox = yes
}}
passdb {{
  driver = passwd-file
  args = {home}/users
}}
userdb {{
  driver = passwd-file
  args = {home}/users
}}
service anvil {{
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
{own}
!include_try {home}/conf.d/*.conf
"""
# What Dovecot 2.4 calls the same things.
IN_2_4 = {
    "base_dir": "dovecot_config_version = 2.4.0\ndovecot_storage_version = 2.4.0\nbase_dir",
    "ssl_cert = <": "ssl_server_cert_file = ",
    "ssl_key = <": "ssl_server_key_file = ",
    "mail_location = maildir:": "mail_driver = maildir\nmail_path = ",
    "db {{\n  driver = passwd-file\n  args": "db passwd-file {{\n  passwd_file_path",
}


class Dovecot:
    def __init__(self, home):
        self.home = home
        self.port, self.tls_port = free_port(), free_port()
        self.config = home / "dovecot.conf"
        self.spool = home / "hamsift-spool" / "reports"
        self.authority = home / "authority.pem"
        self.replacements = {
            "/etc/dovecot/hamsift": home / "hamsift",
            "/var/spool/hamsift": home / "hamsift-spool",
            "/run/dovecot": home / "run",
        }

    @contextlib.contextmanager
    def imap(self, user=USERS[0]):
        with IMAPClient("127.0.0.1", self.port, ssl=False, timeout=60) as client:
            client.plain_login(user, PASSWORD)
            yield client

    def messages(self, folder, user=USERS[0]):
        with self.imap(user) as client:
            client.select_folder(folder, readonly=True)
            fetched = client.fetch(client.search(), ["BODY.PEEK[]"])
            return [fetched[uid][b"BODY[]"] for uid in sorted(fetched)]

    def move(self, source, target, user=USERS[0]):
        """The newest message in `source`."""
        with self.imap(user) as client:
            if not client.folder_exists(target):
                client.create_folder(target)
            client.select_folder(source)
            client.move([max(client.search())], target)

    def deliver(self, raw, sender="stranger@far.test", user=USERS[0]):
        with smtplib.LMTP(str(self.home / "run/lmtp"), local_hostname="mx.test") as client:
            client.sendmail(sender, user, raw)

    def set_rules(self, script):
        """Those of the first user, who must have had mail."""
        (self.home / "mail/0/sieve").mkdir(mode=0o777)
        (self.home / "mail/0/sieve/own.sieve").write_text(script)
        (self.home / "mail/0/.dovecot.sieve").symlink_to("sieve/own.sieve")

    def sent(self):
        """What Sieve gave to the site's sendmail command, by recipient."""
        return {path.name: path.read_bytes() for path in (self.home / "mail").glob("*@*")}

    def restart(self):
        self.stop()
        self.start()

    def start(self):
        starts = self.log().count("starting up")
        self._process = process = subprocess.Popen([require("dovecot"), "-F", "-c", self.config])
        wait_for(lambda: process.poll() is not None or self.log().count("starting up") > starts)
        assert is_listening(self.port), self.log()

    def stop(self):
        self._process.terminate()
        self._process.wait(60)

    def log(self):
        log = self.home / "log"
        return log.read_text() if log.exists() else ""


@contextlib.contextmanager
def running_dovecot(own="", options=()):
    """`own` is more of the site's configuration, and `options` are for `hamsift setup`."""
    require("dovecot", root=True)
    with open_folder() as home:
        dovecot = Dovecot(home)
        write_site(dovecot, own)
        install(dovecot, options)
        try:
            dovecot.start()
            yield dovecot
        finally:
            print(dovecot.log())
            dovecot.stop()


def write_site(dovecot, own):
    """What a site has before hamsift."""
    home = dovecot.home
    (home / "mail").mkdir()
    shutil.chown(home / "mail", MAIL_USER)
    (home / "users").write_text(
        "".join(
            f"{user}:{{PLAIN}}{PASSWORD}:{MAIL_USER}:nogroup::{home}/mail/{number}\n"
            for number, user in enumerate(USERS)
        )
    )
    (home / "sendmail").write_text(f'#!/bin/sh\nfor to; do :; done\n/bin/cat >"{home}/mail/$to"\n')
    (home / "sendmail").chmod(0o755)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(dovecot.authority)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        home / "server.pem"
    )
    config = CONFIG
    if subprocess.check_output([require("dovecot"), "--version"]).startswith(b"2.4"):
        for old, new in IN_2_4.items():
            config = config.replace(old, new)
    dovecot.config.write_text(
        config.format(home=home, own=own, port=dovecot.port, tls_port=dovecot.tls_port)
    )


def install(dovecot, options):
    """Applies `setup dovecot`, with accounts that the machine has."""
    home = dovecot.home
    settings = {"feedback.spool_dir": dovecot.spool}
    files = set_up(
        home / "files", settings, "dovecot", "--server-config", home, "--force", *options
    )
    for name, pattern, stand_in in [
        ("99-hamsift.conf", " hamsift-report", f" {REPORT_GROUP}"),
        ("99-hamsift.conf", "= hamsift", f"= {HAMSIFT_USER}"),
        ("spool.tmpfiles.conf", " hamsift-report", f" {REPORT_GROUP}"),
        ("spool.tmpfiles.conf", " hamsift", f" {HAMSIFT_USER}"),
        ("apply.sh", "/etc/tmpfiles.d", str(home)),
    ]:
        (files / name).write_text((files / name).read_text().replace(pattern, stand_in))
    undo = files / "undo.sh"
    undo.write_text(undo.read_text().replace("/etc/tmpfiles.d", str(home)))
    subprocess.run([files / "apply.sh"], check=True)
