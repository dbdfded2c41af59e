"""A forked process that runs jobs within a bound on their CPU time and memory.

Parsers cannot be trusted to end, and those in C cannot be interrupted, so the kernel ends the
process instead. A job must change nothing, since it may be cut short or run twice.

A helper takes a batch of jobs from its socket, and leaves their answers in shared memory, which
wakes nobody. It then sends DONE. Once a job has become slow it sends another sign,
and that job is the last of its turn.
"""

import contextlib
import gc
import mmap
import os
import pickle
import resource
import signal
import socket
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import msgspec

from hamsift.system.allocator import release_free_memory
from hamsift.system.errors import UnreadableError
from hamsift.system.log import places_of

JOB_SECONDS = 2.0
JOB_BYTES = 512 * 2**20
# Only the pages that are written take any memory.
ANSWER_BYTES = 64 * 2**20
# Slowness goes by the wall clock, since that is how long other messages wait. With less, ordinary
# HTML and a busy machine would keep further helpers alive, which cost memory and gain nothing.
SLOW_SECONDS = 0.01
# This limit goes by the wall clock, since a helper that waits for ever uses no CPU.
HANG_SECONDS = 300
# A helper keeps the pages that its parent has since changed.
LIFE_SECONDS = 60

TOO_COSTLY = f"reading it takes over {JOB_SECONDS:g} seconds or {JOB_BYTES // 2**20} MB"
DEADLY = "workers died while they were reading it"

DONE = 0
_NOT_BEGUN = 255


class Job(msgspec.Struct, frozen=True):
    function: Callable[..., Any]
    """The function is called with the arguments, and then the helper's context."""
    arguments: tuple[Any, ...]
    seconds: float


class Failure(NamedTuple):
    """A failure is the answer of a job that raised."""

    error: Exception


class Helper:
    def __init__(self, context: object, first: Sequence[Job], niceness: int) -> None:
        """The context and the first batch are inherited, so their size costs nothing."""
        self._shared = mmap.mmap(-1, ANSWER_BYTES)
        """The first byte is the place in its batch of the latest job begun. Answers follow it."""
        self._shared.seek(1)
        self.overran = False
        """The helper overran if the bound on CPU time ended it."""
        self.socket, theirs = socket.socketpair()
        # The helper would keep its own copy of every free page that either process uses again.
        release_free_memory()
        with theirs:
            try:
                self._pid = os.fork() or self._become_helper(theirs, context, first, niceness)
            except OSError:
                self.socket.close()
                raise

    @property
    def place(self) -> int | None:
        return None if self._shared[0] == _NOT_BEGUN else self._shared[0]

    def order_for(self, jobs: Sequence[Job]) -> bytes:
        """Returns the bytes to write to the socket to start the helper's next turn."""
        self._shared[0] = _NOT_BEGUN
        self._shared.seek(1)
        return pickle.dumps(jobs, pickle.HIGHEST_PROTOCOL)

    def next_answer(self) -> Any:
        return pickle.load(self._shared)

    def kill(self) -> None:
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)

    def has_ended(self, *, wait: bool = False) -> bool:
        """A helper's socket closes first, and at a low priority its exit can take a while."""
        if self._pid and (ended := os.waitpid(self._pid, 0 if wait else os.WNOHANG))[0]:
            self._pid, self.overran = 0, os.waitstatus_to_exitcode(ended[1]) == -signal.SIGPROF
        return not self._pid

    def _become_helper(
        self, line: socket.socket, context: object, jobs: Sequence[Job], niceness: int
    ) -> NoReturn:
        try:
            _detach(line)
            os.nice(niceness)
            end, orders = time.monotonic() + LIFE_SECONDS, line.makefile("rb")
            while True:
                was_slow = self._take_turn(jobs, context)
                line.send(bytes([DONE]))
                del jobs
                # A slow job has probably left a large heap behind.
                if was_slow:
                    release_free_memory()
                # These raise when it is time to go: at the end of its life, or of its parent's.
                line.settimeout(end - time.monotonic())
                jobs = pickle.load(orders)
        finally:
            os._exit(0)

    def _take_turn(self, jobs: Sequence[Job], context: object) -> bool:
        """Says whether the last job was slow, as only the last can have been."""
        self._shared.seek(1)
        for place, job in enumerate(jobs):
            self._shared[0] = place
            signal.setitimer(signal.ITIMER_PROF, job.seconds)
            signal.setitimer(signal.ITIMER_REAL, SLOW_SECONDS)
            pickle.dump(_answer(job, context), self._shared, pickle.HIGHEST_PROTOCOL)
            if not (in_time := signal.setitimer(signal.ITIMER_REAL, 0)[0]):
                break
        signal.setitimer(signal.ITIMER_PROF, 0)
        return not in_time


def _answer(job: Job, context: object) -> Any:
    try:
        return job.function(*job.arguments, context)
    except MemoryError:
        return Failure(UnreadableError(TOO_COSTLY))
    except Exception as error:
        # A traceback does not survive pickling, and the log needs its places.
        vars(error)["places"] = places_of(error)
        return Failure(error)


def _detach(line: socket.socket) -> None:
    """Let go of the parent's descriptors and signals, and take on the bound on memory."""
    # Collecting the parent's objects would copy their pages, and close their files.
    gc.freeze()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, lambda *_: None)
    # Python writes a signal's number to this at once, even from inside C code.
    line.setblocking(False)
    signal.set_wakeup_fd(line.fileno())
    os.closerange(0, line.fileno())
    os.closerange(line.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
    # A core file would hold people's mail.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Only Linux tells the size, and a limit that is already lower stays.
    with contextlib.suppress(OSError, ValueError):
        pages = int(Path("/proc/self/statm").read_bytes().split()[0])
        limit = pages * mmap.PAGESIZE + JOB_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
