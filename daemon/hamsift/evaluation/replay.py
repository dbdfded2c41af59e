"""Scores then learns each message, with the code that the daemon runs."""

import contextlib
import random
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from hamsift.engine.core import Core
from hamsift.engine.quality import Quality, quality_over
from hamsift.engine.report import Rank, Report, Source
from hamsift.evaluation.corpus import Sample
from hamsift.ledger.sqlite import Sqlite
from hamsift.settings import Settings


@dataclass(frozen=True, slots=True)
class Scenario:
    warmup: int = 0
    noise: float = 0.0
    seed: int = 0


class Judged(NamedTuple):
    name: str
    truth: str
    said: str
    score: float
    ready: bool


@dataclass(frozen=True, slots=True)
class Run:
    judged: list[Judged]
    warmup: int
    quality: Quality
    """What the daemon would have exported, over all messages after the warm-up."""

    @property
    def measured(self) -> list[Judged]:
        return self.judged[self.warmup :]


def replay(samples: Iterable[Sample], settings: Settings, scenario: Scenario) -> Run:
    settings = msgspec.structs.replace(
        settings, quality=msgspec.structs.replace(settings.quality, settle_hours=0)
    )
    chance, judged = random.Random(scenario.seed), []
    with contextlib.closing(Sqlite(None)) as db:
        core = Core(settings, db)
        core.open()
        for number, sample in enumerate(samples):
            verdict = core.judge.judge(sample.excerpt)
            judged.append(
                Judged(
                    sample.name,
                    sample.label,
                    verdict.label,
                    verdict.score,
                    verdict.note != "untrained",
                )
            )
            label = sample.label
            if chance.random() < scenario.noise:
                label = "ham" if label in settings.junk else "spam"
            if number < scenario.warmup:
                core.learn([Report(label, Source.IMPORT, excerpt=sample.excerpt)])
            else:
                core.store([core.verdict_row(verdict, "evaluate")])
                core.learn(
                    [Report(label, Source.COMMAND, rank=Rank.REVIEWER, verdict_id=verdict.id)]
                )
        return Run(judged, scenario.warmup, quality_over(db, settings, core.clock(), core.clock()))
