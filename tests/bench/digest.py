"""How digests help a site of 200 users, with no reviewer, that meets a new kind of ham.

    python -m tests.bench.digest FOLDER [--seeds 3] [--answering 0.2] [--corpora NAME...]

FOLDER is as for `budget`. 800 of a list's mails are imported. Then come three weeks, each with
1,000 more of them and 500 of sa's ham, and a digest after the first two. Users report 30 % of the
misses and 10 % of the lost ham unasked. docs/internals/accuracy.md has the results.
"""

import argparse
import contextlib
import random
from functools import cache
from pathlib import Path
from statistics import mean

from hamsift.core.ids import DAY
from hamsift.core.ledger import verdicts
from hamsift.core.message import Envelope, Inlet
from hamsift.core.report import Reference, Report, Source
from hamsift.core.verdict import Fate
from hamsift.digest import answers, drafts, rounds
from hamsift.digest.links import Link, Purpose
from hamsift.digest.users import Kind
from hamsift.features import FEATURES, new_learner
from hamsift.quality.audit import Sampler
from hamsift.quality.threshold import calibrate, hold_out
from hamsift.settings import Settings
from hamsift.settings.schema import Digest
from hamsift.store.sqlite import Sqlite
from hamsift_filters.quality import Confusion
from tests.bench.budget import LISTS, samples_of

USERS = [f"user{number}@site.test" for number in range(200)]
IMPORTS, OWN_A_WEEK, NEW_A_WEEK, WEEKS = 800, 1000, 500, 3
REPORT_RATE, RESCUE_RATE = 0.3, 0.1
CALIBRATE_EVERY = 100
SETTINGS = Settings(digest=Digest(sender="postmaster@site.test", url="https://junk.site.test"))


class Site:
    def __init__(self, seed):
        self.now, self.truths = 100.0 * DAY, {}
        self.chance = random.Random(f"people {seed}")
        self.sampler = Sampler(SETTINGS.audit.daily_budget, random.Random(seed))
        self.learner = new_learner(SETTINGS, Sqlite(None), lambda: self.now, sees_envelopes=True)
        self.learner.open()

    def train(self, samples):
        self.learner.learn(
            [Report(each.label, Source.IMPORT, Reference(excerpt=each.excerpt)) for each in samples]
        )
        hold_out(self.learner)

    def week(self, samples):
        said = []
        for number, sample in enumerate(samples):
            self.now += 7 * DAY / len(samples)
            said.append((self.deliver(sample), sample.label, 1))
            if number % CALIBRATE_EVERY == 0:
                self.upkeep()
        return Confusion.of(said, {"spam"})

    def deliver(self, sample):
        user = self.chance.choice(USERS)
        envelope = Envelope(recipients=(user,))
        verdict = self.learner.policy.judge(sample.excerpt, envelope)
        draw = self.sampler.consider(verdict, Fate.PASSED)
        row = verdicts.row_for(verdict, Inlet.SMTP, envelope, Fate.PASSED, draw)
        verdicts.store(self.learner.db, [row], FEATURES)
        self.truths[verdict.id] = sample.label
        bothers = self.chance.random() < (RESCUE_RATE if verdict.junk else REPORT_RATE)
        if bothers and verdict.junk != (sample.label == "spam"):
            self.learner.learn([Report(sample.label, Source.SPOOL, Reference(verdict.id), user)])
        return verdict.label

    def upkeep(self):
        self.learner.db.run("UPDATE head SET clock = ?", self.now)
        self.sampler.refresh(self.learner.db, self.now)
        calibrate(self.learner)

    def digests(self, answering):
        learner, found, after = self.learner, {}, ""
        current = rounds.begin(learner)
        while after := rounds.scan(learner.view, current, after, found):
            pass
        for user, mail in sorted(found.items()):
            if draft := drafts.draft_for(learner.view, current, user, mail):
                assert drafts.claim(learner, draft)
                drafts.confirm(learner, draft)
                if user in answering:
                    self.answer(draft)
        rounds.finish(learner, current)
        self.upkeep()

    def answer(self, draft):
        user = draft.after
        visit = answers.Visit(Link(Purpose.LIST, user.handle, user.digests, 0), user)
        for entry in draft.entries:
            if entry.kind == Kind.QUESTION:
                answers.answer(self.learner, visit, entry.place, self.truths[entry.verdict])
            elif self.truths[entry.verdict] == "ham":
                answers.say_good(self.learner, visit, entry.place)
        answers.say_rest_is_junk(self.learner, visit)


def run(own, new, seed, share):
    chance, site, weeks = random.Random(seed), Site(seed), []
    own, new = chance.sample(own, len(own)), chance.sample(new, len(new))
    size = min(OWN_A_WEEK, (len(own) - IMPORTS) // WEEKS)
    with contextlib.closing(site.learner.db):
        site.train(own[:IMPORTS])
        for week in range(WEEKS):
            if week:
                site.digests(USERS[: round(share * len(USERS))])
            mail = own[IMPORTS + week * size :][:size] + new[week * NEW_A_WEEK :][:NEW_A_WEEK]
            weeks.append(site.week(chance.sample(mail, len(mail))))
    return weeks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--answering", type=float, nargs="+", default=[0.2, 0])
    parser.add_argument("--corpora", nargs="+", default=LISTS)
    args = parser.parse_args()
    read = cache(lambda name: samples_of(args.folder / name))
    new = [each for each in read("sa") if each.label == "ham"]
    for share in args.answering:
        for name in args.corpora:
            runs = [run(read(name), new, seed, share) for seed in range(args.seeds)]
            print(f"{name}, with {share:.0%} answering")
            for number, weeks in enumerate(zip(*runs, strict=True), 1):
                lost, caught = [w.ham_loss for w in weeks], [w.recall for w in weeks]
                each = ", ".join(f"{a:.2%} {b:.0%}" for a, b in zip(lost, caught, strict=True))
                print(f"  week {number}: lost {mean(lost):.2%}, caught {mean(caught):.1%} ({each})")


if __name__ == "__main__":
    main()
