"""Measure the default model where a plain replay does not: see docs/internals/accuracy.md.

    python -m tests.bench.robustness INDEX... [--kind text] [--only NAME]...

Every draw is seeded. The cases are graded by ranking: `caught` is the share of spam that scores
above all but 1 % of the ham. Only `reports` uses a fixed threshold.
"""

import argparse
import math
import random
import time
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np

from hamsift_filters import (
    DEFAULT_SPAM_THRESHOLD,
    ModelSpec,
    Scoring,
    create_model,
    read_mail,
    read_text,
)
from tests.support.disguises import DISGUISES

THRESHOLD = math.log(DEFAULT_SPAM_THRESHOLD / (1 - DEFAULT_SPAM_THRESHOLD))
HAM_LOSS = 0.01
WARM_UP = 1000
PADDING_WORDS = 300


def read_corpus(index, kind, limit=None):
    corpus = []
    for line in index.read_text().splitlines()[:limit]:
        label, name = line.split(maxsplit=1)
        raw = (index.parent / name).read_bytes()
        excerpt = read_text(raw.decode(errors="replace")) if kind == "text" else read_mail(raw)
        corpus.append((excerpt, label))
    return corpus


def trained(lessons, **spec):
    model = create_model(ModelSpec(**spec), Scoring())
    for excerpt, label in lessons:
        model.learn(excerpt, label)
    return model


def scores_of(model, messages):
    return np.array([each.score for each in model.assess_many([pair[0] for pair in messages])])


def replay(lessons):
    model, scores = trained([]), []
    for excerpt, label in lessons:
        scores.append(model.assess(excerpt).score)
        model.learn(excerpt, label)
    return np.array(scores)


def is_spam(messages):
    return np.array([label == "spam" for _, label in messages])


def roc_loss(scores, spam):
    ham = np.sort(scores[~spam])
    below = (ham.searchsorted(scores[spam]) + ham.searchsorted(scores[spam], "right")) / 2
    return 100 * (1 - below.mean() / len(ham))


def figures(scores, spam):
    threshold = np.quantile(scores[~spam], 1 - HAM_LOSS, method="higher")
    return roc_loss(scores, spam), 100 * (scores[spam] > threshold).mean()


def show(name, runs):
    loss, caught = np.mean(runs, axis=0)
    print(f"  {name:32} 1-ROCA {loss:6.3f} %  caught {caught:5.1f} %")


def graded(model, messages):
    return figures(scores_of(model, messages), is_spam(messages))


def shuffled(messages, seed):
    return random.Random(seed).sample(messages, len(messages))


def only(messages, label):
    return [pair for pair in messages if pair[1] == label]


def halves(corpus):
    mixed = shuffled(corpus, 0)[:6000]
    return mixed[: len(mixed) // 2], mixed[len(mixed) // 2 :]


def with_text(excerpt, text):
    """Through the reader again, so that its limit on length applies."""
    return msgspec.structs.replace(excerpt, text=read_text(text).text)


def cold_start(corpus):
    """The first lessons, in several orders; tested on other messages, mean of five draws."""
    show("the first 800", [graded(trained(corpus[:800]), corpus[800:])])
    draws = [shuffled(corpus, seed) for seed in range(5)]
    show("a random 800", [graded(trained(mixed[:800]), mixed[-2000:]) for mixed in draws])
    for count in (25, 100, 400):
        runs = {"mixed": [], "spam first": [], "ham first": []}
        for mixed in draws:
            ham, spam = only(mixed[:-2000], "ham")[:count], only(mixed[:-2000], "spam")[:count]
            orders = shuffled(ham + spam, 0), spam + ham, ham + spam
            for results, lessons in zip(runs.values(), orders, strict=True):
                results.append(graded(trained(lessons), mixed[-2000:]))
        for order, results in runs.items():
            show(f"{count} of each, {order}", results)


def imbalance(corpus):
    """Fifty lessons of one label to each of the other; mean of five draws."""
    for many, few in (("spam", "ham"), ("ham", "spam")):
        runs = []
        for seed in range(5):
            mixed = shuffled(corpus, seed)
            lessons = only(mixed[:-1000], many)[:1250] + only(mixed[:-1000], few)[:25]
            model = trained(shuffled(lessons, 0))
            runs.append(graded(model, mixed[-1000:]))
        show(f"{len(lessons) - 25} {many} to 25 {few}", runs)


def one_kind_of_ham(messages, seed):
    """Lessons of 500 spam, and of the 100 ham that share the most words with one of them."""
    ham = only(messages, "ham")
    typical = set(random.Random(seed).choice(ham)[0].text.split())

    def likeness(pair):
        words = set(pair[0].text.split())
        return len(words & typical) / (len(words | typical) + 1)

    return shuffled(sorted(ham, key=likeness)[-100:] + only(messages, "spam")[:500], seed)


def narrow_ham(corpus):
    """Ham lessons that are all of a kind, tested on ham of every kind; mean of five draws."""
    draws = [shuffled(corpus, seed) for seed in range(5)]
    runs = [
        graded(trained(one_kind_of_ham(mixed[:-1000], seed)), mixed[-1000:])
        for seed, mixed in enumerate(draws)
    ]
    show("500 spam to 100 similar ham", runs)


def calibration(corpus):
    """A replay, after the warm-up: the share of spam among messages given each probability."""
    scores, spam = replay(corpus)[WARM_UP:], is_spam(corpus)[WARM_UP:]
    show("after the warm-up", [figures(scores, spam)])
    chances = (1 + np.tanh(scores / 2)) / 2
    for low, high in pairwise([0, 0.01, 0.1, 0.5, 0.9, 0.98, 0.995, 0.999, 1]):
        inside = (chances > low) & (chances <= high)
        if inside.any():
            print(
                f"  {low:5} to {high:<5} {inside.sum():6} messages"
                f"  given {chances[inside].mean():.4f}  spam {spam[inside].mean():.4f}"
            )


def wrong_labels(corpus):
    """A replay with 1 % of the labels flipped, graded by the true ones; mean of three draws."""
    spam, other = is_spam(corpus), {"ham": "spam", "spam": "ham"}
    for rate, seeds in ((0, 1), (0.01, 3)):
        runs = []
        for rng in map(random.Random, range(seeds)):
            scores = replay([(e, other[y] if rng.random() < rate else y) for e, y in corpus])
            runs.append(figures(scores, spam))
        show(f"{rate:.0%} flipped", runs)


def ham_words(lessons):
    return [word for e, _ in only(lessons, "ham") for word in e.text.split() if word.isalpha()]


def padded(excerpt, place, running, words, rng):
    start = rng.randrange(len(words) - PADDING_WORDS)
    pad = " ".join(
        words[start : start + PADDING_WORDS] if running else rng.choices(words, k=PADDING_WORDS)
    )
    if place == "hidden":
        marks = tuple(sorted({*excerpt.marks, "hidden-text"}))
        return msgspec.structs.replace(excerpt, hidden_text=pad, marks=marks)
    pieces = (pad, excerpt.text) if place == "before" else (excerpt.text, pad)
    return with_text(excerpt, "\n".join(pieces))


def padding(corpus):
    """Spam with 300 words of the site's own ham; then 100 such messages are reported."""
    lessons, tests = halves(corpus)
    model, rng = trained(lessons), random.Random(0)
    words = ham_words(lessons)
    ham, spam = only(tests, "ham"), only(tests, "spam")[:600]

    show("no padding", [graded(model, ham + spam)])
    attacks = []
    for place in ("before", "after", "hidden"):
        for running in (False, True):
            attack = [(padded(excerpt, place, running, words, rng), "spam") for excerpt, _ in spam]
            name = f"{'running text' if running else 'random words'} {place}"
            show(name, [graded(model, ham + attack)])
            attacks.append(attack)
    visible = [attacks[i % 4][i] for i in range(len(spam))]
    for excerpt, label in visible[:100]:
        model.learn(excerpt, label)
    show("visible, after 100 reports", [graded(model, ham + visible[100:])])


def disguised(text, rng):
    def disguise(word):
        if len(word) < 5 or not word.isalpha() or rng.random() < 0.5:
            return word
        at = rng.randrange(1, len(word) - 1)
        return rng.choice(
            [
                word[:at] + word[at] + word[at:],
                word[:at] + word[at + 1] + word[at] + word[at + 2 :],
                word.translate(str.maketrans("oiea", "0134")),
                word.translate(str.maketrans("aeopc", "аеорс")),
                "-".join(word),
            ]
        )

    return " ".join(map(disguise, text.split(" ")))


def disguise(corpus):
    """Spam with half its longer words disguised, without and with the spelling stage."""
    lessons, tests = halves(corpus)
    rng = random.Random(0)
    attack = [(with_text(e, disguised(e.text, rng)) if y == "spam" else e, y) for e, y in tests]
    for kind in ("weighted", "multinomial"):
        for spelling in (False, True):
            model = trained(lessons, kind=kind, spelling=spelling)
            name = f"{kind}{', spelling' if spelling else ''}"
            started = time.process_time()
            show(f"{name}: plain", [graded(model, tests)])
            spent = (time.process_time() - started) / len(tests)
            show(f"{name}: disguised", [graded(model, attack)])
            print(f"    {spent * 1e6:.0f} µs to score a plain message")


def letters(corpus):
    """Spam whose text is wholly in disguised letters, after lessons that were not disguised."""
    lessons, tests = halves(corpus)
    model = trained(lessons)
    for name, write in {"plain": str, **DISGUISES}.items():
        attack = [(with_text(e, write(e.text)) if y == "spam" else e, y) for e, y in tests]
        show(name, [graded(model, attack)])


def near_copy(excerpt):
    headers = tuple((n, v[::-1] if n == "message-id" else v) for n, v in excerpt.headers)
    copy = with_text(excerpt, f"Dear Alex,\n{excerpt.text}")
    return msgspec.structs.replace(copy, headers=headers)


def reports(corpus):
    """Whether reporting a mistake corrects a near copy, with a new id and a line more."""
    lessons, tests = halves(corpus)
    model = trained(lessons[:WARM_UP])
    tests += lessons[WARM_UP:]
    turned = {"ham": [], "spam": []}
    for (excerpt, label), score in zip(tests, scores_of(model, tests), strict=True):
        if (score >= THRESHOLD) != (label == "spam"):
            increment = model.learn(excerpt, label)
            after = model.assess(near_copy(excerpt)).score
            model.subtract(excerpt, label, increment)
            turned[label].append((after >= THRESHOLD) == (label == "spam"))
    for label, results in turned.items():
        print(f"  {label}: {sum(results)} of {len(results)} near copies are judged as reported")


MEASURES = {
    measure.__name__.replace("_", "-"): measure
    for measure in (
        cold_start,
        imbalance,
        narrow_ham,
        calibration,
        wrong_labels,
        padding,
        disguise,
        letters,
        reports,
    )
}


def main():
    parser = argparse.ArgumentParser(description="Measure the default model's robustness.")
    parser.add_argument("indexes", nargs="+", type=Path, metavar="INDEX")
    parser.add_argument("--kind", choices=["mail", "text"], default="mail")
    parser.add_argument("--only", action="append", choices=MEASURES)
    arguments = parser.parse_args()
    for index in arguments.indexes:
        corpus = read_corpus(index, arguments.kind)
        for name in arguments.only or MEASURES:
            print(f"{index}: {name}. {MEASURES[name].__doc__}", flush=True)
            MEASURES[name](corpus)


if __name__ == "__main__":
    main()
