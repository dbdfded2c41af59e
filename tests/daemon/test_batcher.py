"""Which messages are scored together."""

import asyncio
import math

import pytest

from hamsift.scoring import batcher


class Scorer:
    def __init__(self):
        self.batches = []

    def opinions(self, excerpts):
        self.batches.append(excerpts)
        return [f"on {each}" for each in excerpts]


@pytest.mark.parametrize(
    ("turns_apart", "seconds", "batches"),
    [
        (3, math.inf, [[0, 1, 2]]),
        (10, math.inf, [[0], [1], [2]]),
        (3, 0, [[0], [1], [2]]),
    ],
    ids=["a stream", "a lull", "past the deadline"],
)
async def test_a_batch_grows_while_messages_keep_coming(monkeypatch, turns_apart, seconds, batches):
    monkeypatch.setattr(batcher, "GATHER_SECONDS", seconds)
    scorer, asked = Scorer(), []
    gathering = batcher.Batcher(scorer)
    for number in range(3):
        asked.append(asyncio.create_task(gathering.opinion(number)))
        for _ in range(turns_apart):
            await asyncio.sleep(0)
    assert await asyncio.gather(*asked) == ["on 0", "on 1", "on 2"]
    assert scorer.batches == batches
