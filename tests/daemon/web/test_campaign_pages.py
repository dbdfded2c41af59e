"""The pages that list campaigns and label them."""

import re

from hamsift_filters import read_mail, read_text
from tests.support.campaigns import Worker
from tests.support.people import letter
from tests.support.scratch import on_sqlite
from tests.support.variants import excerpts


async def test_find_a_campaign_label_it_and_undo(scratch, visitor):
    assert "No campaigns" in await visitor.get("/campaigns")
    worker = Worker(scratch)
    worker.take(excerpts("english", 60, changed_words=0))
    worker.take([read_text("<script>window.close()</script> read this", {"author": "<b>"})] * 2)
    page = await visitor.get("/campaigns")
    assert "<script>window" not in page
    path, _ = re.findall(r'href="(/campaigns/\w+)"', page)

    page = await visitor.get(path)
    assert "Copies 60, of which 60 in the last day Senders 60" in visitor.words(page)
    assert [each.count('href="/verdicts/') async for each in visitor.following(page)] == [50, 10]

    await visitor.post(path, 400, label="nonsense")
    labelled = await visitor.press(page, "All are phishing")
    assert "Labelled phishing by an administrator" in visitor.words(labelled)
    assert worker.rows(excerpts("english", 1, seed=1))[0].label == "phishing"
    assert "(campaign)" in await visitor.get("/lessons")
    question = await visitor.press(labelled, "Undo")
    assert "This empties the model" in question
    for _ in range(2):
        page = await visitor.press(question, "Take it back")
        assert "Took back the label" in visitor.notice(page)
    assert worker.rows(excerpts("english", 1, seed=1))[0].label == "unsure"
    await visitor.press(page, "Label it phishing again")
    assert worker.rows(excerpts("english", 1, seed=1))[0].label == "phishing"
    await visitor.post("/campaigns/nothing/undo", 404)
    await visitor.get("/campaigns/nothing", 404)


async def test_an_old_tab_leaves_somebody_elses_label(scratch, node):
    ann, bo = [await node.holder(name, "administrator") for name in ("ann", "bo")]
    path = (
        f"/campaigns/{Worker(scratch.train()).take(excerpts('english', 3, changed_words=0))[0].id}"
    )
    old = await ann.press(await ann.get(path), "All are spam")
    await bo.press(await bo.get(path), "All are ham")
    for button in ("Undo", "All are phishing"):
        page = await ann.press(old, button)
        assert "Nothing was changed, because bo labelled it ham at" in ann.notice(page)
        assert "Labelled ham by bo" in ann.words(page)


async def test_a_period_has_its_own_counts_and_every_campaign(scratch, visitor):
    def copies(number, count):
        words = " ".join(f"w{number}x{place}" for place in range(30))
        return [read_text(words)] * count

    worker, now = Worker(scratch), scratch.now
    scratch.now -= 5 * 3600
    worker.take(copies(0, 7))
    scratch.now = now
    worker.take([each for number in range(76) for each in copies(number, 2 + (number == 0))])
    seen = []
    async for page in visitor.following(await visitor.get("/campaigns", span="1h")):
        assert "76 campaigns in all" in page
        seen += re.findall(r'href="/campaigns/(\w+)"', page)
        if len(seen) == 50:
            assert re.search(r'Copies in 1h">3<.*?In all">10<.*?not named', page, re.S)
    assert len(seen) == len(set(seen)) == 76


@on_sqlite
async def test_junking_proved_good_mail_asks_first(scratch, start_node):
    scratch.configure(model__authserv_id="mx.site.test").train()
    visitor = await (await start_node()).visitor()
    rows = Worker(scratch).take([read_mail(letter("news@bank.example", dmarc="pass"))] * 3)
    page = await visitor.get(f"/campaigns/{rows[0].id}")
    question = await visitor.press(page, "All are spam")
    assert "Copies from bank.example passed as good mail" in question
    assert (await visitor.api("GET", f"/v1/campaigns/{rows[0].id}"))["label"] is None
    assert "Labelled spam" in visitor.words(await visitor.press(question, "All are spam"))


async def test_copies_with_the_callers_ids_are_grouped_and_shown_by_role(node):
    client, text = (
        await node.holder("shop", "client", signed_in=False),
        "Cheap zebra rides, all day",
    )
    batch = [{"text": text, "message_id": number % 5} for number in range(8)]
    bearer = {"Authorization": f"Bearer {client.token}"}
    assert (await client.client.post("/v1/score/batch", json=batch, headers=bearer)).status == 200

    helpdesk, ann = await node.holder("hal", "helpdesk"), await node.holder("ann", "administrator")
    bearer = {"Authorization": f"Bearer {helpdesk.token}"}
    (found,) = await (await helpdesk.client.get("/v1/campaigns", headers=bearer)).json()
    assert (found["count"], found["example"]["text"]) == (5, "")
    path = f"/campaigns/{found['id']}"
    assert "zebra" not in await helpdesk.get(path) + await helpdesk.get("/campaigns")
    assert "All are spam" not in await helpdesk.get(path)

    assert "zebra" in await ann.post(path, label="spam")
    assert "zebra" in await ann.get("/lessons/by", name="ann")


async def test_one_person_may_correct_a_copy_and_then_label_its_campaign(scratch, node):
    ann, worker = await node.holder("ann", "administrator"), Worker(scratch)
    worker.take(excerpts("english", 3, changed_words=0))
    (campaign,) = await ann.api("GET", "/v1/campaigns")
    latest, path = campaign["example"]["id"], f"/campaigns/{campaign['id']}"
    await ann.post(f"/verdicts/{latest}", label="spam")
    page = await ann.post(path, label="spam")
    assert "Labelled spam" in ann.words(page)
    assert "Took back" in await ann.press(page, "Undo")
    assert (await ann.api("GET", f"/v1/verdicts/{latest}"))["reported"] == "spam"
