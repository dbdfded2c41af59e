"""A row that cannot be written or read fails alone."""

from functools import partial

import pytest

from hamsift.core.ids import new_id
from hamsift.core.learning import lessons
from hamsift.core.ledger import verdicts
from hamsift.core.report import Reason, Reference, Report, Selection, Source
from hamsift.features import FEATURES
from hamsift.quality import reviews as queue
from hamsift.quality.desk import Desk, Reviewer
from hamsift.search import explanation
from hamsift.service import Service
from hamsift.store.bad_rows import store_apart
from hamsift.system.errors import LedgerError
from tests.support.mail import mail


def test_a_batch_is_stored_without_its_bad_rows(scratch):
    db, aside = scratch.learner.db, []
    good = verdicts.get(db, scratch.deliver("ham", 1).id)
    rows = [good._replace(id=new_id(scratch.now)) for _ in range(20)]
    rows[3], rows[17] = rows[3]._replace(inlet=None), rows[17]._replace(inlet="\ud83d")
    store_apart(
        partial(verdicts.store, db, features=FEATURES), rows, lambda row, _: aside.append(row)
    )
    assert aside == [rows[3], rows[17]]
    assert verdicts.count(db) == scratch.quality("1h").recent.total() == 19


@pytest.mark.parametrize("error", [LedgerError, ZeroDivisionError])
def test_no_row_is_blamed_when_nothing_can_be_stored(error):
    def store(_):
        raise error

    with pytest.raises(error):
        store_apart(store, [1, 2], lambda *_: pytest.fail("a row was set aside"))


async def test_a_report_that_cannot_be_stored_is_refused_alone(scratch):
    about = [Reference(scratch.deliver("ham", seed).id) for seed in range(2)]
    reports = [
        Report("spam", Source.QUEUE, about[0], delivery=2**70),
        Report("spam", Source.QUEUE, about[1]),
    ]
    service = Service(scratch.learner.settings, does_upkeep=False)
    async with service.running():
        receipts = await service.learn(reports)
        assert [receipt.reason for receipt in receipts] == [Reason.UNSTORABLE, Reason.NEW]
        assert service.ledger_healthy


def test_a_damaged_excerpt_is_named_and_the_rest_works(scratch, capfd):
    db, untaught = scratch.train().learner.db, scratch.digest()
    bad = scratch.deliver("ham", 100)
    scratch.report(bad, "spam")
    queue.add(db, bad.id, scratch.now, check=True)
    db.run("UPDATE messages SET excerpt = substr(excerpt, 1, 20) WHERE name = ?", bad.id)
    db.run("UPDATE verdicts SET excerpt = substr(excerpt, 1, 20), envelope = ?", b"\x85")

    view = scratch.restart().view()
    assert bad.id in capfd.readouterr().err
    assert view.counts.lessons == {"spam": 30, "ham": 30}
    assert len(lessons.standing(view, Selection(), None)) == 61
    assert explanation.explain_named(view, bad.id).as_json()["id"] == bad.id
    assert Desk(scratch.learner, Reviewer("ana")).question() is None
    assert scratch.report(bad, "ham").reason is Reason.DAMAGED
    scratch.learner.impose_model(even_if_current=True)
    scratch.upkeep()
    assert scratch.learner.purge([bad.id]).messages == 1
    assert scratch.digest() == untaught


def test_commands_and_the_daemon_work_around_a_damaged_lesson(site):
    site.train(count=31).sql("UPDATE messages SET excerpt = substr(excerpt, 1, 20) WHERE id = 1")
    ((name,),) = site.sql("SELECT name FROM messages WHERE id = 1")
    for command in (["lessons"], ["explain", name], ["retrain"], ["check", "--counts"]):
        assert name in site.run(*command).stderr
    assert site.start().api("/v1/score", mail("spam", 100))[1]["label"] == "spam"


def test_a_latin1_database_is_refused(site, postgresql):
    site.set({"ledger.url": postgresql.new_database("LATIN1")})
    for command in ("check", "serve"):
        assert "LATIN1" in site.run(command, status=78).stderr
