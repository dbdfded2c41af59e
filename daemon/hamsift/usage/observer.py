"""Watches the mail that the daemon passes, and learns from it behind the mail."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from hamsift.core.content.reader import Reader
from hamsift.core.content.tagging import Raw
from hamsift.core.learning.background import BackgroundLearner
from hamsift.core.learning.learner import Learner
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger.writer import VerdictWriter
from hamsift.core.message import Envelope, Incoming
from hamsift.core.report import Receipt, Report, log_receipt
from hamsift.senders.outgoing import SentMail
from hamsift.settings import Settings
from hamsift.store.bad_rows import store_apart
from hamsift.store.recorder import Recorder
from hamsift.system import log
from hamsift.system.batches import batched
from hamsift.usage import replies, traps
from hamsift.usage.replies import Answer

Inference = Callable[[Transaction], Report | None]

# Verdicts and people's reports are stored between the steps.
STEP = 20


class Observer:
    def __init__(
        self, settings: Settings, learner: BackgroundLearner, writer: VerdictWriter, reader: Reader
    ) -> None:
        self._settings = settings
        self._learner = learner
        self._verdicts = writer
        self._reader = reader
        self._answers: Recorder[Answer] = Recorder(
            self._learn_answered, lambda answer: len(answer.beginning)
        )
        self._trapped: Recorder[str] = Recorder(self._learn_trapped, len)

    def note_sent(self, raw: Raw, envelope: Envelope, sent: SentMail) -> None:
        if answer := replies.answer_in(raw, envelope, sent):
            self._answers.add(answer)

    def note_judged(self, incoming: Incoming, verdict_id: str) -> None:
        if traps.is_trapped(incoming, self._settings):
            self._trapped.add(verdict_id)

    async def run(self) -> None:
        await asyncio.gather(self._answers.run(), self._trapped.run())

    async def flush(self) -> None:
        await self._answers.flush()
        await self._trapped.flush()

    async def _learn_answered(self, answers: list[Answer]) -> None:
        await self._verdicts.flush()
        inferences = []
        for answer in answers:
            try:
                excerpt = await self._reader.excerpt(answer.beginning)
            except Exception as error:
                log.fault("inference_failed", error)
            else:
                inferences.append(partial(replies.report_for, answer=answer, excerpt=excerpt))
        await self._learn(inferences)

    async def _learn_trapped(self, verdict_ids: list[str]) -> None:
        # The limit on a campaign needs the verdicts to be grouped first.
        await self._verdicts.flush(followed=True)
        await self._learn([partial(traps.report_for, verdict_id=each) for each in verdict_ids])

    async def _learn(self, inferences: Sequence[Inference]) -> None:
        for some in batched(inferences, STEP):
            await self._learner.write(partial(_learn_apart, some))


def _learn_apart(inferences: Sequence[Inference], learner: Learner) -> None:
    store_apart(
        partial(_learn, learner), inferences, lambda _, error: log.fault("inference_failed", error)
    )


def _learn(learner: Learner, inferences: Sequence[Inference]) -> None:
    """Each report is made under the ledger's lock, so the limits hold across all the nodes."""
    handled: list[tuple[Report, Receipt]] = []
    with learner.transaction() as begun:
        for infer in inferences:
            if report := infer(begun):
                handled.append((report, learner.teach(begun, [report])[0]))
    for report, receipt in handled:
        log_receipt(report, receipt)
