"""Short texts through RabbitMQ: persistent, confirmed, and with the ledger on."""

import time

from tests.bench.meter import cpu_seconds, megabytes_together, show
from tests.peers.rabbitmq import running_broker

BACKLOG = 100_000
SORTED = ("ham", "unsure", "spam")


def measure(corpus, folder):
    texts = [path.read_bytes() for path in corpus.unseen(BACKLOG)]
    with running_broker() as broker, corpus.trained_site(folder, "text") as site:
        client = broker.client()
        for name in ("messages", *SORTED):
            client.channel.queue_declare(f"hamsift.{name}", durable=True)
        for start in range(0, BACKLOG, 5000):
            batch = {str(number): texts[number] for number in range(start, start + 5000)}
            client.publish_safely("messages", batch, "text/plain")
        pid, sizes = site.set({"amqp.url": broker.url}).start().process.pid, {}
        while (done := client.depth(*SORTED)) < BACKLOG:
            sizes[done * 5 // BACKLOG] = f"{megabytes_together(pid):.0f}"
            time.sleep(0.5)
        show("sorted", f"{BACKLOG / cpu_seconds(pid):,.0f} a CPU-second, start-up included")
        show("MB after each fifth", ", ".join(sizes.values()))
