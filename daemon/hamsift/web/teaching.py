"""The changes that the pages make."""

from collections.abc import Sequence
from functools import partial

from hamsift import log
from hamsift.engine.core import UNDO_STEP, Core
from hamsift.engine.report import Outcome, Reason, Receipt, Report
from hamsift.engine.service import Engine
from hamsift.ledger.reports import Selection
from hamsift.web.exchange import PageError


async def teach(engine: Engine, report: Report) -> Receipt:
    (receipt,) = await engine.learn([report])
    if receipt.outcome is Outcome.REFUSED:
        status = 404 if receipt.reason in (Reason.UNKNOWN_ID, Reason.NO_ORIGINAL) else 409
        raise PageError(f"Nothing was learned: {receipt.reason}.", status)
    return receipt


async def take_back(engine: Engine, lessons: Sequence[int]) -> int:
    """Says how many still stood. Verdicts and reports are stored between the steps."""
    undone = 0
    for start in range(0, len(lessons), UNDO_STEP):
        step = Selection(ids=tuple(lessons[start : start + UNDO_STEP]))
        undone += await engine.change(partial(Core.undo, selection=step))
    log.info("undo", lessons=undone)
    return undone
