import contextlib
import os
import pty
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hamsift.core.content.reading import read
from hamsift.core.ids import DAY
from hamsift.core.learning.erasure import by_content_or_address
from hamsift.core.learning.purging import taught_from_mailbox
from hamsift.core.message import Text
from hamsift.core.report import Reference, Report, Source
from hamsift.store import migrations, postgresql, sqlite
from hamsift.system.errors import LedgerError
from hamsift_filters import read_mail, read_text
from tests.support.mail import mail
from tests.support.people import letter, receive
from tests.support.site import HAMSIFT
from tests.support.waiting import wait_for

on_sqlite = pytest.mark.parametrize("scratch", ["sqlite"], indirect=True)
# Seeds of mail, each with a recipient whom its headers do not name.
BCC = ((1, "Ann+news@site.test"), (2, "bob@site.test"))


def test_only_whole_addresses_and_names_match(scratch):
    def comment(author):
        text = Text("hello", {"author": author})
        return scratch.deliver_excerpt(read(text, scratch.learner.settings)).id

    def matching(address):
        return set(by_content_or_address(scratch.view(), (), address))

    comment("Zedd")
    zedd = receive(scratch, letter("Zedd")).id
    own = {receive(scratch, letter(each)).id for each in ("Al <al@c.test>", "AL+x@c.test")}
    for other in ("o'al@c.test", "al@c.test.example", "Zedd <z@c.test>"):
        receive(scratch, letter(other))
    assert (matching("zedd"), matching("al@c.test"), matching("c.test")) == ({zedd}, own, set())


def test_a_purged_reporter_leaves_no_name_and_others_mail_stays_taught(scratch):
    db = scratch.train().learner.db
    for seed, name in enumerate(("Gone@site.test", "gone+x@site.test", "stays@site.test"), 100):
        scratch.report(scratch.deliver("ham", seed), "spam", name)
    taught = scratch.digest()
    assert scratch.learner.purge([], "gone@site.test").reporters == 2
    everything = repr([db.run(f"SELECT * FROM {table}") for table in migrations.TABLE_KEYS])
    assert "gone@" not in everything
    assert "gone+" not in everything
    assert db.run("SELECT name FROM reporters") == [("stays@site.test",)]
    assert scratch.digest() == taught


@pytest.mark.parametrize("scratch", ["postgresql"], indirect=True)
def test_no_table_keeps_its_purged_rows_unvacuumed(scratch):
    scratch.learner.purge([scratch.deliver("ham", 1).id])
    left = scratch.learner.db.run("SELECT relname FROM pg_stat_user_tables WHERE vacuum_count = 0")
    assert sorted(left) == [("head",), ("migrations",)]


def test_it_says_when_a_reader_keeps_the_text_and_finishes_later(scratch, tmp_path, monkeypatch):
    def on_disk():
        return any(b"xyzzyplugh" in path.read_bytes() for path in tmp_path.glob("ledger*"))

    monkeypatch.setattr(sqlite, "EMPTYING_SECONDS", 0.2)
    monkeypatch.setattr(postgresql, "LOCK_WAIT_SECONDS", 0.2)
    verdict = scratch.deliver_excerpt(read_mail(mail("ham", 1, body="xyzzyplugh")))
    purger, backup = scratch.open(), scratch.open().db
    with backup.reading():
        backup.run("SELECT 1 FROM verdicts")
        with pytest.raises(LedgerError, match=r"still on disk.*still reading"):
            purger.purge([verdict.id])
    assert purger.db.value("SELECT scrub_due FROM head")
    purger.purge([])
    assert not on_disk()
    assert not purger.db.value("SELECT scrub_due FROM head")


def test_a_dry_run_and_a_refusal_erase_nothing(site):
    def on_a_terminal(typed, *flags):
        keyboard, terminal = pty.openpty()
        with os.fdopen(keyboard, "wb", 0) as keys, os.fdopen(terminal) as stdin:
            keys.write(typed)
            how = {"env": site.environment(), "capture_output": True, "text": True, "timeout": 60}
            return subprocess.run([HAMSIFT, *everyone, *flags], stdin=stdin, **how)

    everyone = ("purge", "--address", "user@site.test")
    *ids, summary = site.train(count=6).run(*everyone, "--dry-run").stdout.splitlines()
    assert (len(ids), summary) == (12, "Would purge 12 of the stored messages.")
    refused = on_a_terminal(b"\n")
    assert (refused.returncode, "Erase 12 messages" in refused.stderr) == (1, True)
    assert "Purged 12 " in on_a_terminal(b"y\n").stdout
    for purge in (lambda: on_a_terminal(b"n\n", "--yes"), lambda: site.run(*everyone, stdin="")):
        site.train(count=6)
        assert "Purged 12 " in purge().stdout


def ledger_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.glob("ledger*"))


def rewrites(folder):
    """SQLite raises this number each time that it rewrites the file."""
    with contextlib.closing(sqlite3.connect(folder / "ledger.sqlite3")) as db:
        return db.execute("PRAGMA schema_version").fetchone()[0]


def test_under_traffic_it_erases_the_bytes_and_rewrites_nothing(site, sink):
    def traffic():
        while not done.is_set():
            assert site.send(mail("ham", 200))[0] == 250

    site.train().start()
    for seed in range(3):
        site.send(mail("ham", 100 + seed, body=f"xyzzy{seed}plugh"))
    wait_for(lambda: len(site.sql("SELECT id FROM verdicts")) == 3, "the verdicts")
    ids = [name for (name,) in site.sql("SELECT id FROM verdicts ORDER BY at")]
    site.run("report", "--spam", ids[0])
    before, done = rewrites(site.data), threading.Event()
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(traffic)
        try:
            for seed, name in enumerate(ids):
                site.run("purge", name)
                assert f"xyzzy{seed}plugh".encode() not in ledger_bytes(site.data)
        finally:
            done.set()
    sending.result()
    assert rewrites(site.data) == before
    wait_for(lambda: site.live_digest() == site.digest(), "the daemon to follow")


@on_sqlite
def test_a_copy_that_sqlite_left_when_it_moved_a_row_goes_too(scratch, tmp_path):
    """SQLite seldom leaves one, so this puts one in the unused middle of the row's page."""
    name = scratch.deliver_excerpt(read_text("xyzzyplugh")).id
    scratch.deliver("ham", 1)
    scratch.close()
    file = tmp_path / "ledger.sqlite3"
    content = bytearray(file.read_bytes())
    end = content.rindex(b"xyzzyplugh") + 10
    row = content[content.rindex(name.encode(), 0, end) : end]
    middle = end - end % 16384 + 4000
    assert not any(content[middle : middle + len(row)])
    content[middle : middle + len(row)] = row
    file.write_bytes(content)
    scratch.learner.purge([name])
    assert b"xyzzyplugh" not in ledger_bytes(tmp_path)


@on_sqlite
def test_a_file_of_an_earlier_release_is_rewritten_once(scratch, tmp_path):
    first, second = (scratch.deliver("ham", seed).id for seed in (1, 2))
    with contextlib.closing(sqlite3.connect(tmp_path / "ledger.sqlite3")) as db:
        db.executescript(
            "PRAGMA user_version=0; PRAGMA secure_delete=OFF; "
            f"INSERT INTO calibration VALUES ('old', '{'xyzzyplugh' * 50_000}'); "
            "DELETE FROM calibration WHERE name = 'old'"
        )
    before = rewrites(tmp_path)
    for name in (first, second):
        scratch.learner.purge([name])
        assert b"xyzzyplugh" not in ledger_bytes(tmp_path)
        assert rewrites(tmp_path) == before + 1


def test_the_run_that_finishes_a_purge_succeeds(site):
    site.train(count=1).sql("UPDATE head SET scrub_due = 1")
    assert "earlier purge is now finished" in site.run("purge", "0" * 32).stdout
    site.run("purge", "0" * 32, status=1)


def test_a_lesson_stays_its_recipients_after_the_envelope_has_expired(scratch):
    hidden, other = (receive(scratch, letter("x@far.test", seed=n), to) for n, to in BCC)
    for verdict in (hidden, other):
        scratch.report(verdict, "spam", "ann@site.test")
    moved = Reference(excerpt=read_mail(mail("spam", 7)))
    (receipt,) = scratch.learner.learn([Report("spam", Source.SPOOL, moved, "ann@site.test")])
    scratch.now += 40 * DAY
    scratch.upkeep()
    assert not scratch.learner.db.run("SELECT 1 FROM verdicts")
    assert taught_from_mailbox(scratch.learner.db, "ann@site.test") == {hidden.id, receipt.id}


def test_all_of_a_users_mail_goes_and_the_effect_is_told_first(site):
    def fill(folder, seeds, header=b""):
        for name in ("cur", "new", "tmp"):
            (folder / name).mkdir(parents=True)
        for seed in seeds:
            raw = header + mail("spam" if "Junk" in folder.name else "ham", seed)
            (folder / "cur" / f"1700000000.{seed}:2,S").write_bytes(raw)
        return folder

    root = site.folder / "vmail" / "site.test"
    fill(root / "ann" / "Maildir", range(3))
    fill(root / "bob" / "Maildir", [3])
    fill(root / "bob" / "Maildir" / ".Junk", range(2))
    site.set({"model.min_lessons": 2}).run("train", "--mailboxes", root)
    site.run("train", "--spam", fill(root / "ann" / "Maildir" / ".Junk", [4]))
    site.run("train", "--ham", fill(site.folder / "saved", [5], b"Delivered-To: ann@site.test\n"))
    site.run("train", "--spam", fill(site.folder / "home" / "ann" / "Maildir" / ".Junk", [6]))
    site.start()
    for seed, to in BCC:
        site.send(mail("ham", 100 + seed), to)
    site.stop()

    def delivered():
        return [path.read_bytes() for path in site.data.glob("Maildir/**/*.hamsift")]

    purge = ("purge", "--address", "ann@site.test")
    for flags, verb, left in ((["--dry-run"], "Would purge", 2), ([], "Purged", 1)):
        said = site.run(*purge, *flags, stdin="")
        assert f"{verb} 6 of the stored messages.\n{verb} 1 of the delivered" in said.stdout
        assert "not ready: it says unsure until it has 1 more ham" in said.stderr
        assert "1 more came from the mailbox ann;" in said.stderr
        assert len(delivered()) == left
    assert b"bob@site.test" in delivered()[0]
    assert site.sql("SELECT count(*) FROM messages") == [(4,)]
    site.digest()
