"""Reads many messages for a command, on every core, within the same bound as the daemon's."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from hamsift.core.content import reading
from hamsift.core.message import Content
from hamsift.settings import Settings
from hamsift.system.errors import UnreadableError
from hamsift.system.helper import Failure, Job
from hamsift.system.helper_pool import run_each, run_one
from hamsift_filters.message import Excerpt

T = TypeVar("T")

BATCH_MESSAGES = 128
BATCH_BYTES = 2**20


def read_each(
    items: Iterable[T], content_of: Callable[[T], Content], settings: Settings
) -> Iterator[tuple[T, Excerpt]]:
    """The items keep their order. A message that cannot be read at all raises UnreadableError."""
    reading.prepare()
    # A batch has the time of one message, so each of its messages is within the bound.
    jobs = (
        (batch, Job(reading.read_all, ([content for _, content in batch],), reading.FULL_SECONDS))
        for batch in _batches((item, content_of(item)) for item in items)
    )
    for batch, excerpts in run_each(jobs, settings):
        if isinstance(excerpts, Failure):
            excerpts = [_read_alone(content, settings) for _, content in batch]
        yield from zip([item for item, _ in batch], excerpts, strict=True)


def _read_alone(content: Content, settings: Settings) -> Excerpt:
    for read, seconds in reading.attempts_at(content):
        answer: Excerpt | Failure = run_one(Job(read, (content,), seconds), settings)
        if not isinstance(answer, Failure):
            return answer
        if not isinstance(answer.error, UnreadableError):
            break
    assert isinstance(answer, Failure)
    raise answer.error


def _batches(pairs: Iterable[tuple[T, Content]]) -> Iterator[list[tuple[T, Content]]]:
    batch: list[tuple[T, Content]] = []
    size = 0
    for pair in pairs:
        batch.append(pair)
        size += reading.size_of(pair[1])
        if len(batch) == BATCH_MESSAGES or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
