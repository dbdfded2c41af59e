"""A private Dovecot, configured by the very files in deploy/ with only paths and users changed."""

import contextlib
import shutil
import subprocess

import trustme
from imapclient import IMAPClient

from tests.peers.postfix import deployed
from tests.peers.programs import open_folder, require
from tests.support.waiting import free_port, is_listening, wait_for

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
!include {home}/hamsift.conf
"""


class Dovecot:
    def __init__(self, home):
        self.home = home
        self.port, self.tls_port = free_port(), free_port()
        self.config = home / "dovecot.conf"
        self.spool = home / "spool" / "reports"
        self.authority = home / "authority.pem"
        self.replacements = {
            "/etc/dovecot/hamsift": home / "hamsift",
            "/var/spool/hamsift": home / "spool",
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

    def log(self):
        log = self.home / "log"
        return log.read_text() if log.exists() else ""


@contextlib.contextmanager
def running_dovecot():
    program = require("dovecot", root=True)
    with open_folder() as home:
        dovecot = Dovecot(home)
        _write_site(dovecot)
        _install(dovecot)
        process = subprocess.Popen([program, "-F", "-c", dovecot.config])
        try:
            wait_for(lambda: process.poll() is not None or "starting up" in dovecot.log())
            assert is_listening(dovecot.port), dovecot.log()
            yield dovecot
        finally:
            print(dovecot.log())
            process.terminate()
            process.wait(60)


def _write_site(dovecot):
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
    authority = trustme.CA()
    authority.cert_pem.write_to_path(dovecot.authority)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        home / "server.pem"
    )
    dovecot.config.write_text(
        CONFIG.format(home=home, port=dovecot.port, tls_port=dovecot.tls_port)
    )


def _install(dovecot):
    """The steps in docs/dovecot.md."""
    home, paths = dovecot.home, dovecot.replacements
    accounts = {
        " hamsift-report": f" {REPORT_GROUP}",
        "= hamsift": f"= {HAMSIFT_USER}",
        " hamsift": f" {HAMSIFT_USER}",
    }
    (home / "hamsift" / "bin").mkdir(parents=True)
    (home / "hamsift.conf").write_text(deployed("dovecot/99-hamsift.conf", paths | accounts))
    (home / "tmpfiles.conf").write_text(deployed("dovecot/spool.tmpfiles.conf", paths | accounts))
    subprocess.run([require("systemd-tmpfiles"), "--create", home / "tmpfiles.conf"], check=True)
    script = home / "hamsift" / "bin" / "hamsift-report"
    script.write_text(deployed("dovecot/hamsift-report", paths))
    script.chmod(0o755)
    for name in ("report.sieve", "file-spam.sieve"):
        (home / "hamsift" / name).write_text(deployed(f"dovecot/{name}", paths))
    subprocess.run([require("sievec"), "-c", dovecot.config, home / "hamsift"], check=True)
