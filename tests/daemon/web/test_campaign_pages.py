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
    await visitor.post(f"{path}/undo", 404)
    await visitor.get("/campaigns/nothing", 404)
