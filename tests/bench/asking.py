"""What a site catches and loses after so many labels, chosen or random, and no reports.

    python -m tests.bench.asking FOLDER [--seeds 10] [--labels 20 50 100 300] [--ways chosen random]

FOLDER has a folder with an `index` for each corpus. The chosen labels and the threshold are those
of `hamsift evaluate --shuffle --ask N --report-rate 0`, and the random labels are imports. The
1,500 messages after the pool are then judged. docs/internals/accuracy.md has the results.
"""

import argparse
import contextlib
import random
from pathlib import Path
from statistics import mean

from hamsift.core.report import Reference, Report, Source
from hamsift.features import new_learner
from hamsift.quality.labelling import Labelling, sample_of
from hamsift.quality.threshold import hold_out, threshold_state
from hamsift.settings import Settings
from hamsift.store.sqlite import Sqlite
from tests.bench.budget import samples_of

CORPORA = ("sa", "enron1", "sms", "youtube-judol", "list-nvdimm")
POOL = TESTED = 1500


def chosen(learner, offered, seed, steps):
    chance = random.Random(f"asking {seed}")
    pool = sample_of(offered, chance)
    session = Labelling(learner, [Reference(excerpt=each.excerpt) for each in pool], chance)
    for step in steps:
        while session.labelled < step and (place := session.question()) is not None:
            session.answer(pool[place].label)
        hold_out(learner, session.excerpts)
        yield step


def at_random(learner, offered, _, steps):
    for step in steps:
        some = offered[:step]
        learner.learn([Report(s.label, Source.IMPORT, Reference(excerpt=s.excerpt)) for s in some])
        hold_out(learner)
        yield step


def run(samples, way, seed, steps):
    samples = list(samples)
    random.Random(f"order {seed}").shuffle(samples)
    tested = samples[POOL : POOL + TESTED]
    excerpts = [each.excerpt for each in tested]
    learner = new_learner(Settings(), Sqlite(None))
    with contextlib.closing(learner.db):
        learner.open()
        policy = learner.policy
        for _ in way(learner, samples[:POOL], seed, steps):
            opinions = policy.scorer.opinions(excerpts)
            junked = {"spam": [], "ham": []}
            for sample, opinion in zip(tested, opinions, strict=True):
                junked[sample.label].append(policy.decide(opinion).junk)
            yield mean(junked["spam"]), mean(junked["ham"]), threshold_state(policy).junk_caught


def main():
    ways = {"chosen": chosen, "random": at_random}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--labels", type=int, nargs="+", default=[20, 50, 100, 300])
    parser.add_argument("--ways", nargs="+", choices=ways, default=list(ways))
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    args = parser.parse_args()
    for name in args.corpora:
        samples = samples_of(args.folder / name)
        for way in args.ways:
            runs = [list(run(samples, ways[way], seed, args.labels)) for seed in range(args.seeds)]
            for step, results in zip(args.labels, zip(*runs, strict=True), strict=True):
                caught, lost, forecast = zip(*results, strict=True)
                print(
                    f"{name}, {step} {way}: caught {mean(caught):.1%} (least {min(caught):.1%}, "
                    f"forecast {mean(forecast):.1%}), lost {mean(lost):.2%} (most {max(lost):.2%})",
                    flush=True,
                )


if __name__ == "__main__":
    main()
