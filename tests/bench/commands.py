"""`hamsift train` and `hamsift score` beside `bogofilter -b`, start-up included."""

import shutil
from statistics import median

from tests.bench.meter import cpu_of, show
from tests.support.site import HAMSIFT, Site

FILES = 10_000


def bogofilter(folder, option, paths):
    names = "".join(f"{path}\n" for path in paths)
    folder.mkdir(exist_ok=True)
    # Its status tells the last verdict; 3 is an error.
    command = ["bogofilter", "-C", "-d", folder, option, "-b"]
    return cpu_of(command, statuses=(0, 1, 2), input=names, text=True)


def compare(name, count, rounds):
    ours, theirs = (count / median(seconds) for seconds in zip(*rounds, strict=True))
    show(name, f"{ours:,.0f} a CPU-second; bogofilter {theirs:,.0f}; {ours / theirs:.2f} times")


def measure(corpus, folder):
    site, words = Site(folder / "site"), folder / "bogofilter"
    arguments, env = corpus.training_arguments(folder), site.environment()

    def train():
        for old in (site.data, words):
            shutil.rmtree(old, ignore_errors=True)
        return cpu_of([HAMSIFT, "train", *arguments], env=env), sum(
            bogofilter(words, option, sorted((folder / label).iterdir()))
            for option, label in (("-s", "spam"), ("-n", "ham"))
        )

    def score(paths):
        return cpu_of([HAMSIFT, "score", *paths], env=env), bogofilter(words, "-T", paths)

    # The two take turns, so that a change in the machine's speed falls on both.
    compare("train", len(corpus.lessons), [train() for _ in range(corpus.rounds)])
    compare("score", FILES, [score(corpus.unseen(FILES)) for _ in range(corpus.rounds)])
