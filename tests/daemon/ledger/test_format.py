import pytest

from hamsift.errors import UserError
from hamsift.ledger import LedgerError, migrations, verdicts


def test_a_new_step_is_applied_once_and_keeps_the_data(scratch, monkeypatch):
    before = scratch.train().digest()
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, "CREATE TABLE later (a {blob})"])
    assert scratch.digest(scratch.open()) == scratch.digest(scratch.open()) == before
    assert scratch.core.db.has_table("later")
    monkeypatch.undo()
    with pytest.raises(UserError, match="upgrade hamsift"):
        scratch.open()


def test_a_failed_step_leaves_nothing_behind(scratch, monkeypatch):
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, "CREATE TABLE half (a TEXT); no"])
    with pytest.raises(LedgerError):
        scratch.open()
    assert not scratch.core.db.has_table("half")


def test_storing_a_verdict_again_counts_it_once(scratch):
    row = verdicts.get(scratch.core.db, scratch.deliver("ham", 1).id)
    scratch.core.store([row])
    assert scratch.quality("1h").recent.total() == 1
