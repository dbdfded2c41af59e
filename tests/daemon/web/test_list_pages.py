"""The page that allows and blocks senders and authors."""

import asyncio
import re

import pytest

from hamsift.core.message import Envelope
from hamsift.senders import lists
from hamsift.senders.known import Listing
from hamsift_filters import read_text
from tests.support.people import letter, receive
from tests.support.scratch import on_sqlite


def stored(scratch):
    return [(row["action"], row["sender"]) for row in lists.entries_as_json(scratch.view())]


def block(scratch, *senders):
    lists.add_listings(scratch.learner, [Listing("", sender, False) for sender in senders])


@on_sqlite
async def test_a_sender_is_blocked_from_a_verdicts_page(visitor, scratch):
    verdict = receive(scratch.train(), letter("<b>Bob</b> <bob@far.example>"))
    page = await visitor.get(f"/verdicts/{verdict.id}")
    assert re.findall("<option>(.*?)<", page)[:2] == ["bob@far.example", "@far.example"]
    page = await visitor.press(page, "Block", sender="bob@far.example", recipient="ann@site.test")
    assert visitor.notice(page) == "Blocked bob@far.example for ann@site.test."
    assert verdict.id in page
    scratch.learner.follow()
    assert receive(scratch, letter("bob@far.example", seed=101)).note == "blocked"


@on_sqlite
async def test_an_author_is_blocked_removed_and_put_back(visitor, scratch):
    def note():
        scratch.learner.follow()
        return scratch.learner.policy.judge(comment, envelope).note

    comment, envelope = read_text("hello", {"author": "<b>Pat"}), Envelope(publisher="blog")
    page = await visitor.get(f"/verdicts/{scratch.deliver_excerpt(comment, envelope).id}")
    await visitor.press(page, "Block")
    page = await visitor.get("/lists")
    assert ("blocked author &lt;b&gt;pat blog" in visitor.words(page), note()) == (True, "blocked")
    page = await visitor.press(page, "Remove")
    assert note() == "untrained"
    await visitor.press(page, "Put it back")
    assert note() == "blocked"


@on_sqlite
@pytest.mark.parametrize(
    "pasted",
    [
        "a@x.example, b@y.example",
        "a@x.example b@y.example;",
        "a@x.example\r\nb@y.example\r\n",
        'a@x.example, "Lee, B" <b@y.example>',
        "Al <a@x.example> Bo <b@y.example>",
        "a@x.example Bo <b@y.example>",
    ],
)
async def test_nothing_that_is_pasted_is_dropped(visitor, scratch, pasted):
    await visitor.press(await visitor.get("/lists"), "Block", sender=pasted)
    assert stored(scratch) == [("block", "a@x.example"), ("block", "b@y.example")]


@on_sqlite
async def test_a_mistake_is_shown_beside_its_field_with_the_input_and_the_filter(visitor, scratch):
    block(scratch, "a@x.example", "b@y.example")
    page = await visitor.get("/lists", q="x.example")
    page = await visitor.press(
        page, "Allow", 400, sender="c@z.example, bob", recipient="@site.test"
    )
    assert re.search(r'value="c@z.example, bob".*?mistake-sender".*?got &#39;bob', page, re.S)
    assert (visitor.field(page, "recipient"), visitor.field(page, "q")) == (
        "@site.test",
        "x.example",
    )
    assert ("b@y.example" in page, len(stored(scratch))) == (False, 2)
    page = await visitor.press(page, "Allow", sender="c@z.example")
    assert visitor.field(page, "q") == "x.example"


@on_sqlite
@pytest.mark.parametrize(
    ("sender", "warning"),
    [
        ("@com", "every address that ends in .com"),
        ("co.uk", "every address that ends in .co.uk"),
        ("a@x.example", "a command blocked it at"),
    ],
)
async def test_a_sweeping_or_replacing_entry_asks_first(visitor, scratch, sender, warning):
    block(scratch, "a@x.example")
    question = await visitor.press(await visitor.get("/lists"), "Allow", sender=sender)
    assert (warning in question, stored(scratch)) == (True, [("block", "a@x.example")])
    await visitor.press(question, "Allow")
    assert stored(scratch)[0][0] == "allow"


@on_sqlite
async def test_an_address_finds_the_domain_that_covers_it(visitor, scratch):
    block(scratch, "@x.example", "@y.example")
    page = await visitor.get("/lists", q="Al <AL@mail.x.example>")
    assert re.findall(r"<bdi>(@.*?)<", page) == ["@x.example"]


async def test_removing_names_the_entry_and_its_version(node, scratch):
    ann, bo = [await node.holder(name, "administrator") for name in ("ann", "bo")]
    block(scratch, "a@x.example", "b@y.example")
    anns, bos = await ann.get("/lists"), await bo.get("/lists")
    for _ in range(2):
        page = await ann.press(anns, "Remove", near="a@x")
        assert ann.notice(page) == "Removed a@x.example for everyone."
    assert "because ann took it away at" in bo.notice(await bo.press(bos, "Remove", near="a@x"))

    await ann.api("POST", "/v1/lists", body={"action": "allow", "sender": "b@y.example"})
    assert "because ann allowed it at" in bo.notice(await bo.press(bos, "Remove", near="b@y"))
    await ann.press(page, "Put it back")
    assert stored(scratch) == [("block", "a@x.example"), ("allow", "b@y.example")]


async def test_a_long_list_is_paged_and_an_action_keeps_the_place(visitor, scratch):
    block(scratch, *(f"u{number:03}@x.example" for number in range(120)), "other@y.example")
    pages = [page async for page in visitor.following(await visitor.get("/lists", q="x.example"))]
    assert [page.count(">Remove<") for page in pages] == [50, 50, 20]
    assert "120 entries in all" in pages[1]
    page = await visitor.press(pages[1], "Remove", near="u060@")
    assert re.findall(r"<bdi>u(\d+)@", page) == [f"{n:03}" for n in range(50, 101) if n != 60]
    assert "119 entries in all" in page


async def test_of_two_opposite_entries_at_once_the_later_is_asked_about(node):
    people = {
        action: await node.holder(f"{action}er", "administrator") for action in ("allow", "block")
    }
    pages = await asyncio.gather(
        *(each.post("/lists", sender="a@far.example", action=act) for act, each in people.items())
    )
    assert sorted("This replaces the entry" in page for page in pages) == [False, True]
