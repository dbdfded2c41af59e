"""Memory over a long run, and a ledger with a million lessons and verdicts."""

import random
import time
from statistics import median

from msgspec.structs import replace

from hamsift.core.ids import DAY, new_id
from hamsift.core.ledger import verdicts
from hamsift.core.message import NO_ENVELOPE, Inlet
from hamsift.core.report import Reference, Report, Source
from hamsift.core.verdict import Action, Fate, Verdict
from hamsift.features import FEATURES, new_learner
from hamsift.quality.audit import Sampler
from hamsift.settings import load_settings
from hamsift.store import open_database
from hamsift_filters import read_mail
from tests.bench.meter import megabytes, megabytes_together, milliseconds, show
from tests.bench.next_hop import running_next_hop
from tests.bench.smtp import full_load
from tests.support.site import Site

MEMORY_MESSAGES = 300_000
BATCH = 1000


def memory(corpus, folder):
    with corpus.trained_site(folder) as site, running_next_hop() as next_hop:
        pid, sizes = site.relay_to(next_hop.port).start().process.pid, []
        for _ in range(6):
            full_load(site, corpus.wires * (MEMORY_MESSAGES // 6 // len(corpus.wires)))
            site.get("/metrics")
            sizes.append(f"{megabytes_together(pid):.0f}")
        show("MB after each 50,000", f"{', '.join(sizes)}, with helpers")


def fill(site, corpus, count):
    """Over 29 days. A tenth of the lessons are people's reports on verdicts."""
    settings, now = load_settings(str(site.config), {}), time.time() - 29 * DAY
    learner = new_learner(settings, open_database(settings), lambda: now)
    learner.open()
    sampler = Sampler(settings.audit.daily_budget, random.Random(0))
    originals = [(label, read_mail(path.read_bytes())) for label, path in corpus.files]
    for start in range(0, count, BATCH):
        rows, reports = [], []
        for number in range(start, start + BATCH):
            label, excerpt = originals[number % len(originals)]
            headers = (*excerpt.headers, ("message-id", f"<{number}@bench.test>"))
            excerpt = replace(excerpt, fingerprint=number, headers=headers)
            now += 29 * DAY / count
            score = (number % 17) * (1 if label == "spam" else -1)
            verdict = Verdict(
                id=new_id(now),
                at=now,
                label=label,
                junk=label == "spam",
                action=Action.PASS,
                score=score,
                threshold=3.9,
                excerpt=excerpt,
            )
            draw = sampler.consider(verdict, Fate.PASSED)
            rows.append(verdicts.row_for(verdict, Inlet.SMTP, NO_ENVELOPE, Fate.PASSED, draw))
            source = Source.IMPORT if number % 10 else Source.API
            reports.append(Report(label, source, Reference(verdict.id), f"user{number % 1000}"))
        verdicts.store(learner.db, rows, FEATURES)
        sampler.refresh(learner.db, now)
        learner.learn(reports)
        # The last snapshot is as far behind as the daemon lets it get.
        if start + 2 * BATCH == count:
            learner.snapshot()
    learner.db.close()


def million(corpus, folder):
    sites = {count: Site(folder / str(count)) for count in (10_000, 1_000_000)}
    for count, site in sites.items():
        fill(site, corpus, count)
    with running_next_hop() as next_hop:
        rounds = {count: [] for count in sites}
        for count, site in [*sites.items()] * 3:
            started = time.perf_counter()
            site.relay_to(next_hop.port).start()
            try:
                ready = time.perf_counter() - started
                rate, _ = full_load(site, corpus.wires)
                scrapes = [_seconds(site.get, "/metrics") for _ in range(20)]
                rounds[count].append((ready, rate, megabytes(site.process.pid, "VmHWM"), scrapes))
            finally:
                site.stop()
    for count, results in rounds.items():
        ready, rate, peak = map(median, list(zip(*results, strict=True))[:3])
        size = sites[count].ledger_bytes() / 2**20
        show(f"{count:,}", f"ready in {ready:.2f} s; {rate:,.0f} a CPU-second; peak {peak:.0f} MB")
        show("  ledger", f"{size:,.0f} MB")
        show("  a scrape", milliseconds([each for result in results for each in result[3]]))


def _seconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started
