"""The pages that list campaigns and label them."""

import html
import re

from hamsift_filters import read_text
from tests.support.campaigns import Worker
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
    older = await visitor.get(html.unescape(re.search(r'href="(.*)">Older', page)[1]))
    assert [each.count('href="/verdicts/') for each in (page, older)] == [50, 10]

    await visitor.post(path, 400, label="nonsense")
    assert "Labelled phishing" in visitor.words(await visitor.post(path, label="phishing"))
    assert worker.rows(excerpts("english", 1, seed=1))[0].label == "phishing"
    assert "(campaign)" in await visitor.get("/lessons")
    assert "Took back the label" in await visitor.post(f"{path}/undo")
    assert worker.rows(excerpts("english", 1, seed=1))[0].label == "unsure"
    assert "already been taken back" in await visitor.post(f"{path}/undo")
    await visitor.post("/campaigns/nothing/undo", 404)
    await visitor.get("/campaigns/nothing", 404)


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
    assert "Labelled spam" in ann.words(await ann.post(path, label="spam"))
    await ann.post(f"{path}/undo")
    assert (await ann.api("GET", f"/v1/verdicts/{latest}"))["reported"] == "spam"
