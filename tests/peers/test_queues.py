import json
import re
import sqlite3
from collections import defaultdict
from pathlib import Path

import pika
import pytest

from tests.peers.rabbitmq import PASSWORD, Client
from tests.support.flawed import DEADLY, FAULTY, FLAWED_HAMSIFT
from tests.support.mail import header, mail, text
from tests.support.waiting import wait_for

SORTED = ("ham", "unsure", "spam")
NO_ROOM = {"x-max-length": 0, "x-overflow": "reject-publish"}


@pytest.fixture
def connect(site, broker, request):
    """Starts the daemon on queues of this test's own, and gives a client for them."""
    prefix = re.sub(r"\W", "", request.node.name) + "."
    site.set({"amqp.url": broker.url, "amqp.queue_prefix": prefix})

    def connect(settings=(), **how):
        site.set(dict(settings)).start(**how)
        wait_until(site, up=True)
        return broker.client(site.settings["amqp.queue_prefix"])

    return connect


def wait_until(site, *, up):
    wait_for(lambda: site.metric("amqp_up") == up, f"amqp_up {up}", 60)
    assert site.get("/readyz")[0] == (200 if up else 503)


def report(client, **fields):
    client.channel.queue_declare(f"{client.prefix}replies")
    client.publish("feedback", json.dumps(fields), reply_to=f"{client.prefix}replies")
    return json.loads(client.take("replies")[1])


def test_the_references_bindings_give_the_blog_its_good_comments(site, broker):
    page = (Path(__file__).parents[2] / "docs/reference/queues.md").read_text()
    (program,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    site.set({"amqp.url": broker.url, "amqp.exchange": "hamsift.sorted"}).train().start()
    wait_until(site, up=True)
    exec(program.replace("amqp://guest:guest@127.0.0.1/", broker.url), {})
    blog = broker.client("blog.")
    blog.channel.basic_publish("posts", "blog.comment", text("ham", 1))
    assert blog.take("approved")[1].decode() == text("ham", 1)


def test_each_content_type_is_sorted(site, connect):
    site.set({"labels.phishing.junk": True}).train(["spam", "ham", "phishing"])
    client = connect({"json.text_fields": ["title", "post.body"]})
    for queue, body, content_type in [
        ("spam", mail("spam", 100), "message/rfc822"),
        ("ham", mail("ham", 100), None),
        ("phishing", mail("phishing", 100), None),
        ("spam", text("spam", 1).encode("utf-16-le"), "Text/Plain; charset=UTF-16LE"),
        ("spam", json.dumps({"post": {"body": text("spam", 2)}}).encode(), "application/json"),
    ]:
        client.publish("messages", body, content_type)
        properties, sorted_body = client.take(queue)
        assert (sorted_body, properties.headers["x-hamsift-label"]) == (body, queue)
        assert (float(properties.headers["x-hamsift-score"]) < 0) == (queue == "ham")
        assert properties.message_id is None
    assert site.metric("messages_total", inlet="amqp") == 5


def test_properties_come_out_unchanged_and_the_verdict_goes_back(connect):
    client = connect()
    client.channel.queue_declare(f"{client.prefix}replies")
    kept = {
        "content_encoding": "utf-8",
        "priority": 3,
        "correlation_id": b"\xff\xfebinary",
        "reply_to": f"{client.prefix}replies",
        "message_id": "one",
        "timestamp": 1_800_000_000_123,
        "type": "comment",
        "app_id": "blog",
    }
    headers = {"big": 2**40, "bytes": b"\xff", "nested": {"list": [1, "é", None, True]}}
    forged = {"x-hamsift-label": "ham", "CC": ["nowhere"]}
    changed = {"user_id": "tester", "expiration": "600000", "delivery_mode": 1}
    client.publish(
        "messages", b"\x00\xff", "text/plain", headers=headers | forged, **kept, **changed
    )

    properties, body = client.take("unsure")
    assert (body, {name: getattr(properties, name) for name in kept}) == (b"\x00\xff", kept)
    assert (properties.user_id, properties.expiration, properties.delivery_mode) == (None, None, 2)
    reply_properties, reply = client.take("replies")
    assert reply_properties.correlation_id == kept["correlation_id"]
    assert properties.headers == headers | {
        "x-hamsift-id": json.loads(reply)["id"],
        "x-hamsift-label": "unsure",
        "x-hamsift-score": repr(json.loads(reply)["score"]),
        "x-hamsift-note": json.loads(reply)["note"],
        "x-hamsift-threshold": str(json.loads(reply)["threshold"]),
        "x-hamsift-user-id": "tester",
        "x-hamsift-expiration": "600000",
        "x-hamsift-cc": ["nowhere"],
    }


def test_feedback_in_every_form_and_across_inlets(site, sink, connect):
    client = connect()
    client.publish("messages", "first", "text/plain", message_id="17")
    verdict_id = client.take("unsure")[0].headers["x-hamsift-id"]
    assert report(client, id=verdict_id, label="Spam", reporter="mod")["outcome"] == "learned"
    assert report(client, message_id=17, label="ham")["outcome"] == "replaced"
    assert (
        site.api("/v1/feedback", {"id": verdict_id, "label": "forget"})[1]["outcome"] == "forgotten"
    )
    assert report(client, text="never scored", author="x", label="spam")["outcome"] == "learned"

    site.send(mail("spam", 1))
    by_smtp = header(sink.wait(1).content, "X-Hamsift-Id")
    assert report(client, id=by_smtp, label="spam")["outcome"] == "learned"
    client.publish("feedback", mail("ham", 2), "message/rfc822", headers={"label": "ham"})
    wait_for(lambda: site.metric("model_lessons", label="ham") == 1)

    for label in ("spam", "ham"):
        client.publish("feedback", json.dumps({"message_id": "early", "label": label}))
    client.publish("messages", "outrun by its feedback", "text/plain", message_id="early")
    wait_for(lambda: site.metric("model_lessons", label="ham") == 2)
    assert site.metric("dead_letters_total") == 0


def test_what_cannot_be_handled_goes_to_the_dead_queue(site, connect):
    client = connect({"limits.message_bytes": 200_000})
    for queue, body, content_type, reason in [
        ("messages", b"{nope", "application/json", "body: not a JSON object"),
        ("messages", b"[" * 100_000, "application/json", "body: not a JSON object"),
        ("messages", b'{"text": []}', "application/json", "text: must be a string"),
        ("messages", b"{}", "application/json", "text: is required"),
        ("messages", b"GIF89a", "image/gif", "content_type"),
        ("messages", b"x" * 200_001, "text/plain", "over the limit"),
        ("feedback", b'{"id": "x", "label": "eggs"}', None, "label: must be one of"),
        ("feedback", b'{"label": "spam"}', None, "id: give"),
        ("feedback", b'{"id": "\\u0000", "label": "spam"}', None, "id: no verdict"),
        ("feedback", b'{"message_id": "x", "label": "spam"}', None, "message_id: no verdict"),
    ]:
        client.publish(queue, body, content_type)
        properties, dead_body = client.take("dead")
        assert dead_body == body
        assert reason in properties.headers["x-hamsift-reason"]
    client.publish("messages", b"crowded", headers={"filler": "x" * 131_000})
    assert len(client.take("dead")[0].headers["filler"]) == 131_000
    for reply_to in ("gone", "amq.rabbitmq.reply-to.garbage", "amq.rabbitmq.reply-to.AAAA.b"):
        client.publish("messages", reply_to, reply_to=reply_to)
    client.publish("messages", b"fine")
    wait_for(lambda: client.take("unsure")[1] == b"fine")
    wait_for(lambda: client.depth("messages") == 0)


def bind(client, queue, exchange, key, arguments=None):
    client.declare(queue, arguments or {})
    client.channel.queue_bind(client.prefix + queue, exchange, key)


def test_an_exchange_routes_by_label_and_key_and_loses_nothing(site, connect):
    site.train()
    client = connect({"amqp.exchange": "sorted"})
    client.channel.exchange_declare("posts", "topic", durable=True)
    bind(client, "messages", "posts", "#")
    bind(client, "blog", "sorted", "ham.blog.#")
    bind(client, "junk", "sorted", "spam.#")

    def publish(key, label, seed=0):
        properties = pika.BasicProperties(message_id="shared")
        client.channel.basic_publish(
            "posts", key, json.dumps({"text": text(label, seed)}), properties
        )

    # Routed and returned messages are in flight together, with one id and the same bodies.
    for seed in range(100):
        for key, label in (("blog.comment", "ham"), ("shop.review", "ham"), ("shop", "spam")):
            publish(key, label, seed % 10)
    wait_for(lambda: client.depth("blog", "ham", "junk") >= 300)
    for queue, key in (("blog", "blog.comment"), ("ham", "shop.review"), ("junk", "shop")):
        keys = [each.headers["x-hamsift-routing-key"] for each, _ in client.take_all(queue)]
        assert keys == [key] * 100
    assert site.metric("unrouted_messages_total", label="ham") == 100
    assert len(site.events("unrouted")) == len(site.events("amqp_up")) == 1

    bind(client, "full", "sorted", "spam.crowded", NO_ROOM)
    for key in ("x" * 255, b"\xff" * 100, "crowded"):
        publish(key, "spam")
        client.take("spam")
    assert len(client.take_all("junk")) == 1

    client.channel.queue_bind(f"{client.prefix}messages", "sorted", "ham.loop.#")
    publish("loop", "ham")
    assert "back to us" in client.take("dead")[0].headers["x-hamsift-reason"]

    client.channel.exchange_delete("sorted")
    publish("blog.comment", "ham")
    assert client.take("ham")[0].headers["x-hamsift-routing-key"] == "blog.comment"


@pytest.mark.parametrize(
    ("source", "publisher"), [("routing_key", "blog"), ("user_id", "tester"), ("app_id", "app")]
)
def test_a_renewed_message_keeps_its_key_and_publisher(site, broker, connect, source, publisher):
    client = broker.client(site.settings["amqp.queue_prefix"])
    client.channel.exchange_declare(source, "direct")
    bind(client, "messages", source, "blog", {"x-queue-type": "quorum"})
    bind(client, "out", "amq.topic", "unsure.blog")
    properties = pika.BasicProperties(user_id="tester", app_id="app")
    client.channel.basic_publish(source, "blog", b"kept", properties)
    client.hand_back("messages", 13)
    connect({"amqp.exchange": "amq.topic", "amqp.publisher_from": source})
    assert client.take("out")[0].headers["x-hamsift-publisher"] == publisher
    assert site.events("renewed")


def test_publishers_that_share_an_id_are_told_apart(site, connect):
    client, ids = connect({"amqp.publisher_from": "app_id"}), {}
    for app in ("blog", "shop", None):
        client.publish("messages", f"from {app}", message_id="17", app_id=app)
        ids[app] = client.take("unsure")[0].headers["x-hamsift-id"]
    assert report(client, message_id=17, publisher="shop", label="ham")["id"] == ids["shop"]
    assert report(client, message_id=17, label="ham")["id"] == ids[None]
    body = json.dumps({"message_id": 17, "label": "ham"})
    client.publish("feedback", body, app_id="blog", reply_to=f"{client.prefix}replies")
    assert json.loads(client.take("replies")[1])["id"] == ids["blog"]
    fields = {"label": "ham", "message_id": 17, "publisher": "shop"}
    client.publish("feedback", "{}", headers=fields, reply_to=f"{client.prefix}replies")
    assert json.loads(client.take("replies")[1])["id"] == ids["shop"]
    assert site.json("report", "--spam", "17", "--publisher", "shop")["id"] == ids["shop"]


def test_in_shadow_mode_nothing_is_held_back(site, connect):
    site.train()
    client = connect({"shadow": True})
    client.publish("messages", text("spam", 1), "text/plain")
    assert client.take("ham")[0].headers["x-hamsift-label"] == "spam"
    assert site.metric("messages_total", label="spam") == 1
    client.publish("messages", b"{nope", "application/json")
    assert client.take("ham")[1] == client.take("dead")[1] == b"{nope"
    assert client.depth("spam", "unsure") == 0


def test_no_message_stops_a_queue(site, connect):
    client = connect(command=FLAWED_HAMSIFT)
    client.publish("messages", b"odd type", "text/plain; charset*=a; charset*0=b")
    assert client.take("unsure")[1] == b"odd type"

    client.channel.exchange_declare("fan", "fanout")
    client.channel.queue_bind(f"{client.prefix}messages", "fan")
    client.channel.basic_publish("fan", b"\xff\xfe", b"odd routing key")
    assert client.take("unsure")[1] == b"odd routing key"

    for queue in ("messages", "feedback"):
        client.publish(queue, json.dumps({"text": FAULTY, "label": "ham"}), "application/json")
        reason = client.take("dead")[0].headers["x-hamsift-reason"]
        assert reason == "body: a fault in hamsift (ValueError)"
        assert site.metric("dead_letters_total", queue=queue) == 1
    assert report(client, text="fine", label="ham")["outcome"] == "learned"
    assert len(site.events("amqp_up")) == 1
    assert FAULTY not in site.log_file.read_text()


def test_what_kills_its_worker_harms_nothing_beside_it(site, connect):
    client = connect()
    site.stop()
    bodies = {str(number): DEADLY if number == 20 else f"word {number}" for number in range(40)}
    client.publish_safely("messages", bodies, "text/plain")
    site.set({"workers": 2}).start(FLAWED_HAMSIFT)
    arrived = set()
    wait_for(lambda: arrived.add(client.take("unsure")[0].message_id) or arrived == {*bodies})
    assert site.metric("failures_total", stage="scoring") == 1

    client.publish("feedback", json.dumps({"text": DEADLY, "label": "spam"}))
    assert "workers died" in client.take("dead")[0].headers["x-hamsift-reason"]
    assert site.metric("poison_messages_total") == 2


def test_quorum_queues_that_we_declare_outlast_any_delivery_limit(site, connect):
    """Only RabbitMQ 4 has a limit by default, and only RabbitMQ 3 takes -1 for one."""
    client = connect({"amqp.queue_type": "quorum"})
    site.stop()
    client.publish_safely("messages", {"kept": b"kept"})
    client.hand_back("messages", 25)
    site.start()
    client.hand_back("unsure", 25)
    assert client.take("unsure")[1] == b"kept"


def test_a_default_of_quorum_queues_does_not_change_our_classic_ones(site, broker):
    """RabbitMQ 3.10 has no such default."""
    is_old = broker.client().broker_version.startswith("3.")
    broker.control("add_vhost", "own", *["--default-queue-type", "quorum"] * (not is_old))
    broker.control("set_permissions", "-p", "own", "tester", ".*", ".*", ".*")
    wait_until(site.set({"amqp.url": f"{broker.url}own"}).start(), up=True)
    client = Client(f"{broker.url}own", "hamsift.")
    client.publish("messages", b"kept")
    client.hand_back("unsure", 25)
    assert client.take("unsure")[1] == b"kept"
    # A program that declared them as release 1.1 did can go on doing so.
    client.declare("unsure", {} if is_old else {"x-queue-type": "classic"})


def test_quorum_queues_with_a_delivery_limit_lose_nothing_that_waits(site, broker, connect):
    """As RabbitMQ 4 makes of those that release 1 declared."""
    client = broker.client(site.settings["amqp.queue_prefix"])
    client.declare("messages", {"x-queue-type": "quorum", "x-delivery-limit": 20})
    client.declare("unsure", NO_ROOM)
    client.publish_safely("messages", {"kept": b"kept"})
    client.hand_back("messages", 15)
    site.set({"amqp.queue_type": "quorum"}).start()
    wait_for(lambda: site.metric("deferrals_total", reason="broker"))
    site.kill()
    client.hand_back("messages", 15)
    client.channel.queue_delete(f"{client.prefix}unsure")
    connect()
    properties, body = client.take("unsure")
    assert (body, "x-hamsift-renewed" in properties.headers) == (b"kept", False)
    assert len(site.events("message")) == 1


@pytest.mark.parametrize("feedback_type", ["classic", "quorum"])
def test_quorum_queues_give_nothing_twice_after_a_clean_stop(site, broker, connect, feedback_type):
    """The stop comes with acknowledgements held back or, if `feedback` is slow, mid-start."""
    client = broker.client(site.settings["amqp.queue_prefix"])
    for queue, kind in {
        "messages": "quorum",
        "unsure": "quorum",
        "feedback": feedback_type,
    }.items():
        client.declare(queue, {"x-queue-type": kind})
    bodies = {str(number): f"word {number}" for number in range(1000)}
    client.publish_safely("messages", bodies, "text/plain")
    with broker.slow_quorum_queues():
        site.set({"amqp.prefetch": 100}).start()
        wait_for(lambda: site.metric("messages_total"))
        site.stop()
    site.start()
    wait_for(lambda: site.json("stats")["verdicts"] == len(bodies))
    site.stop()
    assert sorted(each.message_id for each, _ in client.take_all("unsure")) == sorted(bodies)


def test_large_messages_wait_in_the_broker_and_not_in_memory(site, broker, connect):
    client = broker.client(site.settings["amqp.queue_prefix"])
    client.declare("unsure", NO_ROOM)
    connect({"limits.message_bytes": 2**20, "limits.buffered_bytes": 2**23})
    client.publish_safely("messages", {str(n): f"{n}" * 400_000 for n in range(10)}, "text/plain")
    wait_until(site, up=False)
    assert site.metric("messages_total") == 2
    assert report(client, text="reports still flow", label="ham")["outcome"] == "learned"
    client.channel.queue_delete(f"{client.prefix}unsure")
    wait_for(lambda: len(site.events("amqp_up")) == 2)
    wait_for(lambda: client.depth("unsure") >= 10)


def test_a_message_over_the_brokers_new_limit_waits_alone(site, broker, connect):
    client = broker.client(site.settings["amqp.queue_prefix"])
    client.declare("messages", {})
    client.publish_safely("messages", {"large": bytes(16_000_001)}, "image/gif")
    # RabbitMQ 3 keeps the setting in one place, and 4 in the other.
    broker.control(
        "eval",
        "application:set_env(rabbit, max_message_size, 16000000),"
        "persistent_term:put(max_message_size, 16000000).",
    )
    site.start()
    wait_for(lambda: site.events("too_large_to_pass_on"))
    client.publish("messages", b"small")
    assert client.take("unsure")[1] == b"small"
    site.stop()
    wait_for(lambda: client.depth("messages") == 1)


def test_a_frozen_broker_is_reported_and_does_not_keep_the_daemon(site, broker, connect):
    client = connect({"limits.drain_seconds": 600})
    with broker.frozen():
        wait_until(site, up=False)
    wait_until(site, up=True)

    # More than the sockets hold is on its way out when the broker stops reading.
    client.channel.queue_delete(f"{client.prefix}dead")
    client.declare("dead", NO_ROOM)
    client.publish("messages", bytes(15 * 2**20), "image/gif")
    wait_for(lambda: site.metric("deferrals_total", reason="broker"))
    with broker.frozen():
        site.stop()


def test_reports_wait_for_a_locked_ledger_while_messages_flow(site, connect):
    client = connect()
    locker = sqlite3.connect(site.data / "ledger.sqlite3", isolation_level=None)
    locker.execute("BEGIN IMMEDIATE")
    client.publish("messages", b"words")
    verdict_id = client.take("unsure")[0].headers["x-hamsift-id"]
    client.publish("feedback", json.dumps({"id": verdict_id, "label": "spam"}))
    wait_for(lambda: site.metric("deferrals_total", reason="ledger"))
    locker.close()
    wait_for(lambda: site.metric("model_lessons", label="spam"))
    assert client.depth("dead") == 0


def test_deleted_and_full_queues_lose_nothing(site, connect):
    client = connect()
    client.channel.queue_delete(f"{client.prefix}unsure")
    for number in range(20):
        client.publish("messages", str(number), message_id="shared")
    wait_for(lambda: len(site.events("amqp_up")) == 2)
    wait_for(lambda: client.depth("unsure") >= 20)
    assert len({body for _, body in client.take_all("unsure")}) == 20

    client.channel.queue_delete(f"{client.prefix}unsure")
    one_at_a_time = {"x-max-length": 1, "x-overflow": "reject-publish"}
    client.channel.queue_declare(f"{client.prefix}unsure", durable=True, arguments=one_at_a_time)
    client.channel.queue_delete(f"{client.prefix}messages")
    wait_for(lambda: len(site.events("amqp_up")) == 3)
    client.publish("messages", b"a"), client.publish("messages", b"b")
    wait_until(site, up=False)
    assert {client.take("unsure")[1], client.take("unsure")[1]} == {b"a", b"b"}
    wait_until(site, up=True)


def test_existing_queues_over_tls(site, broker):
    url = f"{broker.tls_url}?cafile={broker.home}/ca.pem"
    names = {"amqp.queue_prefix": "own.", "amqp.queues.unsure": "own.review"}
    site.set({"amqp.url": url, "amqp.declare": False, **names}).start()
    wait_for(lambda: "no queue own.messages" in site.log_file.read_text())
    client = broker.client("own.")
    for queue in ("messages", "feedback", "dead", "ham", "review", "spam"):
        client.channel.queue_declare(f"own.{queue}", arguments={"x-max-priority": 3})
    client.publish("messages", b"hello")
    assert client.take("review")[1] == b"hello"
    site.stop()

    for bad, cause in ((broker.tls_url, "certificate"), (url.replace("tester", "x"), "REFUSED")):
        site.set({"amqp.url": bad}).start()
        wait_for(lambda cause=cause: cause in site.events("amqp_down")[-1]["cause"])
        site.stop()
    assert PASSWORD not in site.log_file.read_text() + site.run("check").stdout


def test_a_broker_that_blocks_publishers(site, sink, broker, connect):
    client = connect()
    site.stop()
    client.publish_safely("messages", {"held": b"held"})
    broker.control("set_vm_memory_high_watermark", "0")
    try:
        site.start()
        wait_for(lambda: "blocking" in site.log_file.read_text())
        wait_until(site, up=False)
        assert site.send(mail("ham", 1))[0] == 250
    finally:
        broker.control("set_vm_memory_high_watermark", "0.4")
    assert client.take("unsure")[1] == b"held"
    wait_until(site, up=True)


@pytest.mark.parametrize("queue_type", ["classic", "quorum"])
def test_killing_daemon_and_broker_loses_nothing_and_doubles_no_lesson(
    site, sink, broker, connect, queue_type
):
    client = connect({"amqp.queue_type": queue_type})
    site.stop()
    bodies = {f"m{n}": f"{text('spam', n, 8)} {n}" for n in range(3000)}
    reports = {
        f"r{n}": json.dumps({"text": f"{text('ham', n)} {n}", "label": "ham"}) for n in range(600)
    }
    client.publish_safely("messages", bodies, "text/plain")
    client.publish_safely("feedback", reports)

    site.start()
    wait_for(lambda: client.depth(*SORTED) > 300)
    site.kill()
    reached = client.depth(*SORTED)
    site.start()
    wait_for(lambda: client.depth(*SORTED) > reached + 300)
    assert client.depth("messages") > 0
    broker.kill()
    wait_until(site, up=False)
    site.stop()
    assert site.start().send(mail("ham", 1))[0] == 250
    broker.start()
    wait_until(site, up=True)

    client = broker.client(client.prefix)
    wait_for(lambda: client.depth("messages", "feedback") == 0, seconds=120)
    site.stop()
    ids = defaultdict(set)
    for properties, body in client.take_all(*SORTED):
        assert body.decode() == bodies[properties.message_id]
        ids[properties.message_id].add(properties.headers["x-hamsift-id"])
    assert {name: len(given) for name, given in ids.items()} == dict.fromkeys(bodies, 1)
    stats = site.json("stats")
    assert (stats["verdicts"], stats["lessons"]["ham"]) == (len(bodies) + 1, len(reports))
    assert client.depth("messages", "feedback", "dead") == 0
    site.digest()
