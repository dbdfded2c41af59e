"""Measures search.

python -m tests.bench.search pasted FOLDER...       do pasted subjects find their mail?
python -m tests.bench.search sqlite|postgresql [N]  how long does it take among N verdicts?
"""

import contextlib
import email.policy
import random
import sys
import tempfile
import time
from email.parser import BytesHeaderParser
from pathlib import Path

from hamsift.core.ids import first_id
from hamsift.core.ledger import verdicts
from hamsift.core.message import Envelope
from hamsift.search import finding, indexing
from hamsift.search.filters import Search
from hamsift_filters import read_mail
from hamsift_filters.message import Excerpt
from tests.peers.postgresql import running_postgresql
from tests.support.scratch import Scratch

SAMPLE = 400


def index(scratch):
    started = time.process_time()
    list(indexing.Indexer().catch_up(scratch.learner.db, scratch.now + 10**6))
    each = (time.process_time() - started) / verdicts.count(scratch.learner.db)
    print(f"indexing: {each * 1e6:.0f} µs of CPU a verdict")


def pasted(scratch, folders):
    """The standard library decodes each subject, as a mail program would."""
    parser, subjects = BytesHeaderParser(policy=email.policy.default), {}
    for folder in folders:
        files = sorted(Path(folder).glob("*.eml"))
        for file in random.Random(0).sample(files, min(SAMPLE, len(files))):
            raw = file.read_bytes()
            if subject := str(parser.parsebytes(raw)["subject"] or "").strip():
                subjects[scratch.deliver_excerpt(read_mail(raw)).id] = subject
    index(scratch)
    missed = 0
    for name, subject in subjects.items():
        rows = finding.run(scratch.view(), Search(text=subject), "", 1000).rows
        stored = verdicts.get(scratch.learner.db, name)
        if stored.fingerprint not in [row.verdict.fingerprint for row in rows]:
            missed += 1
            print(f"missed {subject[:70]!r}, stored as {stored.excerpt.header('subject')[:70]!r}")
    print(f"{len(subjects) - missed} of {len(subjects)} subjects found")


def fill(scratch, count):
    """Subjects of five words out of 20,000, and random queue ids. Gives an early queue id."""
    db, rng = scratch.learner.db, random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(4, 8))) for _ in range(20_000)]
    model = verdicts.get(db, scratch.deliver("ham", 1).id)
    for start in range(0, count, 2000):
        rows = []
        for number in range(start, start + 2000):
            subject = " ".join(["about", *rng.choices(words, k=4)])
            headers = ("from", f"{words[number % 997]}@far.example"), ("subject", subject)
            queue_id = f"{rng.getrandbits(40):010X}"
            envelope = Envelope(recipients=(f"user{number % 500}@site.test",), queue_id=queue_id)
            rows.append(
                model._replace(
                    id=f"{first_id(scratch.now + number / 10)}{number:020x}",
                    origin=None,
                    fate="passed" if number % 50_000 else "rejected",
                    excerpt=Excerpt(number, headers),
                    envelope=envelope,
                )
            )
        with db.writing(durable=False):
            db.insert(f"verdicts ({verdicts.COLUMNS})", list(map(verdicts.packed, rows)))
        if not start:
            early = queue_id
    return early


def speed(scratch, count):
    rare = fill(scratch, count)
    index(scratch)
    size = scratch.learner.db.value("SELECT sum(size) FROM search_blocks")
    print(f"index: {size / count:.0f} bytes a verdict")
    for name, query in {
        "rare word": {"text": rare},
        "common word": {"text": "about"},
        "absent word": {"text": "xylophone"},
        "absent word of three letters": {"text": "zzz"},
        "address": {"text": "user7@site.test"},
        "filter alone": {"fate": "rejected"},
    }.items():
        wall, cpu = time.perf_counter(), time.process_time()
        rows = finding.run(scratch.view(), Search(**query), "", 25, in_bodies=True).rows
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{name}: {len(rows)} rows, {wall:.3f} s, of which {cpu:.3f} s is our CPU")
        cpu = time.process_time()
        total = finding.count(scratch.view(), Search(**query), in_bodies=True)
        print(f"  counting them: {total}, {time.process_time() - cpu:.3f} s of our CPU")


def main(what, *rest):
    with contextlib.ExitStack() as stack:
        environment = {"DATA_DIR": stack.enter_context(tempfile.TemporaryDirectory())}
        if what == "postgresql":
            environment["LEDGER__URL"] = stack.enter_context(running_postgresql()).new_database()
        scratch = stack.enter_context(contextlib.closing(Scratch(environment)))
        if what == "pasted":
            pasted(scratch, rest)
        else:
            speed(scratch, int(rest[0]) if rest else 10**6)


if __name__ == "__main__":
    main(*sys.argv[1:])
