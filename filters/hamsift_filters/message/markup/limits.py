"""The deadline for the work that Python does on one message's HTML and PDFs.

A parser cannot be stopped, and a small source can make it fill the memory. The hard bound on both
is the helper process in which the daemon and the commands read.
"""

import time

HTML_SECONDS = 0.5


class TooTangledError(Exception):
    pass


class Deadline:
    """A deadline counts this thread's CPU time, so a busy machine does not change what is read."""

    def __init__(self, seconds: float = HTML_SECONDS) -> None:
        self._cpu_end = time.thread_time() + seconds
        self._next_look = time.monotonic() + seconds

    def check(self) -> None:
        if self.has_passed():
            raise TooTangledError

    def has_passed(self) -> bool:
        # The wall clock is much the cheaper to read, and is never behind the other.
        if time.monotonic() >= self._next_look:
            if (left := self._cpu_end - time.thread_time()) <= 0:
                return True
            self._next_look = time.monotonic() + left
        return False
