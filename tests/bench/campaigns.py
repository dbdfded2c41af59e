"""How well near-copies are grouped, and what grouping costs.

python -m tests.bench.campaigns [--texts INDEX ...] [--mail INDEX-or-FOLDER ...]

Of an index only the ham is read.
"""

import argparse
import contextlib
import os
import random
import re
import string
import tempfile
import time
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import msgpack

from hamsift.campaigns.examples import CampaignLabel
from hamsift.campaigns.grouping import Grouper
from hamsift.campaigns.labels import EXAMPLES, MOST_LABELS
from hamsift.campaigns.rule import LabelledCampaigns
from hamsift.core.ledger import verdicts
from hamsift.core.message import NO_ENVELOPE, Inlet
from hamsift.core.verdict import Fate
from hamsift.features import FEATURES, new_learner
from hamsift.settings import load_settings
from hamsift.sources.mailboxes import read_index
from hamsift.store.fact_kinds import FactKind
from hamsift_filters import Excerpt, read_mail, read_text
from hamsift_filters.copies import sketch
from tests.bench.meter import show
from tests.support import variants

# What a busy worker gathers between two rounds of grouping.
BATCH = 250
SCORED_TOGETHER = 10
# A message is a different text if it has less than this likeness to its campaign's first.
SAME_TEXT = 0.7


def grouped(excerpts):
    """The places of each campaign's messages, largest first, and the CPU time of grouping one."""
    with tempfile.TemporaryDirectory() as folder:
        learner = new_learner(load_settings(os.devnull, {"HAMSIFT_DATA_DIR": folder}))
        with contextlib.closing(learner.db) as db:
            learner.open()
            decisions, draw = map(learner.policy.judge, excerpts), verdicts.Draw(0)
            rows = [
                verdicts.row_for(d, Inlet.HTTP, NO_ENVELOPE, Fate.PASSED, draw) for d in decisions
            ]
            verdicts.store(db, rows, FEATURES)
            grouper, started = Grouper(), time.process_time()
            for start in range(0, len(rows), BATCH):
                grouper.take(db, rows[start : start + BATCH])
            seconds = (time.process_time() - started) / len(rows)
            placed = dict(db.run("SELECT verdict, campaign FROM copies"))
    campaigns = defaultdict(list)
    for place, row in enumerate(rows):
        if row.id in placed:
            campaigns[placed[row.id]].append(place)
    return sorted(campaigns.values(), key=len, reverse=True), seconds


def words(excerpt):
    return re.findall(r"[^\W\d]+", f"{excerpt.header('subject')} {excerpt.text}".lower())[:300]


def likeness(one, other):
    """By the order of their words, so it owes nothing to the sketch."""
    return SequenceMatcher(None, words(one), words(other), autojunk=False).ratio()


def measure(name, excerpts):
    print(f"{name}, {len(excerpts):,} messages")
    campaigns, added = grouped(excerpts)
    strays = sum(
        likeness(excerpts[first], excerpts[place]) < SAME_TEXT
        for first, *rest in campaigns
        for place in rest
    )
    show("in campaigns", f"{sum(map(len, campaigns)):,} in {len(campaigns):,}")
    show("largest", ", ".join(str(len(each)) for each in campaigns[:6]))
    show("with a different text", f"{strays}, or {strays / len(excerpts):.2%}")
    show("grouping", f"{added * 1e6:.0f} µs a message")
    show_label_costs(excerpts)


def varied(excerpt, count, chance):
    """Copies of a message's text, each with two words changed."""
    copies = []
    for _ in range(count):
        parts = excerpt.text.split()[:200] or [""]
        for place in chance.choices(range(len(parts)), k=2):
            parts[place] = "".join(chance.choices(string.ascii_lowercase, k=5))
        copies.append(Excerpt(0, text=" ".join(parts)))
    return copies


def labelled_with(changes):
    labelled = LabelledCampaigns()
    labelled.update(FactKind.CAMPAIGN, changes)
    return labelled


def finding_cost(trials):
    """Each trial has the labels that stand, and a batch of messages."""
    started = time.process_time()
    for labelled, batch in trials:
        labelled.resembled_by(batch)
    return f"{(time.process_time() - started) / len(trials) / SCORED_TOGETHER * 1e6:.0f} µs"


def show_label_costs(excerpts):
    """Some of the messages become labelled campaigns, and others stand for the rest of the mail."""
    chance = random.Random(0)
    texts = chance.sample(excerpts, min(MOST_LABELS, len(excerpts) // 2))
    rest = [each for each in excerpts if each not in texts]
    changes = []
    for lesson, text in enumerate(texts):
        examples = sketch(varied(text, EXAMPLES, chance)).tobytes()
        label = CampaignLabel("spam", lesson, "", examples, frozenset())
        changes.append((lesson, lesson, msgpack.encode(label)))
    alone, together = [labelled_with([each]) for each in changes], labelled_with(changes)
    copies = [varied(text, SCORED_TOGETHER, chance) for text in texts]
    others = [chance.choices(rest, k=SCORED_TOGETHER) for _ in texts]
    for name, batches in (("a copy", copies), ("other mail", others)):
        one = finding_cost(list(zip(alone, batches, strict=True)))
        many = finding_cost([(together, batch) for batch in batches])
        show(f"labels, {name}", f"{one} with one, and {many} with {len(texts)}")
    started = time.process_time()
    together.update(FactKind.CAMPAIGN, changes[:1])
    show("changing a label", f"{(time.process_time() - started) * 1e3:.1f} ms")


def files_in(path):
    if path.is_dir():
        return sorted(path.glob("*.eml"))
    return [file for label, _, file in read_index(path) if label == "ham"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--texts", "--mail"):
        parser.add_argument(flag, nargs="+", type=Path, default=[])
    args = parser.parse_args()
    print("The largest campaign among 300 variants, in five runs")
    for name in variants.TEXTS:
        runs = [grouped(variants.excerpts(name, 300, seed=n)) for n in range(5)]
        show(name, ", ".join(str(len(campaigns[0])) for campaigns, _ in runs))
    four = [variants.excerpts(name, 300) for name in list(variants.TEXTS)[:4]]
    flood, seconds = grouped([each for row in zip(*four, strict=True) for each in row])
    show("four texts at once", f"{[len(each) for each in flood]}, {seconds * 1e6:.0f} µs a message")
    for path in args.texts:
        measure(path, [read_text(file.read_text(errors="replace")) for file in files_in(path)])
    for path in args.mail:
        files, started = files_in(path), time.process_time()
        excerpts = [read_mail(file.read_bytes()) for file in files]
        seconds = (time.process_time() - started) / len(files)
        measure(path, excerpts)
        show("reading, to compare", f"{seconds * 1e6:.0f} µs a message")


if __name__ == "__main__":
    main()
