import contextlib
from pathlib import Path

import pytest

from hamsift.core.ledger import verdicts
from hamsift.features import FEATURES
from hamsift.store import migrations
from hamsift.store.sqlite import Sqlite
from hamsift.system.errors import LedgerError, UserError


def add_step(monkeypatch, sql):
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, migrations.Step(sql)])


def test_a_new_step_is_applied_once_and_keeps_the_data(scratch, monkeypatch):
    before = scratch.train().digest()
    add_step(monkeypatch, "CREATE TABLE later (a {blob})")
    assert scratch.digest(scratch.open()) == scratch.digest(scratch.open()) == before
    assert scratch.learner.db.has_table("later")
    monkeypatch.undo()
    with pytest.raises(UserError, match="upgrade hamsift"):
        scratch.open()


def test_a_failed_step_leaves_nothing_behind(scratch, monkeypatch):
    add_step(monkeypatch, "CREATE TABLE half (a TEXT); no")
    with pytest.raises(LedgerError):
        scratch.open()
    assert not scratch.learner.db.has_table("half")


def test_storing_a_verdict_again_counts_it_once(scratch):
    row = verdicts.get(scratch.learner.db, scratch.deliver("ham", 1).id)
    verdicts.store(scratch.learner.db, [row], FEATURES)
    assert scratch.quality("1h").recent.total() == 1


def test_every_table_is_backed_up_and_documented():
    with contextlib.closing(Sqlite(None)) as db:
        migrations.migrate(db)
        tables = {name for (name,) in db.run("SELECT name FROM sqlite_master WHERE type = 'table'")}
    assert tables == {"head", "migrations", *migrations.TABLE_KEYS}
    page = (Path(__file__).parents[3] / "docs/internals/ledger.md").read_text()
    assert [table for table in tables if f"| `{table}` |" not in page] == []


def test_reading_creates_no_ledger(site):
    assert site.json("stats")["verdicts"] == 0
    assert not site.data.exists()
