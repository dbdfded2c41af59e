"""Runs a command's jobs in helper processes, one on each core, while the command goes on.

A command has no event loop, and no job of its own is more urgent than another.
"""

import contextlib
import os
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from hamsift.system.errors import UnreadableError
from hamsift.system.helper import DEADLY, DONE, HANG_SECONDS, TOO_COSTLY, Failure, Helper, Job

T = TypeVar("T")

# The command itself scores or learns what they read, and cannot keep up with more.
MOST_HELPERS = 8


def run_each(jobs: Iterable[tuple[T, Job]], context: object) -> Iterator[tuple[T, Any]]:
    """Gives each job's tag with its answer or Failure, in order. Later jobs run meanwhile."""
    busy: deque[tuple[T, Helper]] = deque()
    places = min(os.cpu_count() or 1, MOST_HELPERS)
    try:
        for tag, job in jobs:
            if len(busy) < places:
                busy.append((tag, Helper(context, [job], niceness=0)))
                continue
            earlier, helper = busy[0]
            answer = _answer_of(helper)
            busy.append((tag, _given(helper, job, context)))
            busy.popleft()
            yield earlier, answer
        for tag, helper in busy:
            yield tag, _answer_of(helper)
    finally:
        for _, helper in busy:
            _dismiss(helper)


def run_one(job: Job, context: object) -> Any:
    ((_, answer),) = run_each([(None, job)], context)
    return answer


def _answer_of(helper: Helper) -> Any:
    helper.socket.settimeout(HANG_SECONDS)
    with contextlib.suppress(ConnectionError, TimeoutError):
        while signs := helper.socket.recv(16):
            if DONE in signs:
                return helper.next_answer()
    helper.kill()
    helper.has_ended(wait=True)
    return Failure(UnreadableError(TOO_COSTLY if helper.overran else DEADLY))


def _given(helper: Helper, job: Job, context: object) -> Helper:
    """A helper that has died, or has come to the end of its life, is replaced."""
    try:
        helper.socket.sendall(helper.order_for([job]))
    except ConnectionError:
        _dismiss(helper)
        return Helper(context, [job], niceness=0)
    return helper


def _dismiss(helper: Helper) -> None:
    helper.kill()
    helper.has_ended(wait=True)
    helper.socket.close()
