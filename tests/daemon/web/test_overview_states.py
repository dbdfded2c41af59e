"""What the overview says first, in each state that a site can be in."""

import pytest

from hamsift.core.ids import minute
from hamsift.quality import tallies
from hamsift_filters.quality import Cell
from tests.support.scratch import on_sqlite

pytestmark = on_sqlite

HAM, CAUGHT, RESCUED = Cell("ham", -1), Cell("spam", 1), Cell("spam", 1, "ham", True)


@pytest.fixture
def overview(scratch, start_node):
    async def words(cells, **settings):
        db = scratch.configure(thresholds__spam=None).learner.db
        with db.writing():
            tallies.add(db, {(minute(scratch.now), cell, None): n for cell, n in cells.items()})
        visitor = await (await start_node(**settings)).visitor()
        return visitor.words(await visitor.get("/"))

    return words


async def test_an_unready_site_gets_no_grades(scratch, overview):
    scratch.train(labels=("ham",))
    words = await overview({Cell("unsure"): 5000})
    assert "It needs 10 more spam to learn from" in words
    assert "within budget" not in words


async def test_a_few_messages_are_not_graded_in_the_headline(scratch, overview):
    scratch.train()
    words = await overview({HAM: 5, CAUGHT: 2})
    assert "7 messages cannot show how it is doing" in words
    assert "Nobody has reported or reviewed any" in words
    assert "too early to tell" in words


async def test_finding_no_lost_ham_is_not_shown_as_losing_none(scratch, overview):
    scratch.train()
    assert "Ham lost 0 to " in await overview({HAM: 400, CAUGHT: 200})


async def test_lost_ham_is_the_next_step(scratch, overview):
    scratch.train()
    words = await overview({HAM: 1000, CAUGHT: 500, RESCUED: 20})
    assert "Next step: In the last 7 days, lost ham was over the budget" in words
    assert "over budget The budget is 0.3 %" in words
    assert "perhaps" not in words


async def test_shadow_mode_claims_no_action(scratch, overview):
    scratch.train()
    words = await overview({HAM: 1000, CAUGHT: 500}, shadow="true")
    assert "the filter would have caught" in words
    assert "too few answers to say which filter is better" in words


async def test_a_failing_ledger_comes_before_any_other_step(visitor, monkeypatch):
    monkeypatch.setattr(type(visitor.service), "ledger_healthy", False)
    words = visitor.words(await visitor.get("/"))
    assert "Next step: The ledger is failing" in words
    assert words.count("Next step") == 1
