"""A private Exim. Its package conflicts with Postfix's, so .ci/run unpacks it into .peers."""

import contextlib
import os
import shutil
import signal
import smtplib
import subprocess

from tests.peers.programs import DEPLOY, open_folder, require
from tests.support.ports import free_port, is_listening
from tests.support.setting_up import set_up
from tests.support.waiting import wait_for

UNPACKED = DEPLOY.parent / ".peers/usr/sbin"

CONFIG = """
exim_path = {home}/exim
spool_directory = {home}/spool
log_file_path = {home}/spool/%slog
primary_hostname = mx.site.test
local_interfaces = 127.0.0.1
daemon_smtp_ports = {port}
keep_environment =
tls_advertise_hosts =
acl_smtp_rcpt = accept
acl_smtp_data = data
{main}
begin acl
data:
{acl}
  accept
begin authenticators
plain:
  driver = plaintext
  public_name = PLAIN
  server_advertise_condition = yes
  server_condition = yes
begin routers
onward:
  driver = manualroute
  route_list = * 127.0.0.1::{relay_port}
  self = send
  transport = relay
begin transports
relay:
  driver = smtp
  hosts_try_fastopen =
"""


class Exim:
    def __init__(self, port, home):
        self.port, self._home = port, home

    def log(self):
        return "".join(log.read_text() for log in self._home.glob("spool/*log") if log.is_file())

    def send(self, raw, to="user@site.test", login=""):
        with smtplib.SMTP("127.0.0.1", self.port, "far.test", timeout=60) as client:
            if login:
                client.login(login, "any password")
            client.sendmail("sender@far.test", to, raw)


@contextlib.contextmanager
def running_exim(relay_port, settings, spamd_address=""):
    """`spamd_address` takes the place of the one that `setup` writes."""
    program = require("exim4", root=True, folders=[UNPACKED])
    with open_folder() as home:
        exim = Exim(free_port(), home)
        # It runs itself again as its own user, who may not be able to enter the checkout.
        shutil.copyfile(program, home / "exim")
        (home / "exim").chmod(0o755)
        (home / "spool").mkdir()
        shutil.chown(home / "spool", "Debian-exim")
        files = set_up(home / "files", settings, "exim")
        main, acl = ((files / f"{name}.conf").read_text() for name in ("main", "data-acl"))
        main = f"spamd_address = {spamd_address}" if spamd_address else main
        config = CONFIG.format(home=home, port=exim.port, relay_port=relay_port, main=main, acl=acl)
        (home / "exim.conf").write_text(config)
        command = [home / "exim", "-C", home / "exim.conf", "-bdf"]
        with subprocess.Popen(command, start_new_session=True) as daemon:
            try:
                wait_for(lambda: is_listening(exim.port), "Exim")
                yield exim
            finally:
                os.killpg(daemon.pid, signal.SIGKILL)
                print(exim.log())
