"""Two nodes of two workers carry mail and reports while each part of the site is killed in turn."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from hamsift.ledger import messages, reports
from hamsift.ledger.postgresql import Postgresql
from tests.bench.meter import show
from tests.bench.next_hop import running_next_hop
from tests.bench.traffic import REPORT_EVERY, Traffic, label_of, number_of
from tests.peers.postgresql import running_postgresql
from tests.peers.rabbitmq import running_broker
from tests.support.site import Site
from tests.support.waiting import wait_for

FIRST_NUMBER = 1000
RATE = 300
LEAST_PHASE_SECONDS = 3
OUTAGE_SECONDS = 1.5


class Cluster(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.mailbox = folder / "mailbox"
        self.mailbox.touch()
        self.nodes = [Site(folder / name) for name in "ab"]

    def start(self):
        self.next_hop = self.enter_context(running_next_hop(self.mailbox))
        self.database = self.enter_context(running_postgresql(own_disk=True))
        self.broker = self.enter_context(running_broker())
        peers = {"ledger.url": self.database.url(), "amqp.url": self.broker.url, "workers": 2}
        for node in self.nodes:
            self.callback(node.kill)
            node.set(peers).relay_to(self.next_hop.port).train().start()
            wait_for(lambda node=node: node.metric("amqp_up"), "the queues")

    def faults(self):
        """Each breaks something, and mends it after an outage."""
        parts = [self.next_hop, self.nodes[0], self.database, self.broker, self.nodes[1]]
        return [self._kill_workers, *map(_killing, parts), self._fill_disk]

    def _kill_workers(self, outage):
        for node in self.nodes:
            started = len(node.events("ready"))
            os.kill(node.worker_pids()[0], signal.SIGKILL)
            wait_for(lambda node=node, n=started: len(node.events("ready")) > n, "a new worker")

    def _fill_disk(self, outage):
        ballast = self.database.disk / "ballast"
        subprocess.run(["dd", "if=/dev/zero", f"of={ballast}", "bs=1M"], stderr=subprocess.DEVNULL)
        wait_for(lambda: "No space left" in self.database.log(), "the database to feel it")
        time.sleep(outage)
        ballast.unlink()
        # With no room for its journal, PostgreSQL may have stopped.
        if not self.database.answers():
            self.database.kill()
            self.database.start()


def _killing(part):
    def fault(outage):
        part.kill()
        time.sleep(outage)
        part.start()

    return fault


def drive(cluster, traffic, numbers):
    """Half by SMTP and half by queue, in as many phases as there are faults."""
    faults = cluster.faults()
    size = -(-len(numbers) // len(faults))
    seconds = max(LEAST_PHASE_SECONDS, size / RATE)
    with ThreadPoolExecutor(4) as pool:
        for phase, fault in enumerate(faults):
            share = numbers[phase * size : (phase + 1) * size]
            clients = [traffic.send_mail, traffic.send_mail, traffic.publish, traffic.publish]
            pause = seconds / len(share) * len(clients)
            sending = [
                pool.submit(client, [number for number in share if number % 4 == lane], pause)
                for lane, client in enumerate(clients)
            ]
            time.sleep(seconds / 5)
            fault(max(OUTAGE_SECONDS, seconds / 5))
            for client in sending:
                client.result()


def learned(url):
    """How often each report is in the ledger, if with the right label."""
    with contextlib.closing(Postgresql(url)) as db:
        rows = reports.select(db, "WHERE source <> 'import'")
        excerpts = (messages.of_report(db, row.message).excerpt for row in rows)
        numbers = [number_of(excerpt.header("message-id")) for excerpt in excerpts]
    return Counter(n for n, row in zip(numbers, rows, strict=True) if row.label == label_of(n))


def run(folder, count):
    numbers, finished = range(FIRST_NUMBER, FIRST_NUMBER + count), threading.Event()
    with (
        Cluster(folder) as cluster,
        cluster.mailbox.open("rb") as file,
        ThreadPoolExecutor() as pool,
    ):
        cluster.start()
        traffic, url = Traffic(cluster.nodes, cluster.broker), cluster.database.url()
        readers = [
            pool.submit(traffic.read_next_hop, file, finished.is_set),
            pool.submit(traffic.read_queues, finished.is_set),
        ]
        try:
            drive(cluster, traffic, numbers)
            wait_for(lambda: traffic.arrived.keys() == {*numbers}, "every message", 180)
            wait_for(lambda: len(traffic.reported) == count // REPORT_EVERY, "the reports", 180)
            wait_for(lambda: learned(url).keys() == traffic.reported, "every lesson", 180)
        finally:
            finished.set()
            for reader in readers:
                reader.result()
        rebuilt = cluster.nodes[0].digest()
        for node in cluster.nodes:
            held = node.through_each_worker(node.live_digest)
            assert held == [rebuilt] * 2
        assert not traffic.damaged
        assert set(learned(url).values()) == {1}
        assert not cluster.broker.client().depth("dead")
    return traffic


def measure(_, folder):
    traffic = run(folder, 50_000)
    show("arrived intact", f"{len(traffic.arrived):,} messages")
    show("learned once", f"{len(traffic.reported):,} reports; all four workers equal a rebuild")
    show("sent again", dict(traffic.retries))
    for name, lanes in (("SMTP", (0, 1)), ("queue", (2, 3))):
        copies = [ids for number, ids in traffic.arrived.items() if number % 4 in lanes]
        extra = sum(len(ids) - 1 for ids in copies)
        renamed = sum(len(set(ids)) - 1 for ids in copies)
        show(f"duplicates by {name}", f"{extra}, of which {renamed} under a new verdict id")
