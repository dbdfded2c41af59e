"""The ledger behind PgBouncer in transaction mode, where all clients share one server session."""

import contextlib
import os
import subprocess

import pytest

from tests.peers.postgresql import PASSWORD
from tests.peers.programs import open_folder, require
from tests.support.ports import free_port, is_listening
from tests.support.scratch import Scratch
from tests.support.waiting import wait_for


@pytest.fixture
def pooled(postgresql, tmp_path):
    program, port = require("pgbouncer"), free_port()
    with open_folder() as home:
        (home / "users").write_text(f'"hamsift" "{PASSWORD}"\n')
        (home / "pool.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgresql.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = plain\nauth_file = {home}/users\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )
        user = "postgres" if os.geteuid() == 0 else None
        with subprocess.Popen([program, "-q", "pool.ini"], cwd=home, user=user) as process:
            try:
                wait_for(lambda: is_listening(port), "PgBouncer")
                url = postgresql.new_database().replace(f":{postgresql.port}/", f":{port}/")
                yield {"DATA_DIR": str(tmp_path), "LEDGER__URL": url}
            finally:
                process.kill()


def test_two_nodes_learn_expire_and_purge(pooled):
    with contextlib.closing(Scratch(pooled)) as scratch:
        other = scratch.train().open()
        for seed in range(100, 108):
            for learner in (scratch.learner, other):
                verdict = scratch.deliver("ham", seed)
                assert scratch.report(verdict, "spam", learner=learner).outcome == "learned"
        scratch.upkeep()
        assert other.purge([verdict.id]).messages == 1
        assert scratch.digest() == scratch.digest(other)
        with other.db.writing():
            assert other.db.value("SHOW lock_timeout") == "5s"
        assert other.db.value("SHOW lock_timeout") == "0"
