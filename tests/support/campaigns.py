"""Verdicts stored as a worker stores them, so that they are grouped."""

from hamsift.domain.decision import Fate
from hamsift.domain.message import NO_ENVELOPE, Inlet
from hamsift.ledger import verdicts
from hamsift.ledger.grouping import Grouper


class Worker:
    def __init__(self, scratch):
        self._scratch = scratch
        self.learner = scratch.open()
        self.grouper = Grouper()

    def rows(self, excerpts, fate=Fate.PASSED):
        self.learner.follow()
        rows = []
        for excerpt in excerpts:
            self._scratch.now += 0.002
            decision = self.learner.policy.judge(excerpt)
            rows.append(verdicts.row_for(decision, Inlet.HTTP, NO_ENVELOPE, fate, verdicts.Draw(0)))
        return rows

    def take(self, excerpts, fate=Fate.PASSED):
        rows = self.rows(excerpts, fate)
        verdicts.store(self.learner.db, rows)
        self.grouper.group(self.learner.db, rows)
        return rows
