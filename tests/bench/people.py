"""What 10,000 users and a million correspondents cost a worker, beside a site with none.

python -m tests.bench.people INDEX
"""

import argparse
import asyncio
import contextlib
import random
import shutil
import tempfile
import time
from pathlib import Path

import uvloop
from msgspec import msgpack

from hamsift.core.ids import key_of
from hamsift.core.ledger import facts, journal
from hamsift.core.ledger.facts import Fact
from hamsift.core.message import Envelope
from hamsift.features import new_learner
from hamsift.senders.correspondents import remember_sent
from hamsift.senders.identity import sender_of
from hamsift.senders.known import Bearer, Habits, Listing, Wish
from hamsift.senders.lists import add_listings
from hamsift.senders.outgoing import SentMail
from hamsift.settings import load_settings
from hamsift.store.fact_kinds import FactKind
from hamsift_filters import read_mail
from tests.bench.corpus import Corpus
from tests.bench.load import Client
from tests.bench.meter import cpu_seconds, megabytes, show
from tests.bench.next_hop import running_next_hop
from tests.support.site import Site

USERS = [f"user{number}@site.test" for number in range(10_000)]
CORRESPONDENTS_EACH = 100
ANSWERABLE_EACH = 20
WISHES_EACH = 5
LISTINGS = 5000
GOOD_SENDERS = 10_000
TURN_MESSAGES = 100


def opened(site):
    learner = new_learner(load_settings(str(site.config), {}), sees_envelopes=True)
    learner.open()
    return learner


def populate(site, authors):
    """Two thirds of the users have written to the author of the mail that they will get."""
    learner, chance = opened(site), random.Random(0)
    for start in range(0, len(USERS), 1000):
        sent = []
        for number in range(start, start + 1000):
            others = [f"friend{n}@far{number}.test" for n in range(CORRESPONDENTS_EACH - 1)]
            others.insert(0, authors[number] if number % 3 else "friend@far.test")
            user = {USERS[number]}
            sent.append(SentMail(user, set(others[:ANSWERABLE_EACH]), f"{number}@site.test"))
            sent.append(SentMail(user, set(others[ANSWERABLE_EACH:]), ""))
        remember_sent(learner, sent)
    add_listings(
        learner, [Listing(USERS[2 * n], f"@listed{n}.test", n % 2 == 0) for n in range(LISTINGS)]
    )
    # Only the facts that lessons leave, so that both sites have the same model.
    rows = [
        (FactKind.WISH, key_of(user, subject), Wish("ham", 10**5, ("news.example.com",)))
        for user in USERS
        for subject in [chance.choice(authors), *(f"{n}@news.test" for n in range(1, WISHES_EACH))]
    ]
    for number in range(GOOD_SENDERS):
        domain, phrases = f"shop{number}.test", [chance.getrandbits(28) for _ in range(64)]
        rows.append((FactKind.HABITS, key_of(domain), Habits(20, 0, True, (), 0, ())))
        bearer = Bearer(domain, 20, True, (domain, "cdn.example.com"), tuple(phrases))
        rows.append((FactKind.NAME, key_of(f"shop{number}"), [bearer]))
    with learner.db.writing():
        head = journal.read_head(learner.db)
        stored = [Fact(kind, key, msgpack.encode(value)) for kind, key, value in rows]
        facts.write(learner.db, stored, time.time(), head.last_fact)
        head.last_fact += len(stored)
        journal.write_head(learner.db, head)
    learner.db.close()


async def deliver(port, mail):
    queue = iter(mail)

    async def sender():
        async with Client.connect(port) as client:
            for wire, user in queue:
                assert (await client.send(wire, user.encode())).startswith(b"250")

    await asyncio.gather(*(sender() for _ in range(10)))


def smtp_microseconds(sites, wires):
    """The sites take short turns, so that other load on the machine falls on both alike."""
    mail, chance = list(zip(wires, USERS, strict=True)), random.Random(0)
    before = [cpu_seconds(site.process.pid) for site in sites]
    for start in range(0, len(mail), TURN_MESSAGES):
        for site in chance.sample(sites, len(sites)):
            uvloop.run(deliver(site.ports["smtp"], mail[start : start + TURN_MESSAGES]))
    time.sleep(0.2)  # For the last verdicts to be stored.
    after = [cpu_seconds(site.process.pid) for site in sites]
    return [1e6 * (b - a) / len(mail) for a, b in zip(before, after, strict=True)]


def policy_microseconds(site, excerpts):
    learner = opened(site)
    learner.follow()
    opinions = learner.policy.scorer.opinions(excerpts)
    envelopes = [Envelope(sender="a@far.test", recipients=(user,)) for user in USERS]
    started = time.process_time()
    for opinion, envelope in zip(opinions, envelopes, strict=False):
        learner.policy.decide(opinion, envelope)
    spent = time.process_time() - started
    learner.db.close()
    return 1e6 * spent / len(opinions)


def measure(corpus, folder):
    excerpts = [read_mail(path.read_bytes()) for path in corpus.unseen(len(USERS))]
    with contextlib.ExitStack() as stack:
        empty, full = stack.enter_context(corpus.trained_site(folder)), Site(folder / "full")
        stack.callback(full.kill)
        shutil.copytree(empty.data, full.data)
        # Training shows how its senders arrive. The site with none must not know even that.
        empty.sql("DELETE FROM facts")
        populate(full, [sender_of(excerpt).address for excerpt in excerpts])
        sites, next_hop = {"none": empty, "full": full}, stack.enter_context(running_next_hop())
        for name, site in sites.items():
            show(f"{name}: the rules", f"{policy_microseconds(site, excerpts):.0f} µs a message")
            pid = site.relay_to(next_hop.port).start().process.pid
            show(f"{name}: start-up", f"{cpu_seconds(pid):.1f} CPU-seconds")
        costs = smtp_microseconds([empty, full], corpus.wires)
        for (name, site), cost in zip(sites.items(), costs, strict=True):
            steady, peak = (megabytes(site.process.pid, field) for field in ("VmRSS", "VmHWM"))
            show(f"{name}: memory", f"{steady:.0f} MB, peak {peak:.0f} MB")
            show(f"{name}: SMTP", f"{cost:.0f} µs a message")
        show("more CPU", f"{costs[1] / costs[0] - 1:+.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path, help="a TREC-style index of real mail")
    with tempfile.TemporaryDirectory(prefix="bench") as scratch:
        measure(Corpus.from_index(parser.parse_args().index), Path(scratch))
