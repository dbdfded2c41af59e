"""Shares jobs among helper processes, so that a long job holds up no short one.

One helper takes the waiting jobs in batches. When it is slow over one, it is left to finish that
alone, and another helper takes over. Every job first gets a short try. One that overruns it starts
again with its full time, at a low priority, and only so many of those run at once.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from hamsift.system import log
from hamsift.system.backoff import Backoff
from hamsift.system.errors import UnreadableError
from hamsift.system.helper import (
    DEADLY,
    DONE,
    HANG_SECONDS,
    JOB_SECONDS,
    TOO_COSTLY,
    Failure,
    Helper,
    Job,
)

T = TypeVar("T")

SHORT_SECONDS = 0.1
SHORT_PLACES, LONG_PLACES = 8, 4
LONG_NICENESS = 10
POLL_SECONDS = 0.001
BATCH_JOBS = 64
BATCH_BYTES = 2 * 2**20
# Above this size a fork costs less than a copy, so the job gets a helper that inherits it.
INHERITED_BYTES = 4 * 2**20
# A busy inlet brings a message every few turns of the event loop. Idle turns take microseconds.
QUIET_TURNS = 5
# A further helper costs a fork and memory, so two that are slow get this long to finish first.
PATIENCE_SECONDS = 0.01
# One helper reads and one stands by. Any more are dismissed once they have been idle this long.
KEPT_HELPERS, SPARE_SECONDS = 2, 1.0
# One death may be bad luck, such as `kill -9`.
FATAL_DEATHS = 2

_OVERRUN = object()
"""This is the answer of a job that the bound on CPU time ended."""


@dataclass(slots=True)
class _Request:
    job: Job
    size: int
    answer: asyncio.Future[Any]
    deaths: int = 0

    def settle(self, answer: Any) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


class _Line(asyncio.Protocol):
    """The worker's end of the socket to one helper. It settles the requests that are answered."""

    def __init__(self, helper: Helper, batch: list[_Request]) -> None:
        self.helper = helper
        self.alive = True
        self.idle_since = 0.0
        self._transport: Any = None
        self._begin_turn(batch)

    def _begin_turn(self, batch: list[_Request]) -> None:
        self._batch, self._settled = batch, 0
        self.handed_back: asyncio.Future[list[_Request]] = asyncio.Future()
        """Once the turn is slow or over, this holds the requests that it will not reach."""
        self.turn_over = asyncio.Event()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def give(self, batch: list[_Request]) -> None:
        self._begin_turn(batch)
        self._transport.write(self.helper.order_for([request.job for request in batch]))

    async def finish(self) -> None:
        """Wait until the turn is over."""
        watchdog = asyncio.get_running_loop().call_later(HANG_SECONDS, self.helper.kill)
        try:
            await self.turn_over.wait()
        finally:
            watchdog.cancel()

    def close(self) -> None:
        self.helper.kill()
        self.helper.has_ended(wait=True)
        if self._transport:
            self._transport.abort()

    def data_received(self, signs: bytes) -> None:
        place = self.helper.place
        assert place is not None
        self._settle(place + (DONE in signs), rest=place + 1)
        if DONE in signs:
            self._batch = []
            self.turn_over.set()

    def connection_lost(self, _: Exception | None) -> None:
        self.helper.kill()
        self.alive = False
        if not self.helper.has_ended():
            asyncio.get_running_loop().call_later(POLL_SECONDS, self.connection_lost, None)
            return
        place = self.helper.place
        if self._batch and place is not None:
            request = self._batch[place]
            request.deaths += 1
            if self.helper.overran:
                request.settle(_OVERRUN)
            elif request.deaths >= FATAL_DEATHS:
                request.settle(Failure(UnreadableError(DEADLY)))
        # A request that was in hand and is still open is tried again by whoever awaits the turn.
        self._settle(place or 0, rest=0 if place is None else place + 1)
        self.turn_over.set()

    def let_go(self) -> list[_Request]:
        """Forgets a turn that is over. Returns the request that the helper died with, if any."""
        batch, place = self._batch, self.helper.place
        self._begin_turn([])
        return [] if place is None else batch[place:][:1]

    def _settle(self, count: int, rest: int) -> None:
        for request in self._batch[self._settled : count]:
            request.settle(self.helper.next_answer())
        self._settled = count
        if not self.handed_back.done():
            self.handed_back.set_result(self._batch[rest:])


class Helpers:
    def __init__(self, context: object) -> None:
        """Each job is given the context as its last argument. It must not change."""
        self._context = context
        self._waiting: deque[_Request] = deque()
        self._dispatching = False
        self._idle: list[_Line] = []
        self._lines: set[_Line] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._slow_turns: set[asyncio.Task[None]] = set()
        self._short_places = asyncio.Semaphore(SHORT_PLACES)
        self._long_places = asyncio.Semaphore(LONG_PLACES)

    async def run(
        self,
        function: Callable[..., T],
        *arguments: object,
        size: int,
        seconds: float = JOB_SECONDS,
    ) -> T:
        """Raises what the function raises, or UnreadableError if it passes the bound."""
        answer = await self._try_briefly(Job(function, arguments, SHORT_SECONDS), size)
        if answer is _OVERRUN:
            answer = await self._try_fully(Job(function, arguments, seconds - SHORT_SECONDS), size)
        if answer is _OVERRUN:
            raise UnreadableError(TOO_COSTLY)
        if not isinstance(answer, Failure):
            return cast(T, answer)
        try:
            raise answer.error
        finally:
            # The traceback holds this frame, and a cycle would keep the message in memory.
            del answer

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for line in self._lines:
            line.close()
        # Transports close in the next turn of the loop.
        await asyncio.sleep(0)

    def _try_briefly(self, job: Job, size: int) -> asyncio.Future[Any]:
        request = _Request(job, size, asyncio.Future())
        if size > INHERITED_BYTES:
            self._start(self._run_alone(request, self._short_places, niceness=0))
        else:
            self._queue([request])
        return request.answer

    def _try_fully(self, job: Job, size: int) -> asyncio.Future[Any]:
        request = _Request(job, size, asyncio.Future())
        self._start(self._run_alone(request, self._long_places, LONG_NICENESS))
        return request.answer

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _queue(self, requests: list[_Request]) -> None:
        self._waiting.extend(requests)
        if requests and not self._dispatching:
            self._dispatching = True
            self._start(self._dispatch())

    async def _dispatch(self) -> None:
        try:
            while batch := await self._gather():
                await self._short_places.acquire()
                line = self._idle_line(batch) or await self._next_line(batch)
                self._waiting.extendleft(reversed(await line.handed_back))
                if line.turn_over.is_set():
                    self._release(line)
                else:
                    turn = self._start(self._see_through(line))
                    self._slow_turns.add(turn)
                    turn.add_done_callback(self._slow_turns.discard)
        finally:
            self._dispatching = False

    async def _gather(self) -> list[_Request]:
        """Messages that come close together go through every step together, which costs less."""
        waiting, quiet = self._waiting, 0
        while quiet < QUIET_TURNS and 0 < (seen := len(waiting)) < BATCH_JOBS:
            await asyncio.sleep(0)
            quiet = quiet + 1 if len(waiting) == seen else 0
        batch: list[_Request] = []
        size = 0
        while waiting and len(batch) < BATCH_JOBS and size < BATCH_BYTES:
            if not (request := waiting.popleft()).answer.done():
                batch.append(request)
                size += request.size
        return batch

    async def _see_through(self, line: _Line) -> None:
        await line.finish()
        self._release(line)

    def _release(self, line: _Line) -> None:
        self._short_places.release()
        line.idle_since = now = time.monotonic()
        self._idle.append(line)
        if len(self._idle) > KEPT_HELPERS and self._idle[0].idle_since < now - SPARE_SECONDS:
            self._idle.pop(0).helper.kill()
        self._queue(line.let_go())

    async def _run_alone(self, request: _Request, places: asyncio.Semaphore, niceness: int) -> None:
        async with places:
            while not request.answer.done():
                line = await self._new_line([request], niceness)
                await line.finish()
                line.helper.kill()
                line.let_go()

    def _idle_line(self, batch: list[_Request]) -> _Line | None:
        while self._idle:
            if (line := self._idle.pop()).alive:
                line.give(batch)
                return line
        return None

    async def _next_line(self, batch: list[_Request]) -> _Line:
        if len(self._slow_turns) > 1:
            await asyncio.wait(
                self._slow_turns, timeout=PATIENCE_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
        return self._idle_line(batch) or await self._new_line(batch, niceness=0)

    async def _new_line(self, batch: list[_Request], niceness: int) -> _Line:
        backoff = Backoff()
        while True:
            try:
                helper = Helper(self._context, [request.job for request in batch], niceness)
                break
            except OSError as error:
                # The machine is short of something, which is no fault of the message.
                log.warning("helper_not_started", cause=str(error))
                await backoff.wait()
        line = _Line(helper, batch)
        self._lines = {each for each in self._lines if not each.helper.has_ended()} | {line}
        self._idle = [each for each in self._idle if each.alive]
        await asyncio.get_running_loop().create_unix_connection(lambda: line, sock=helper.socket)
        return line
