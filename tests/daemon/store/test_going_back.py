"""A process follows a ledger that is put back to an older copy, or restored under it."""

import contextlib
import os
import signal
import subprocess

import pytest

from hamsift.core.learning.retraining import Retraining
from hamsift.quality.threshold import calibration_in, hold_out
from hamsift.senders.known import KnownSenders, Listing
from hamsift.senders.lists import add_listings
from hamsift.settings.schema import SITE
from hamsift.store import migrations
from hamsift.store.fact_kinds import FactKind
from hamsift.system.errors import LedgerError
from tests.peers.postgresql import FOLDERS
from tests.peers.programs import require
from tests.support.campaigns import Worker
from tests.support.mail import mail
from tests.support.variants import excerpts
from tests.support.waiting import wait_for

TABLES = ("head", *migrations.TABLE_KEYS)


@contextlib.contextmanager
def lost_in_a_failover(db):
    """What is written meanwhile never reached the copy that takes over."""
    copy = {table: db.run(f"SELECT * FROM {table}") for table in TABLES}
    yield
    with db.writing():
        for table, rows in copy.items():
            db.run(f"DELETE FROM {table}")
            db.insert(table, rows)


def run_tool(name, url, *arguments):
    command = [require(name, folders=FOLDERS), "--dbname", url, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def label_of(site, label, seed):
    return site.api("/v1/score", mail(label, seed))[1]["label"]


def test_numbers_that_are_given_out_again_mislead_no_follower(scratch):
    def teach(label, count):
        learner = scratch.restart().learner
        for seed in range(100, 100 + count):
            scratch.report(scratch.deliver(label, seed), label)
            add_listings(learner, [Listing(SITE, f"{label}{seed}@far.example", False)])
        hold_out(learner)

    follower = scratch.train().open()
    with lost_in_a_failover(follower.db):
        teach("ham", 2)
        follower.follow()
    teach("spam", 3)
    follower.snapshot(after_changes=0)

    held, right = follower.counts, scratch.open().counts
    assert held.digest() == right.digest() == scratch.digest()
    assert calibration_in(held.known) == calibration_in(right.known)
    assert set(held.known[KnownSenders].listed) == {
        f"spam{seed}@far.example" for seed in (100, 101, 102)
    }
    assert held.known[KnownSenders].has_any(FactKind.LISTING)


def test_a_follower_of_the_same_ledger_does_not_load_it_again(scratch):
    follower = scratch.train().open()
    model = follower.counts.model
    scratch.report(scratch.deliver("ham", 100), "spam")
    follower.follow()
    assert follower.counts.model is model
    assert follower.counts.digest() == scratch.digest()


def test_a_worker_finds_the_copies_whose_numbers_it_had_seen_before(scratch):
    first, second = Worker(scratch), Worker(scratch)
    lost, *_ = excerpts("russian", 1, changed_words=0)
    original, copy = excerpts("english", 2, changed_words=0)
    with lost_in_a_failover(scratch.learner.db):
        first.take([lost])
    second.take([original])
    first.take([copy])
    assert scratch.learner.db.value("SELECT count(*) FROM copies") == 2


def test_a_build_that_spans_a_failover_saves_no_lost_lesson(scratch):
    build = Retraining(scratch.train().open().db, scratch.settings(), asked=True)
    with lost_in_a_failover(scratch.learner.db):
        scratch.report(scratch.deliver("ham", 100), "ham")
        assert build.step()
    scratch.report(scratch.deliver("spam", 100), "spam")
    build.run()
    assert scratch.open().counts.lessons == {"ham": 30, "spam": 31}
    scratch.digest()


@pytest.mark.parametrize("loss", ["", "WHERE section = 'model'"])
def test_saved_counts_that_are_missing_are_not_taken_for_empty(scratch, loss):
    scratch.train().learner.snapshot(after_changes=0)
    scratch.learner.db.run(f"DELETE FROM snapshot {loss}")
    with pytest.raises(LedgerError, match="hamsift retrain"):
        scratch.open()
    assert scratch.open(impose_model=True).counts.lessons == {"ham": 30, "spam": 30}


def test_pg_restore_under_a_daemon(site, postgresql):
    url, dump = postgresql.new_database(), site.folder / "dump"
    site.set({"ledger.url": url}).train().run("retrain")
    site.run("token", "create", "ann", "--role", "client")
    run_tool("pg_dump", url, "--format=custom", "--file", dump)
    dumped = site.digest()
    site.run("token", "revoke", "ann")
    site.train(count=31).start()

    run_tool("pg_restore", url, "--clean", "--section=post-data", "--section=pre-data", dump)
    for table in TABLES:
        site.sql(f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS {table}_pkey")
    site.sql("ALTER TABLE migrations DROP CONSTRAINT migrations_pkey")
    run_tool("pg_restore", url, "--data-only", "--table=head", "--table=migrations", dump)
    wait_for(lambda: site.get("/readyz")[0] == 503)
    assert label_of(site, "spam", 100) == "spam"
    assert site.api("/v1/feedback?label=ham", mail("ham", 100), "message/rfc822")[0] == 503
    assert "being restored" in site.run("backup", site.folder / "half", status=75).stderr
    assert site.get("/readyz")[0] == 503

    run_tool("pg_restore", url, "--clean", "--if-exists", dump)
    wait_for(lambda: site.get("/readyz")[0] == 200)
    assert site.live_digest() == site.digest() == dumped
    wait_for(lambda: not site.sql("SELECT name FROM tokens"), "ann's token to be revoked again")


def test_a_daemon_that_slept_through_a_failover(site, postgresql):
    url, dump = postgresql.new_database(), site.folder / "dump"
    site.set({"ledger.url": url}).train()
    run_tool("pg_dump", url, "--format=custom", "--file", dump)
    site.train(["ham"], 32).run("block", "lost@far.example")
    site.start()
    os.kill(site.process.pid, signal.SIGSTOP)
    site.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    run_tool("pg_restore", url, "--clean", dump)
    site.train(["spam"], 35).run("block", "new@far.example", "newer@far.example")
    os.kill(site.process.pid, signal.SIGCONT)

    wait_for(lambda: site.metric("model_lessons", label="spam") == 35)
    assert site.metric("model_lessons", label="ham") == 30
    for sender, label in (("lost", "ham"), ("new", "spam")):
        raw = f"From: {sender}@far.example\r\n\r\n".encode() + mail("ham", 100).split(b"\n\r\n")[1]
        assert (site.api("/v1/score", raw)[1]["label"] == "spam") == (label == "spam")
    assert "running daemon holds" in site.run("check", "--counts").stdout


def test_check_counts_notices_a_daemon_that_differs(site):
    site.train().start()
    site.sql("UPDATE changes SET label = 'ham'")
    site.sql("UPDATE reports SET label = 'ham'")
    assert "running daemon's counts" in site.run("check", "--counts", status=1).stderr
