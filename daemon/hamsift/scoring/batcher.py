"""Scores together the messages that arrive close together, which costs less.

They then go through the later steps together too, while the processor's cache holds that code.
"""

import asyncio
import time
from collections.abc import Sequence

from hamsift.scoring.scorer import Opinion, Scorer
from hamsift_filters.message import Excerpt

# A busy inlet brings a message every few turns of the event loop. Idle turns take microseconds.
QUIET_TURNS = 5
# Only a backlog keeps them coming for this long.
GATHER_SECONDS = 0.03


class Batcher:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._waiting: list[tuple[Excerpt, asyncio.Future[Opinion | None]]] = []
        self._quiet_turns = 0

    async def opinion(self, excerpt: Excerpt) -> Opinion:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._gather, time.monotonic() + GATHER_SECONDS)
        self._quiet_turns = 0
        answer = loop.create_future()
        self._waiting.append((excerpt, answer))
        return await answer or self._scorer.opinion(excerpt)

    def _gather(self, deadline: float) -> None:
        self._quiet_turns += 1
        if self._quiet_turns < QUIET_TURNS and time.monotonic() < deadline:
            asyncio.get_running_loop().call_soon(self._gather, deadline)
        else:
            self._score_all()

    def _score_all(self) -> None:
        waiting, self._waiting = self._waiting, []
        opinions: Sequence[Opinion | None]
        try:
            opinions = self._scorer.opinions([excerpt for excerpt, _ in waiting])
        except Exception:
            # Each is then scored alone, so that only the message at fault goes unscored.
            opinions = [None] * len(waiting)
        for (_, answer), opinion in zip(waiting, opinions, strict=True):
            if not answer.cancelled():
                answer.set_result(opinion)
