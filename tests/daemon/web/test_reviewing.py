"""The review queue, on the page and by the API."""

import asyncio
import json
import random
import re
from itertools import pairwise

import jsonschema
import pytest

from hamsift.core.ledger import reports
from hamsift.core.report import Rank
from hamsift.quality import reviews
from hamsift.quality.audit import Sampler
from hamsift.quality.desk import Desk, Reviewer, ReviewOutcome
from hamsift.web import review
from hamsift_filters import read_mail
from tests.support.mail import mail
from tests.support.scratch import on_sqlite


def queue_of(scratch, count):
    """The usual budget would draw only some of the messages, by chance and by the time of day."""
    scratch.sampler = Sampler(10**6, random.Random(0))
    for seed in range(100, 100 + count):
        scratch.deliver("spam", seed)
    return reviews.pending(scratch.learner.db, count)


def on_screen(page):
    found = re.search(r'class="row answers".*?name="id" value="(\w+)"', page, re.S)
    return found and found[1]


def standing(scratch):
    rows = reports.select(scratch.learner.db, "WHERE source = 'review' ORDER BY id")
    return [(row.reporter, row.label) for row in rows if row.stands]


async def take(visitor, **query):
    return (await visitor.api("POST", "/v1/reviews/next", **query))["review"]


def answer(visitor, verdict_id, label, status=200, **query):
    path = f"/v1/reviews/{verdict_id}/answer"
    return visitor.api("POST", path, status, {"label": label}, **query)


@on_sqlite
async def test_a_reviewer_sees_the_same_whatever_the_filter_and_users_said(node, scratch):
    rita, excerpt = await node.holder("rita", "reviewer"), read_mail(mail("spam", 100))

    async def all_that_is_seen(verdict):
        seen = [await rita.api("POST", "/v1/reviews/next"), await answer(rita, verdict.id, "spam")]
        await rita.api("DELETE", f"/v1/reviews/{verdict.id}/answer")
        seen.append(await rita.post("/review", id=verdict.id, label="spam"))
        seen.append(await rita.press(seen[-1], "Undo"))
        assert on_screen(seen[-1]) == verdict.id
        scratch.learner.purge([verdict.id])
        return re.sub(r'(shown|version)" value="\d+', "", repr(seen).replace(verdict.id, "ID"))

    first = scratch.deliver_excerpt(excerpt)
    undecided = await all_that_is_seen(first)
    second = scratch.train().deliver_excerpt(excerpt)
    scratch.report(second, "ham", "ana")
    assert (first.label, second.label) == ("unsure", "spam")
    assert await all_that_is_seen(second) == undecided


@on_sqlite
async def test_an_answer_teaches_and_tells_an_administrator_the_verdict(visitor, scratch):
    verdict = scratch.train().deliver("spam", 100)
    scratch.report(verdict, "ham", "ana")
    before = scratch.digest()
    assert "filter had said" not in await visitor.get("/review")
    words = visitor.words(await visitor.post("/review", id=verdict.id, label="phishing"))
    assert "You said phishing and the filter had said spam" in words
    assert "ana reported ham" in words
    (lesson,) = reports.select(scratch.learner.db, "WHERE reporter = '(review)'")
    assert (lesson.label, lesson.rank, lesson.in_force) == ("phishing", Rank.REVIEWER, 1)
    assert scratch.quality("30d").audited.sample_size == 1
    assert on_screen(await visitor.press(await visitor.get("/review"), "Undo")) == verdict.id
    assert (scratch.quality("30d").audited.sample_size, scratch.digest()) == (0, before)


async def test_no_two_reviewers_get_one_message(node, start_node, scratch):
    queue, other = queue_of(scratch, 6), await start_node()
    tool = await node.holder("tool", "reviewer", signed_in=False)
    tool_elsewhere = await other.visitor(tool.token, signed_in=False)
    browsers = [await node.visitor(), await other.visitor(), await other.visitor(tool.token)]

    async def by_page(browser):
        return on_screen(await browser.get("/review"))

    async def by_api(visitor, name):
        return (await take(visitor, reviewer=name))["id"]

    def everyone():
        seats = [(tool, "al"), (tool_elsewhere, "bo"), (tool_elsewhere, "")]
        return asyncio.gather(*map(by_page, browsers), *(by_api(*seat) for seat in seats))

    given = await everyone()
    assert sorted(given) == sorted(queue)
    assert await everyone() == given
    assert await by_api(tool_elsewhere, " AL") == given[3]
    latecomer = await node.visitor()
    assert "Other reviewers have 6 messages open" in await latecomer.get("/review")
    await browsers[1].post("/sign-out")
    assert await by_page(latecomer) == given[1]

    replies = await asyncio.gather(
        *(
            visitor.service.review(Reviewer(name), lambda desk: desk.answer(queue[0], "ham"))
            for visitor, name in ((tool, "al"), (tool_elsewhere, "bo"))
        )
    )
    assert (sorted(replies), len(standing(scratch))) == (
        [ReviewOutcome.SAVED, ReviewOutcome.TAKEN],
        1,
    )


def test_a_message_that_is_left_open_goes_to_another(scratch):
    first, second = queue_of(scratch, 2)
    al, bo, cy = (Desk(scratch.learner, Reviewer(name)) for name in ("al", "bo", "cy"))
    assert al.question().id == first
    scratch.now += reviews.HOLD_SECONDS - 1
    assert (bo.question().id, cy.question()) == (second, None)
    scratch.now += 2
    assert (cy.question().id, al.question()) == (first, None)
    # The one who was away did read it, and is still first.
    assert (al.answer(first, "spam"), cy.answer(first, "ham")) == (
        ReviewOutcome.SAVED,
        ReviewOutcome.TAKEN,
    )
    bo.skip(second)
    assert bo.question() is None
    scratch.now += reviews.TURN_SECONDS + 1
    assert bo.question().id == second
    assert scratch.learner.db.value("SELECT count(*) FROM review_turns") == 1


@on_sqlite
async def test_undo_reaches_back_and_keeps_the_place(node, scratch):
    queue, rita = queue_of(scratch, 14), await node.holder("rita", "reviewer")
    before, page = scratch.digest(), await rita.get("/review")
    for verdict_id in queue[:12]:
        assert on_screen(page) == verdict_id
        page = await rita.post("/review", id=verdict_id, label="spam")
    assert page.count('action="/review/undo"') == review.ANSWERS_SHOWN
    assert standing(scratch) == [("rita", "spam")] * 12
    for verdict_id in reversed(queue[:12]):
        assert re.search(r'review/undo".*?name="id" value="(\w+)"', page, re.S)[1] == verdict_id
        page = await rita.press(page, "Undo")
        assert on_screen(page) == verdict_id
    assert (standing(scratch), scratch.digest()) == ([], before)
    assert "already taken back" in await rita.post("/review/undo", id=queue[0])
    for seed in range(30):
        scratch.deliver("ham", seed)
    for answered, following in pairwise(queue[:13]):
        assert on_screen(await rita.post("/review", id=answered, label="ham")) == following


async def test_a_second_answer_tells_the_truth(node, visitor, scratch):
    (only,), rita = queue_of(scratch, 1), await node.holder("rita", "reviewer")
    await rita.post("/review", id=only, label="spam")
    assert "It counts once" in await rita.post("/review", id=only, label="spam")
    assert "takes the place of the old" in await rita.post("/review", id=only, label="ham")
    assert "Your answer was not saved" in await visitor.post("/review", id=only, label="spam")
    assert "Nothing was changed" in await visitor.post("/review/undo", id=only)
    assert standing(scratch) == [("rita", "ham")]
    assert on_screen(await rita.press(await rita.get("/review"), "Undo")) == only
    assert (standing(scratch), reviews.count(scratch.learner.db)) == ([], 1)

    await rita.post("/review", id=only, label="ham")
    await visitor.press(await visitor.get(f"/verdicts/{only}"), "This is spam")
    assert "an administrator had labelled that message" in await rita.post(
        "/review", id=only, label="phishing"
    )
    page = await rita.press(await rita.get("/review"), "Undo")
    assert "does not return to the queue" in page
    assert on_screen(page) is None


async def test_skipping_loses_neither_undo_nor_any_message(visitor, scratch):
    first, skipped, third = queue_of(scratch, 3)
    await visitor.post("/review", id=first, label="spam")
    page = await visitor.post("/review/skip", id=skipped)
    assert 'data-key="u"' in page
    later = {scratch.deliver("ham", seed).id for seed in range(5)}
    seen = []
    while verdict_id := on_screen(page):
        seen.append(verdict_id)
        page = await visitor.post("/review", id=verdict_id, label="ham")
    assert seen == [third, *sorted(later, key=lambda name: name[12:])]
    assert "You skipped 1 message." in page

    scratch.learner.purge([seen[-1]])
    page = await visitor.press(page, "Undo")
    assert "has expired, or been purged" in page
    assert "You skipped 1 message." in page
    assert visitor.field(page, "id") == seen[-2]
    assert on_screen(await visitor.post("/review/again")) == skipped


@on_sqlite
async def test_an_old_tab_does_not_undo_a_newer_answer(node, scratch):
    (only,), rita = queue_of(scratch, 1), await node.holder("rita", "reviewer")
    old = await rita.post("/review", id=only, label="spam")
    await rita.post("/review", id=only, label="ham")
    assert "because you labelled it ham at" in rita.notice(await rita.press(old, "Undo"))
    assert standing(scratch) == [("rita", "ham")]


@on_sqlite
async def test_a_tool_drives_the_audit(node, scratch):
    first, second = queue_of(scratch, 2)
    tool = await node.holder("tool", "reviewer", signed_in=False)
    components = (await tool.api("GET", "/v1/openapi.json"))["components"]

    def conforming(reply, name):
        schema = components["schemas"][name]
        jsonschema.validate(reply, schema | {"components": components})
        assert reply.keys() == schema["properties"].keys()
        return reply

    reply = conforming(await tool.api("POST", "/v1/reviews/next", reviewer="Al"), "NextReview")
    assert (reply["review"]["id"], reply["waiting"]) == (first, 2)
    assert sorted(reply["labels"]) == ["ham", "phishing", "spam"]
    for label, outcome in (("ham", "saved"), (" HAM", "unchanged"), ("spam", "changed")):
        reply = await answer(tool, first.upper(), label, reviewer="al")
        assert conforming(reply, "ReviewReceipt") == {"id": first, "outcome": outcome}
    assert standing(scratch) == [("tool/al", "spam")]
    assert scratch.quality("30d").audited.sample_size == 1
    await answer(tool, first, "ham", 409)
    await tool.api("DELETE", f"/v1/reviews/{first}/answer", 404)

    await tool.api("POST", f"/v1/reviews/{second}/skip")
    reply = conforming(await tool.api("POST", "/v1/reviews/next"), "NextReview")
    assert (reply["review"], reply["skipped"]) == (None, 1)
    await tool.api("DELETE", "/v1/reviews/skips")
    assert (await take(tool))["id"] == second


@pytest.mark.parametrize("scratch", ["postgresql"], indirect=True)
async def test_a_bad_answer_names_its_field(node, scratch):
    (queued,), tool = queue_of(scratch, 1), await node.holder("tool", "reviewer", signed_in=False)
    undrawn = scratch.restart(audit__daily_budget=0).deliver("ham", 1).id
    ham = json.dumps({"label": "ham"})
    for place, body, status, field in [
        (f"{undrawn}/answer", ham, 404, "id"),
        ("%00/answer", ham, 404, "id"),
        ("%00/skip", "", 404, "id"),
        (f"{queued}/answer?reviewer=(import)", ham, 400, "reviewer"),
        (f"{queued}/answer", '{"label": "forget"}', 400, "label"),
        (f"{queued}/answer", "{}", 400, "label"),
        *((f"{queued}/answer", bad, 400, "body") for bad in ("", "label=ham", b"\xff", "[]")),
        (f"{queued}/answer", " " * 20_000, 413, "body"),
    ]:
        headers = {"Authorization": f"Bearer {tool.token}"}
        response = await tool.client.post(f"/v1/reviews/{place}", data=body, headers=headers)
        assert (response.status, (await response.json())["field"]) == (status, field), place
    assert not standing(scratch)


@on_sqlite
async def test_a_misspelt_reviewer_is_refused(visitor):
    reply = await visitor.api("POST", "/v1/reviews/next", 400, reviwer="al")
    assert "this route takes reviewer" in reply["error"]
