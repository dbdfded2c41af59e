"""How a site with no reviewer fares: its estimated figures, and its threshold.

    python -m tests.bench.budget FOLDER [--seeds 10] [--only STUDY...] [--corpora NAME...]

FOLDER has a folder with an `index` for each corpus. Every run is what `hamsift evaluate --shuffle`
does, with the default budget, users who rescue a tenth of the lost ham, and no audit unless it says
so. docs/internals/accuracy.md has the results.
"""

import argparse
import contextlib
import random
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mean

from hamsift.core.ids import DAY
from hamsift.evaluation.corpus import Sample
from hamsift.evaluation.people import Scenario
from hamsift.evaluation.replay import MESSAGES_A_DAY, Replay, replay
from hamsift.quality.windows import quality_over
from hamsift.senders.identity import sender_of
from hamsift.settings import Settings
from hamsift.settings.schema import ThresholdSettings
from hamsift.sources.mailboxes import read_index
from hamsift_filters import read_mail, read_text
from hamsift_filters.quality import Confusion, missed_at

CORPORA = ("sa", "enron1", "enron4", "sms", "youtube-judol", "list-nvdimm", "list-erofs")
TEXTS = ("sms", "youtube-judol")
LISTS = ("list-nvdimm", "list-erofs")
FIGURES = ("recall", "precision", "ham_loss")
SETTINGS = Settings()
BUDGET = SETTINGS.thresholds.ham_loss
USUAL = Scenario(warmup=300, report_rate=0.3, rescue_rate=0.1)
SILENT = Scenario(report_rate=0)


class Studies:
    def __init__(self, folder, corpora, seeds):
        self.corpora, self.seeds = corpora, range(seeds)
        self.read = cache(lambda name: samples_of(folder / name))

    def shuffled(self, name, seed, label=None):
        samples = [each for each in self.read(name) if label in (None, each.label)]
        random.Random(f"order {seed}").shuffle(samples)
        return samples

    def by_corpus(self, scenario):
        everything = []
        for name in self.corpora:
            runs = [
                measure(replay(self.shuffled(name, seed), SETTINGS, replace(scenario, seed=seed)))
                for seed in self.seeds
            ]
            show(name, runs)
            everything += runs
        show("all", everything)

    def usual(self):
        self.by_corpus(USUAL)

    def few_reports(self):
        self.by_corpus(replace(USUAL, report_rate=0.1))

    def many_reports(self):
        self.by_corpus(replace(USUAL, report_rate=0.6))

    def blatant(self):
        self.by_corpus(replace(USUAL, blatant_bias=2))

    def audit(self):
        """In order of arrival, after 1,000 imports, with a 2 % audit and a budget of 0.5 %."""
        settings = Settings(thresholds=ThresholdSettings(ham_loss=0.005))
        audited = Scenario(warmup=1000, report_rate=0.3, audit_rate=0.02)
        for name in self.corpora:
            scenarios = [replace(audited, seed=seed) for seed in self.seeds]
            show(name, [measure(replay(self.read(name), settings, each)) for each in scenarios])

    def no_import(self):
        self.by_corpus(replace(USUAL, warmup=0, reply_rate=0.1))

    def narrow(self, people=SILENT):
        """500 spam and 100 ham of one kind are imported. Then come 100 spam and 300 other ham."""
        ham, spam = (self.shuffled("sa", 0, label) for label in ("ham", "spam"))
        senders = {each: sender_of(each.excerpt) for each in ham}
        domains = Counter(sender.domain for sender in senders.values()).most_common(6)
        kinds = {name: ({s for s in ham if senders[s].domain == name}, spam) for name, _ in domains}
        kinds["sa's lists"] = {each for each in ham if senders[each].list_id}, spam
        for name in LISTS:
            kinds[name] = set(self.shuffled(name, 0, "ham")), self.shuffled(name, 0, "spam")
        for name, (own, junk) in kinds.items():
            runs, taught = [], min(500, len(junk) - 100)
            for seed in self.seeds:
                chance = random.Random(seed)
                imports = chance.sample(sorted(own), min(100, len(own)))
                junk_now = chance.sample(junk, len(junk))
                other = chance.sample([each for each in ham if each not in own], 300)
                live = other + junk_now[taught:][:100]
                stream = imports + junk_now[:taught] + chance.sample(live, len(live))
                scenario = replace(people, warmup=len(imports) + taught, seed=seed)
                runs.append(measure(replay(stream, SETTINGS, scenario)))
            show(name, runs)

    def narrow_reported(self):
        self.narrow(USUAL)

    def mislabelled(self):
        """150 spam and 200 ham are imported, and then 200 more ham as spam. Nobody reports."""
        everything = []
        for name in self.corpora:
            runs = []
            for seed in self.seeds:
                ham, spam = (self.shuffled(name, seed, label) for label in ("ham", "spam"))
                slip = [each._replace(label="spam") for each in ham[200:400]]
                imports = spam[:150] + ham[:200] + slip
                silent = replace(SILENT, warmup=len(imports))
                stream = imports + ham[400:700] + spam[150:250]
                runs.append(measure(replay(stream, SETTINGS, silent)))
            show(name, runs)
            everything += runs
        show("all", everything)

    def new_ham(self):
        """800 of a list's mails are imported. Then 3,000 more arrive, with 1,500 of sa's ham."""
        for name in LISTS:
            runs = []
            for seed in self.seeds:
                own = self.shuffled(name, seed)
                stream = own[800:3800] + self.shuffled("sa", seed, "ham")[:1500]
                random.Random(seed).shuffle(stream)
                scenario = replace(USUAL, warmup=800, seed=seed)
                runs.append(measure(replay(own[:800] + stream, SETTINGS, scenario)))
            show(name, runs)
            over = [each for each in runs if each["ham_loss"] > 2 * BUDGET]
            seen = sum(each["estimated loss"] > 2 * BUDGET for each in over)
            print(f"    over twice the budget in {len(over)} runs; estimated so in {seen}")

    def fall(self):
        """After three days of list-nvdimm, 40 % of a day's spam is worded as its ham is."""
        for seed in self.seeds:
            stream, chance = self.shuffled("list-nvdimm", seed), random.Random(seed)
            unseen_ham = (each for each in stream[4800:] if each.label == "ham")
            last_day = [
                next(unseen_ham)._replace(label="spam")
                if each.label == "spam" and chance.random() < 0.4
                else each
                for each in stream[3800 : 3800 + MESSAGES_A_DAY]
            ]
            scenario = replace(USUAL, warmup=800, seed=seed)
            with contextlib.closing(Replay(SETTINGS, scenario)) as site:
                run, view = site.run(stream[:3800] + last_day), site.learner.view
                before, after = (
                    quality_over(view, view.clock() - ago, DAY).estimated for ago in (DAY, 0)
                )
            true = matrix_of(run.judged[-MESSAGES_A_DAY:]).recall
            low, high = after.recall_interval
            print(
                f"  {before.recall:.1%}, then {after.recall:.1%} ({low:.1%} to {high:.1%})", end=""
            )
            print(f"; truly {true:.1%}")


def samples_of(folder):
    def read(raw):
        return read_text(raw.decode(errors="replace")) if folder.name in TEXTS else read_mail(raw)

    rows = read_index(str(folder / "index"))
    return [Sample(name, label, read(path.read_bytes()).to_bytes()) for label, name, path in rows]


def matrix_of(rows):
    return Confusion.of(((row.said, row.truth, 1) for row in rows), {"spam"})


def measure(run):
    true, estimate, rows = matrix_of(run.measured), run.quality.estimated, run.measured
    is_spam = [row.truth == "spam" for row in rows]
    result = {name: getattr(true, name) for name in FIGURES} | {
        "hindsight": 1 - missed_at([row.score for row in rows], is_spam, BUDGET),
        "from 2,000": matrix_of(run.judged[2000:]).recall,
        "estimated loss": estimate.ham_loss,
        "error": abs(estimate.recall - true.recall),
        "assumed error": abs(run.quality.bases()["assumed"].recall - true.recall),
    }
    for name in FIGURES:
        low, high = getattr(estimate, f"{name}_interval")
        result[f"{name} held"] = low - 1e-9 <= getattr(true, name) <= high + 1e-9
    return result


def show(name, runs):
    means = {key: 100 * mean(float(each[key]) for each in runs) for key in runs[0]}
    cells = (f"{key} {value:.{2 if 'loss' in key else 1}f}" for key, value in means.items())
    print(f"  {name}: {', '.join(cells)}", flush=True)


def main():
    names = ("usual", "few_reports", "many_reports", "blatant", "audit", "no_import")
    names += ("narrow", "narrow_reported", "mislabelled", "new_ham", "fall")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    args = parser.parse_args()
    studies = Studies(args.folder, args.corpora, args.seeds)
    for name in args.only:
        print(f"{name}, in %", flush=True)
        getattr(studies, name)()


if __name__ == "__main__":
    main()
