"""A private PostgreSQL."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psycopg

from tests.bench.meter import family
from tests.peers.programs import open_folder, require
from tests.support.waiting import free_port, wait_for

FOLDERS = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
PASSWORD = "s3cret-word"


class Server:
    def __init__(self, home):
        self.home = home
        self.data = home / "data"
        self.port = free_port()
        self.process = None
        self._numbers = itertools.count()
        # It refuses to run as root.
        self._how = {"cwd": home, "user": "postgres" if os.geteuid() == 0 else None}
        if self._how["user"]:
            shutil.chown(home, "postgres")
        (home / "password").write_text(PASSWORD)
        options = ["-N", "-E", "UTF8", "--no-locale", "-A", "password", "--pwfile", "password"]
        command = [require("initdb", folders=FOLDERS), "-U", "hamsift", *options, self.data]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._how)

    def url(self, database="postgres"):
        return f"postgresql://hamsift:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"site{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        options = ["-D", self.data, "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        with (self.home / "log").open("ab") as log:
            command = [require("postgres", folders=FOLDERS), *options]
            self.process = subprocess.Popen(command, stderr=log, **self._how)

        def answers():
            assert self.process.poll() is None, (self.home / "log").read_text()
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url()):
                return True

        wait_for(answers, "PostgreSQL", 120)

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

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()


def _is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"


@contextlib.contextmanager
def running_postgresql():
    with open_folder() as home:
        server = Server(home)
        server.start()
        try:
            yield server
        finally:
            server.stop()
