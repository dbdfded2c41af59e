"""SMTP in to relay out, with every rule on: CPU beside Rspamd, latency, workers and stalls."""

import base64
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.bench.every_rule import site_with_every_rule
from tests.bench.load import on_the_wire, send
from tests.bench.meter import cpu_seconds, megabytes, milliseconds, sampling_memory, show
from tests.bench.next_hop import running_next_hop
from tests.bench.rspamd import running_rspamd
from tests.support.site import HAMSIFT

RSPAMD_MESSAGES = 2000
WARM_UP = 500


def full_load(site, wires, connections=10):
    """Messages a CPU-second of all the daemon's processes, and a second by the clock."""
    before, started = cpu_seconds(site.process.pid), time.perf_counter()
    count = len(send(site.ports["smtp"], wires, connections))
    elapsed = time.perf_counter() - started
    time.sleep(0.2)  # For the last verdicts to be stored.
    return count / (cpu_seconds(site.process.pid) - before), count / elapsed


def measure(corpus, folder):
    with (
        running_next_hop() as next_hop,
        site_with_every_rule(corpus, folder, next_hop) as site,
        running_rspamd(folder / "rspamd") as rspamd,
    ):
        rspamd.learn(corpus.lessons[:RSPAMD_MESSAGES])
        empty, earlier, rounds = site.ledger_bytes(), site.json("stats")["verdicts"], []
        for _ in range(corpus.rounds):
            site.set({"workers": 2}).start()
            two, _ = full_load(site, corpus.wires, 20)
            site.stop()
            site.set({"workers": 1}).start()
            with sampling_memory(site.process.pid) as sizes:
                one = full_load(site, corpus.wires)
            site.stop()
            theirs = RSPAMD_MESSAGES / rspamd.scan(corpus.unseen(RSPAMD_MESSAGES))
            rounds.append((*one, two, theirs, median(sizes), max(sizes)))
        one, by_clock, two, theirs, usual, peak = map(median, zip(*rounds, strict=True))
        show(
            "one worker", f"{one:,.0f} a CPU-second; Rspamd {theirs:,.0f}; {one / theirs:.2f} times"
        )
        show("two workers", f"{two:,.0f} a CPU-second; CPU a message {one / two - 1:+.0%}")
        show("memory with helpers", f"{usual:.0f} MB, and {peak:.0f} at most")
        stored = site.json("stats")["verdicts"] - earlier
        show("ledger", f"{(site.ledger_bytes() - empty) / stored:,.0f} bytes a verdict")

        send(site.start().ports["smtp"], corpus.wires[:WARM_UP])
        for name, port in (("with hamsift", site.ports["smtp"]), ("without", next_hop.port)):
            latencies = send(port, corpus.wires, rate=by_clock / 2)
            show(f"latency {name}", f"{milliseconds(latencies)}, at {by_clock / 2:,.0f} a second")


def stalls(corpus, folder):
    """Latency at 200 messages a second while something large goes on."""
    attachment = base64.encodebytes(random.Random(0).randbytes(36 * 2**20))
    head = b"Subject: big\nContent-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n"
    huge = on_the_wire(head + attachment)
    with running_next_hop() as next_hop, site_with_every_rule(corpus, folder, next_hop) as site:
        port = site.start().ports["smtp"]
        send(port, corpus.wires[:WARM_UP])
        relabelled = ["--spam", folder / "lessons/ham", "--ham", folder / "lessons/spam"]
        importing = [HAMSIFT, "train", *relabelled]
        for name, disturb in {
            "nothing else": lambda: None,
            "50 MB messages": lambda: send(port, [huge] * 5, 1, rate=0.5),
            "an import": lambda: subprocess.check_output(importing, env=site.environment()),
            "scrapes": lambda: [(site.get("/metrics"), time.sleep(0.5)) for _ in range(16)],
        }.items():
            with ThreadPoolExecutor(1) as pool:
                disturbance = pool.submit(disturb)
                show(f"with {name}", milliseconds(send(port, corpus.wires[:2000], rate=200)))
                disturbance.result()
        show("peak of one process", f"{megabytes(site.process.pid, 'VmHWM'):.0f} MB")
