"""The engine in this process, on a ledger of its own and a clock that tests move."""

import os

from hamsift.engine.core import Core
from hamsift.engine.counts import Counts
from hamsift.engine.quality import quality_by_window
from hamsift.engine.report import Rank, Report, Source
from hamsift.ledger import open_database
from hamsift.settings import load_settings
from hamsift_filters import read_mail
from tests.support.mail import mail


class Scratch:
    def __init__(self, environment):
        self.now = 1_800_000_000.0
        self._environment = environment
        self._cores = []
        self.core = self.open()

    def open(self, impose_model=False, **overrides):
        """Another process's view of the same ledger."""
        values = self._environment | {key.upper(): value for key, value in overrides.items()}
        settings = load_settings(os.devnull, {f"HAMSIFT_{k}": str(v) for k, v in values.items()})
        core = Core(settings, open_database(settings), lambda: self.now)
        self._cores.append(core)
        core.open(impose_model=impose_model)
        return core

    def train(self, count=30, labels=("spam", "ham")):
        self.core.learn(
            [
                Report(label, Source.IMPORT, excerpt=read_mail(mail(label, seed)))
                for seed in range(count)
                for label in labels
            ]
        )
        return self

    def deliver(self, label, seed, **options):
        self.now += 0.001
        verdict = self.core.judge.judge(read_mail(mail(label, seed)))
        self.core.store([self.core.verdict_row(verdict, "smtp", **options)])
        return verdict

    def report(self, verdict, label, reporter="", core=None, **fields):
        source = Source.REVIEW if fields.get("rank") is Rank.REVIEWER else Source.COMMAND
        report = Report(label, source, reporter, verdict_id=verdict.id, **fields)
        return (core or self.core).learn([report])[0]

    def digest(self, core=None):
        """Of the counts, having checked that they equal a rebuild."""
        core = core or self.core
        core.follow()
        rebuilt = Counts(core.counts.model.spec, core.settings.scoring)
        rebuilt.rebuild(core.db)
        assert core.counts.digest() == rebuilt.digest()
        return rebuilt.digest()

    def quality(self, window):
        return quality_by_window(self.core.db, self.core.settings, self.now)[window]

    def matrix(self, basis, window="30d"):
        return self.quality(window).bases()[basis]

    def close(self):
        for core in self._cores:
            core.db.close()
