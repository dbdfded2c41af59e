"""Measure what each tuned parameter of the default model is worth: see docs/internals/models.md.

    python -m tests.bench.parameters INDEX... [--text INDEX]... [--try NAME=VALUE[,NAME=VALUE]]...

Each trial changes the parameters and runs every case on every index. Every draw is seeded. A case
is graded by 1-ROCA, since the threshold follows any mere shift of the score. Only `copies` is
graded by its errors at a fixed threshold.
"""

import argparse
import math
import random
from collections import defaultdict
from dataclasses import fields, replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from hamsift_filters import ModelSpec, Scoring
from hamsift_filters.features.hashing import Hasher
from hamsift_filters.models.parameters import TUNED
from hamsift_filters.models.weighted import WeightedModel
from tests.bench import robustness
from tests.bench.robustness import THRESHOLD, is_spam, only, scores_of, shuffled

# The value at which the code could do without a parameter. One that has none is doubled.
OFF = {
    "gram_balance": 1,
    "gram_caution": 0,
    "gram_head_start": TUNED.word_head_start,
    "word_balance": 1,
    "word_caution": 0,
    "word_head_start": TUNED.gram_head_start,
    "site_share": math.inf,
    "site_head_start": 0,
    "strong_pull": 0,
    "weak_word": 0,
    "neutral_grams": 1,
    "neutral_facts": 1,
    "neutral_words": 1,
    "neutral_word_section": TUNED.neutral_gram_section,
    "facts_weight": 0,
    "words_weight": 0,
    "padding_gap": 0,
    "padding_weight": 0,
    "neutral_end_words": TUNED.neutral_words,
    "half_ready_lessons": 0,
    "rare_junk_lean": 0,
    "rare_junk_log_ratio": 1,
    "surprise_steepness": 0,
    "surprise_offset": 0,
    "surprise_word_share": 1,
    "surprise_word_bonus": 0,
    "doubt_from": math.inf,
    "doubt_steepness": 1e9,
    "doubt_lessons": 1e-9,
    "doubted_grams": 0,
}
TESTED = 1000
FLIPPED = 0.03


class RememberingHasher(Hasher):
    """No parameter changes a feature, so all trials share one hashing of the corpus."""

    def __init__(self):
        super().__init__()
        self.known = {}

    def many(self, excerpts):
        key = tuple(excerpts)
        if key not in self.known:
            self.known[key] = super().many(excerpts)
        return self.known[key]

    def one(self, excerpt):
        return self.many([excerpt])


def ranking(scores, messages):
    return robustness.roc_loss(np.asarray(scores), is_spam(messages))


class Cases:
    """The messages of each case, drawn once so that every trial sees the same ones."""

    def __init__(self, corpus):
        rng, other = random.Random(0), {"ham": "spam", "spam": "ham"}
        self.hasher = RememberingHasher()
        self.corpus = corpus
        self.flipped = [other[y] if rng.random() < FLIPPED else y for _, y in corpus]
        mixed = shuffled(corpus, 0)
        held_out = min(TESTED, len(corpus) // 3)
        self.tests, self.pool = mixed[:held_out], mixed[held_out:]
        self.draws = {
            "few": [self.draw(25, 25, seed) for seed in range(3)],
            "little ham": [self.draw(25, 1250, 0), self.draw(100, 1250, 1)],
            "little spam": [self.draw(1250, 25, 0)],
            "narrow ham": [robustness.one_kind_of_ham(self.pool, 0)],
        }
        self.lessons = self.pool[:1000]
        words = robustness.ham_words(self.lessons)
        self.padded = only(self.tests, "ham") + [
            (robustness.padded(excerpt, rng.choice(["before", "after"]), True, words, rng), label)
            for excerpt, label in only(self.tests, "spam")
        ]
        scores = scores_of(self.trained(self.lessons, TUNED), self.tests)
        self.reports = [
            (excerpt, label)
            for (excerpt, label), score in zip(self.tests, scores, strict=True)
            if (score >= THRESHOLD) != (label == "spam")
        ]
        # People also change their minds, as when a newsletter becomes unwelcome.
        self.reports += [(excerpt, other[label]) for excerpt, label in self.tests[:100]]

    def draw(self, ham, spam, seed):
        mixed = shuffled(self.pool, seed)
        return shuffled(only(mixed, "ham")[:ham] + only(mixed, "spam")[:spam], seed)

    def trained(self, lessons, parameters):
        model = WeightedModel(ModelSpec(), Scoring(), parameters, self.hasher)
        for excerpt, label in lessons:
            model.learn(excerpt, label)
        return model

    def replay(self, labels, parameters):
        model, scores = self.trained([], parameters), []
        for (excerpt, _), label in zip(self.corpus, labels, strict=True):
            scores.append(model.assess(excerpt).score)
            model.learn(excerpt, label)
        return ranking(scores, self.corpus)

    def run(self, parameters):
        yield "in order", self.replay([label for _, label in self.corpus], parameters)
        yield "flipped", self.replay(self.flipped, parameters)
        for case, draws in self.draws.items():
            scores = [scores_of(self.trained(each, parameters), self.tests) for each in draws]
            yield case, np.mean([ranking(each, self.tests) for each in scores])
        model = self.trained(self.lessons, parameters)
        yield "padded", ranking(scores_of(model, self.padded), self.padded)
        scores = []
        for excerpt, label in self.reports:
            increment = model.learn(excerpt, label)
            scores.append(model.assess(robustness.near_copy(excerpt)).score)
            model.subtract(excerpt, label, increment)
        # These are chosen for being misjudged, so their ranking means nothing.
        yield "copies", 100 * np.mean((np.array(scores) >= THRESHOLD) != is_spam(self.reports))


def every_trial():
    names = [field.name for field in fields(TUNED)]
    return [{name: OFF.get(name, 2 * getattr(TUNED, name))} for name in names]


def trial(text):
    pairs = (pair.split("=") for pair in text.split(","))
    changes = {name: float(value) for name, value in pairs}
    replace(TUNED, **changes)  # Refuses an unknown name before any corpus is read.
    return changes


def worth(tried, tuned):
    """Give the geometric mean change in a case's grade, over the indexes where it has errors."""
    ratios = [ours / theirs for ours, theirs in zip(tried, tuned, strict=True) if ours and theirs]
    return f"{geometric_mean(ratios or [1]) - 1:+.0%}"


def main():
    parser = argparse.ArgumentParser(description="Measure what each parameter is worth.")
    parser.add_argument("mail", nargs="*", type=Path, metavar="INDEX")
    parser.add_argument("--text", action="append", default=[], type=Path, metavar="INDEX")
    parser.add_argument("--limit", type=int, default=3000, help="messages read from each index")
    parser.add_argument("--try", action="append", type=trial, dest="trials", metavar="NAME=VALUE")
    arguments = parser.parse_args()
    if not arguments.mail + arguments.text:
        parser.error("give at least one index")
    results = defaultdict(lambda: defaultdict(list))
    for kind in ("mail", "text"):
        for index in getattr(arguments, kind):
            cases = Cases(robustness.read_corpus(index, kind, arguments.limit))
            print(f"{index}: each case's grade, in %")
            for changes in [{}, *(arguments.trials or every_trial())]:
                name = ",".join(f"{key}={value:g}" for key, value in changes.items()) or "tuned"
                cells = []
                for case, found in cases.run(replace(TUNED, **changes)):
                    results[name][case].append(found)
                    cells.append(f"{case} {found:.4f}")
                print(f"  {name:28}", " | ".join(cells), flush=True)

    tuned = results.pop("tuned")
    print("\nThe change in each grade, over all indexes")
    print(f"{'':28}", *(f"{case:>12}" for case in tuned))
    for name, tried in results.items():
        print(f"{name:28}", *(f"{worth(tried[case], tuned[case]):>12}" for case in tuned))


if __name__ == "__main__":
    main()
