"""A campaign's label and its undo, made on the page, as queues and other nodes see them."""

import json

import pytest

from tests.peers.chromium import Tab
from tests.peers.test_nodes import nodes, other  # noqa: F401
from tests.support.variants import variants
from tests.support.waiting import wait_for


@pytest.fixture
def copies():
    return ({"text": text, "author": author} for text, author in variants("english", 1000))


def campaign_page(browser, node, token=None):
    tab = Tab(browser, f"http://127.0.0.1:{node.ports['http']}")
    tab.page.goto("/campaigns")
    tab.sign_in(token or (node.data / "admin.token").read_text().strip())
    link = tab.page.get_by_role("link", name="dollars")
    wait_for(lambda: tab.page.goto("/campaigns") and link.count(), "the campaign")
    tab.click("link", "dollars")
    return tab


def test_later_copies_on_the_queue_have_the_label_until_it_is_undone(site, broker, browser, copies):
    site.set({"amqp.url": broker.url, "amqp.queue_prefix": "labels."}).train().start()
    wait_for(lambda: site.metric("amqp_up"), "the broker", 60)
    client = broker.client("labels.")

    def route_of(document):
        client.publish("messages", json.dumps(document))
        queue, (properties, body) = wait_for(
            lambda: next(
                ((name, got) for name in ("ham", "unsure", "spam") if (got := client.poll(name))),
                None,
            )
        )
        assert json.loads(body) == document
        return queue, properties.headers.get("x-hamsift-note")

    def routes():
        return {route_of(next(copies)) for _ in range(5)}

    before = routes()
    assert before == {("ham", None)}
    tab = campaign_page(browser, site)
    for label in ("ham", "spam"):
        tab.click("button", f"All are {label}")
        assert routes() == {(label, "reported")}
    assert route_of({"text": "See you at the lake on Sunday", "author": "pat"})[1] is None
    tab.click("button", "Undo")
    assert routes() == before
    assert (client.depth("dead"), tab.errors) == (0, [])


def test_a_label_from_one_node_is_seen_and_undone_on_the_other(nodes, browser, copies):  # noqa: F811
    first, second = nodes
    first.train().start()
    second.start()
    unlabelled = first.digest()

    def await_everywhere(label):
        def label_at(node):
            verdict = node.api("/v1/score?dry_run=1", next(copies))[1]
            return verdict["label"] if verdict["note"] == "reported" else None

        wait_for(lambda: [label_at(node) for node in nodes] == [label] * 2, f"copies to be {label}")

    for node in nodes * 3:
        node.api("/v1/score", next(copies))
    token = first.run("token", "create", "maria", "--role", "administrator").stdout.strip()
    mine, marias = campaign_page(browser, first), campaign_page(browser, second, token)

    mine.click("button", "All are spam")
    await_everywhere("spam")
    marias.page.reload()
    assert "Labelled spam" in marias.text
    marias.click("button", "Undo")
    await_everywhere(None)

    mine.page.reload()
    mine.click("button", "All are spam")
    marias.page.reload()
    marias.click("button", "All are ham")
    await_everywhere("ham")
    mine.click("button", "Undo")
    assert "maria" in mine.text
    mine.page.goto(marias.page.url.replace(marias.origin, mine.origin))
    assert "Labelled ham" in mine.text
    await_everywhere("ham")

    mine.click("button", "Undo")
    await_everywhere(None)
    assert first.digest() == unlabelled
    wait_for(lambda: [node.live_digest() for node in nodes] == [unlabelled] * 2)
