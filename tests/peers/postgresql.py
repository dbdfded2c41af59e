"""A private PostgreSQL."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psycopg
import pytest

from tests.bench.meter import family
from tests.peers.programs import open_folder, require
from tests.support.ports import free_port
from tests.support.waiting import wait_for

FOLDERS = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
PASSWORD = "s3cret-word"


class Server:
    def __init__(self, home):
        self.home = home
        self.disk = home / "disk"
        self.data = self.disk / "data"
        self.port = free_port()
        self.process = None
        self._numbers = itertools.count()
        # It refuses to run as root.
        self._how = {"cwd": home, "user": "postgres" if os.geteuid() == 0 else None}
        if self._how["user"]:
            shutil.chown(self.disk, "postgres")
        (home / "password").write_text(PASSWORD)
        options = ["-N", "-E", "UTF8", "--no-locale", "-A", "password", "--pwfile", "password"]
        command = [require("initdb", folders=FOLDERS), "-U", "hamsift", *options, self.data]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._how)

    def url(self, database="postgres"):
        return f"postgresql://hamsift:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, encoding="UTF8"):
        name = f"site{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
        return self.url(name)

    def start(self):
        options = ["-D", self.data, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        # Tests kill its processes and never the machine, so what it has written is not lost.
        options += ["-c", "fsync=off"]
        with (self.home / "log").open("ab") as log:
            command = [require("postgres", folders=FOLDERS), *options]
            self.process = subprocess.Popen(command, stderr=log, **self._how)

        wait_for(lambda: self.answers() or self.process.poll() is not None, "PostgreSQL", 120)
        assert self.answers(), self.log()

    def answers(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True

    def log(self):
        return (self.home / "log").read_text()

    def kill(self):
        """As a crash would. Each backend has a process group of its own."""
        if self.process.poll() is not None:
            return
        self.process.send_signal(signal.SIGSTOP)
        pids = family(self.process.pid)
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        self.process.wait()
        wait_for(lambda: not any(map(_is_running, pids)), "PostgreSQL to die")

    @contextlib.contextmanager
    def frozen(self):
        """Its sockets stay open, and nothing answers on them."""
        self.process.send_signal(signal.SIGSTOP)
        pids = family(self.process.pid)
        try:
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()


def _signal(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def _is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"


@contextlib.contextmanager
def running_postgresql(own_disk=False):
    """Its own disk is a small one, which a test may fill."""
    require("initdb", root=own_disk, folders=FOLDERS)
    with open_folder() as home, contextlib.ExitStack() as cleanup:
        (home / "disk").mkdir()
        if own_disk:
            if subprocess.call(["mount", "-t", "tmpfs", "-o", "size=600m", "tmpfs", home / "disk"]):
                pytest.skip("a small disk cannot be mounted here")
            cleanup.callback(subprocess.call, ["umount", "--lazy", home / "disk"])
        server = Server(home)
        server.start()
        cleanup.callback(server.stop)
        yield server
