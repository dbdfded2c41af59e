"""A private Postfix, configured by `hamsift setup` or by the files in deploy/ as they are."""

import contextlib
import os
import shutil
import smtplib
import ssl
import subprocess
import time
from functools import partial

import trustme

from tests.peers.programs import DEPLOY, deployed, open_folder, require
from tests.support.ports import free_port, is_listening
from tests.support.setting_up import set_up
from tests.support.waiting import wait_for

MAIN = """
compatibility_level = 3.6
queue_directory = {home}/queue
data_directory = {home}/data
maillog_file = {home}/log
maillog_file_prefixes = {home}
myhostname = mx.site.test
mydestination =
alias_maps =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
relayhost = [127.0.0.1]:{relay_port}
smtp_dns_support_level = disabled
smtp_host_lookup = native
smtp_line_length_limit = 0
lmtp_dns_support_level = disabled
lmtp_host_lookup = native
smtpd_peername_lookup = no
local_header_rewrite_clients =
in_flow_delay = 0
smtpd_authorized_xclient_hosts = 127.0.0.1
smtpd_tls_chain_files = {home}/server.pem
"""
# A snippet may define one of these again. Postfix takes the last.
SERVICES = {
    "smtp": "unix - - n - - smtp",
    "lmtp": "unix - - n - - lmtp",
    "pickup": "unix n - n 60 1 pickup",
    "cleanup": "unix n - n - 0 cleanup",
    "qmgr": "unix n - n 300 1 qmgr",
    "rewrite": "unix - - n - - trivial-rewrite",
    "flush": "unix n - n 1000? 0 flush",
    "tlsmgr": "unix - - n 1000? 1 tlsmgr",
    "proxymap": "unix - - n - - proxymap",
    "anvil": "unix - - n - 1 anvil",
    "scache": "unix - - n - 1 scache",
    "showq": "unix n - n - - showq",
    "postlog": "unix-dgram n - n - 1 postlogd",
    **dict.fromkeys(["bounce", "defer", "trace"], "unix - - n - 0 bounce"),
    **dict.fromkeys(["error", "retry"], "unix - - n - - error"),
}


class Postfix:
    def __init__(self, home):
        self.home = home
        self.port = self.submission_port = free_port()
        self.smtps_port = free_port()
        self.tls = ssl.create_default_context()

    def send(self, raw, to="user@site.test", sender="sender@far.test", options=()):
        with self.session() as client:
            client.sendmail(sender, to, raw, options)

    def sendmail(self, raw, to, sender):
        command = [require("sendmail"), "-C", self.home / "etc", "-i", "-f", sender, *to]
        subprocess.run(command, input=raw.replace(b"\r\n", b"\n"), check=True)

    @contextlib.contextmanager
    def session(self, login="", port=None, address=""):
        port = port or (self.submission_port if login else self.port)
        connect = smtplib.SMTP
        if port == self.smtps_port:
            connect = partial(smtplib.SMTP_SSL, context=self.tls)
        with connect("127.0.0.1", port, "far.test", timeout=60) as client:
            client.ehlo()
            if client.has_extn("starttls"):
                client.starttls(context=self.tls)
                client.ehlo()
            # As a proxy that has checked the password would say it.
            told = {"LOGIN": login, "ADDR": address}
            if words := " ".join(f"{name}={value}" for name, value in told.items() if value):
                assert client.docmd("XCLIENT", words)[0] == 220
            client.ehlo()
            yield client

    def reconfigure(self, files):
        """Applies a script of `setup`. A restart leaves no process with the old settings."""
        self.control("stop")
        apply(files, self.home / "etc")
        assert self.control("start") == 0, self.log()
        wait_for(lambda: is_listening(self.port), "Postfix")

    def log(self):
        log = self.home / "log"
        return log.read_text() if log.exists() else ""

    def await_deferred(self, count):
        """The log says "deferred" while the message is still in the active queue."""
        queue = self.home / "queue/deferred"
        wait_for(lambda: len([*queue.glob("*/*")]) == count, f"{count} deferred messages")

    def requeue(self):
        subprocess.run([require("postsuper"), "-c", self.home / "etc", "-r", "ALL"], check=True)
        self.flush()

    def flush(self):
        """It passes over what is still in the active queue, so call `await_deferred` first."""
        assert self.control("flush") == 0, self.log()

    def control(self, command):
        return subprocess.run([require("postfix"), "-c", self.home / "etc", command]).returncode


def _settle(etc):
    """Postfix waits for a file that was changed a moment ago."""
    for path in etc.rglob("*.cf"):
        os.utime(path, (time.time() - 60,) * 2)


def apply(files, etc):
    """Runs apply.sh, sparing each postconf the wait for the one before."""
    settling = f'postconf() {{ command postconf "$@"; touch -d "1 minute ago" {etc}/*.cf; }}'
    subprocess.run(["sh", "-c", f'{settling}; . "$0"', files / "apply.sh"], check=True)


@contextlib.contextmanager
def running_postfix(relay_port, snippets=(), replacements=None, main="", master="", setup=None):
    """Mail that it does not deliver otherwise leaves to `relay_port`.

    `setup` is hamsift's settings, and then any options for `hamsift setup postfix`.
    """
    replacements = replacements or {}
    require("postfix", root=True)
    with open_folder() as home:
        postfix = Postfix(home)
        replacements = replacements | {"\nsmtp ": f"\n127.0.0.1:{postfix.port} "}
        if {"feedback-routing", "outgoing"} & {*snippets}:
            postfix.submission_port = free_port()
            ports = {"submission": postfix.submission_port, "smtps": postfix.smtps_port}
            replacements = replacements | {
                f"\n{name} ": f"\n127.0.0.1:{n} " for name, n in ports.items()
            }
        authority = trustme.CA()
        authority.configure_trust(postfix.tls)
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(home / "server.pem")
        for name in ("etc", "queue", "data"):
            (home / name).mkdir()
        shutil.chown(home / "data", "postfix")
        services = {f"127.0.0.1:{postfix.port}": "inet n - n - - smtpd", **SERVICES}
        files = {
            "main.cf": [MAIN.format(home=home, relay_port=relay_port)],
            "master.cf": [f"{name} {rest}" for name, rest in services.items()],
        }
        for name, extra in (("main.cf", main), ("master.cf", master)):
            paths = [f"postfix/{snippet}.{name}" for snippet in snippets]
            parts = [deployed(path, replacements) for path in paths if (DEPLOY / path).exists()]
            (home / "etc" / name).write_text("\n".join([*files[name], *parts, extra, ""]))
        _settle(home / "etc")
        if setup:
            settings, *options = setup
            options += ["--server-config", home / "etc"]
            apply(set_up(home / "files", settings, "postfix", *options), home / "etc")
        assert postfix.control("start") == 0, postfix.log()
        try:
            wait_for(lambda: is_listening(postfix.port), "Postfix")
            yield postfix
        finally:
            print(postfix.log())
            postfix.control("abort")
