"""Correspondents expire by the date of their latest mail, in whatever order they were stored."""

from hamsift.core.ids import DAY
from hamsift.imports.runs import Run
from hamsift.senders.correspondents import expire_old, remember_sent
from hamsift.senders.outgoing import SentMail


def test_an_imported_correspondent_does_not_wait_for_newer_ones(scratch):
    learner, live = scratch.learner, {f"live{n}@far.test" for n in range(5)}
    remember_sent(learner, [SentMail({"ann@site.test"}, live, "")])
    imported = SentMail({"ann@site.test"}, {"old@far.test", "live0@far.test"}, "")
    Run(learner, "").remember_sent([imported], at=scratch.now - 364 * DAY)
    scratch.now += 2 * DAY
    with learner.transaction() as begun:
        assert expire_old(begun, learner.settings, 3) == 1
