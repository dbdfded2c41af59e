"""Judges together the messages that arrive in one turn of the event loop, which costs less."""

import asyncio

from hamsift.engine.judge import Judge
from hamsift.engine.verdict import Verdict
from hamsift_filters.message import Excerpt


class Batcher:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._waiting: list[tuple[Excerpt, asyncio.Future[Verdict | None]]] = []

    async def judge(self, excerpt: Excerpt) -> Verdict:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._judge_all)
        self._waiting.append((excerpt, answer := loop.create_future()))
        return await answer or self._judge.judge(excerpt)

    def _judge_all(self) -> None:
        waiting, self._waiting = self._waiting, []
        verdicts: list[Verdict] | list[None]
        try:
            verdicts = self._judge.judge_many([excerpt for excerpt, _ in waiting])
        except Exception:
            # Each is then judged alone, so that only the message at fault goes unscored.
            verdicts = [None] * len(waiting)
        for (_, answer), verdict in zip(waiting, verdicts, strict=True):
            if not answer.cancelled():
                answer.set_result(verdict)
