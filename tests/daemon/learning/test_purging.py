import os
import pty
import subprocess

import pytest

from hamsift.content.reading import read
from hamsift.domain.message import Text
from hamsift.ledger import migrations, postgresql, sqlite
from hamsift.queries.verdicts import names_matching
from hamsift.system.errors import LedgerError
from hamsift_filters import read_mail
from tests.support.mail import mail
from tests.support.people import letter, receive
from tests.support.site import HAMSIFT


def test_only_whole_addresses_and_names_match(scratch):
    def comment(author):
        text = Text("hello", {"author": author})
        return scratch.deliver_excerpt(read(text, scratch.learner.settings)).id

    def matching(address):
        return names_matching(scratch.view(), (), address)

    zedd, _ = comment("Zedd"), comment("Zedd Miller")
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


def test_it_says_when_a_reader_keeps_the_text_and_finishes_later(scratch, tmp_path, monkeypatch):
    def on_disk():
        return any(b"xyzzyplugh" in path.read_bytes() for path in tmp_path.glob("ledger*"))

    for module in (sqlite, postgresql):
        monkeypatch.setattr(module, "LOCK_WAIT_SECONDS", 0.2)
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
