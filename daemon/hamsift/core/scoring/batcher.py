"""Scores together the messages that the daemon has read in one turn of its loop."""

import asyncio
from collections.abc import Sequence

from hamsift.core.scoring.scorer import Opinion, Scorer
from hamsift_filters.message import Excerpt


class Batcher:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._waiting: list[tuple[Excerpt, asyncio.Future[Opinion | None]]] = []

    async def opinion(self, excerpt: Excerpt) -> Opinion:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._score_all)
        answer = loop.create_future()
        self._waiting.append((excerpt, answer))
        return await answer or self._scorer.opinion(excerpt)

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
