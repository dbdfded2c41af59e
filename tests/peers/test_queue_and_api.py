"""The queue and the API take the same messages and reports."""

import json

import pytest

from tests.support.mail import text


@pytest.fixture
def client(site, broker, request):
    prefix = f"{request.node.name}."
    fields = ["author", "karma", "tags", "user", "post.kind"]
    site.set({"amqp.url": broker.url, "amqp.queue_prefix": prefix, "json.metadata_fields": fields})
    site.train().start()
    client = broker.client(prefix)
    for queue in ("replies", "messages", "feedback"):
        client.channel.queue_declare(f"{prefix}{queue}", durable=True)
    return client


def ask(client, queue, document, **properties):
    client.publish(queue, json.dumps(document), reply_to=f"{client.prefix}replies", **properties)
    return json.loads(client.take("replies")[1])


def test_messages_are_read_alike_and_unused_fields_are_named(site, client):
    comment = {"text": text("spam", 1), "message_id": 17, "publisher": "blog", "karma": 0.5}
    comment |= {"tags": ["a", 2], "user": {"id": 4}, "post": {"kind": "faq", "n": 1}, "autor": "x"}
    queued = ask(client, "messages", comment, headers={"x-hamsift-note": "allowed"})
    assert queued["ignored"] == ["user", "post.n", "autor"]
    properties, body = client.take("spam")
    assert json.loads(body) == comment
    assert json.loads(properties.headers["x-hamsift-ignored"]) == queued["ignored"]
    assert float(properties.headers["x-hamsift-threshold"]) == queued["threshold"] == 0.98
    assert "x-hamsift-note" not in properties.headers
    receipt = ask(client, "feedback", {"message_id": "17", "publisher": "blog", "label": "spam"})
    assert (receipt["outcome"], receipt["id"]) == ("learned", queued["id"])

    _, posted = site.api("/v1/score", comment)
    assert posted["ignored"] == queued["ignored"]
    assert site.api("/v1/score/batch", json.dumps([comment]).encode()) == (200, [posted])
    for line in site.run("export", "verdicts").stdout.splitlines():
        row = json.loads(line)
        assert (row["message_id"], row["publisher"]) == ("17", "blog")
        assert row["metadata"] == {"karma": "0.5", "tags": "a, 2", "post.kind": "faq"}

    again = ask(client, "messages", comment, message_id="filled in by the client")
    assert again["ignored"] == queued["ignored"]
    assert client.take("spam")[0].headers["x-hamsift-note"] == "reported"

    crowded = {"text": text("spam", 2)} | {f"{n}" + "😀" * 900: n for n in range(500)}
    assert len(ask(client, "messages", crowded)["ignored"]) == 20
    assert json.loads(client.take("spam")[1]) == crowded


def test_reports_are_read_alike(site, client):
    report = {"id": ask(client, "messages", {"text": text("ham", 1)})["id"], "label": "spam"}
    review = report | {"rank": "reviewer"}
    for document, headers in (review, {}), (report, {"rank": "reviewer"}):
        assert ask(client, "feedback", document, headers=headers)["field"] == "rank"
        assert "use the API" in client.take("dead")[0].headers["x-hamsift-reason"]
    assert site.api("/v1/feedback", review)[0] == 403
    wrong = report | {"rank": "boss"}
    assert site.api("/v1/feedback", wrong) == (400, ask(client, "feedback", wrong))
    client.take("dead")

    assert site.api("/v1/feedback", review, token="admin")[1]["outcome"] == "learned"
    mistyped = report | {"label": "ham", "rank": "user", "reportr": "ann"}
    for receipt in ask(client, "feedback", mistyped), site.api("/v1/feedback", mistyped)[1]:
        assert ("outranks" in receipt["reason"], receipt["ignored"]) == (True, ["reportr"])
    own_rank = ask(client, "feedback", {"text": "never judged", "rank": 3, "label": "ham"})
    assert (own_rank["outcome"], own_rank["ignored"]) == ("learned", ["rank"])

    versions = [{"text": text(label, 2), "message_id": "edited"} for label in ("spam", "ham")]
    ids = [ask(client, "messages", version)["id"] for version in versions]
    assert ask(client, "feedback", {"message_id": "edited", "label": "spam"})["versions"] == ids
    assert ", ".join(ids) in client.take("dead")[0].headers["x-hamsift-reason"]
