"""Finds the message that kills its worker every time, so that it is not tried for ever.

Each worker keeps a locked file with a hash of each message that it has in hand. The file is never
synced, since it need only outlive the process. Whoever finds it unlocked knows that its worker has
died, and makes those messages suspects: a file each, named by the hash. A suspect is handled alone.
Only a death with one message in hand counts against it, as a byte in its file, so the messages that
were merely beside it are never blamed. A suspect that is handled to the end is cleared.
"""

import asyncio
import contextlib
import fcntl
import hashlib
import itertools
import os
import re
import secrets
import time
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

from hamsift.system import log
from hamsift.system.tasks import every, in_background

# One death may be bad luck, such as `kill -9`.
FATAL_DEATHS = 2
# Mail servers try again for five days.
KEPT_SECONDS = 7 * 86400
# A message that hangs must not hold up the others for long.
TURN_SECONDS = 10
POLL_SECONDS = 0.002
REFRESH_SECONDS = 0.5
# From each end of a message, so that a large one costs no more.
HASHED_BYTES = 16 * 1024
KEY_BYTES = 16
EMPTY = bytes(KEY_BYTES)

_AUTHOR = re.compile(rb"\nfrom:", re.IGNORECASE)
_AT_ONCE = contextlib.nullcontext()


class PoisonError(Exception):
    def __init__(self) -> None:
        super().__init__("workers died while they were handling it")


def key_of(step: str, content: bytes | bytearray | str) -> bytes:
    """Of a message at one step. Above `From:` are trace lines, which a retry may change."""
    author = None if isinstance(content, str) else _AUTHOR.search(content, 0, HASHED_BYTES)
    start = author.start() if author else 0
    middle = start + HASHED_BYTES
    hashed = hashlib.sha256(f"{step} {len(content) - start} ".encode())
    for piece in content[start:middle], content[max(middle, len(content) - HASHED_BYTES) :]:
        hashed.update(piece.encode(errors="replace") if isinstance(piece, str) else piece)
    return hashed.digest()[:KEY_BYTES]


class PoisonGuard:
    def __init__(self, folder: Path, on_poison: Callable[[], None]) -> None:
        self._folder = folder
        self._on_poison = on_poison
        self._notes: int | None = None
        self._places: set[int] = set()
        """Those in the file that hold a key now."""
        self._deaths: dict[bytes, int] = {}
        self._gate = asyncio.Lock()
        self._in_line = 0

    @contextlib.asynccontextmanager
    async def keeping_notes(self) -> AsyncIterator[None]:
        """Without a folder that can be written, messages flow unguarded."""
        with contextlib.ExitStack() as cleanup:
            try:
                self._folder.mkdir(0o700, exist_ok=True)
                path = self._folder / secrets.token_hex(8)
                self._notes = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
                cleanup.callback(self._close, path.with_suffix(".worker"))
                # Locked before it has the name that others look for.
                fcntl.flock(self._notes, fcntl.LOCK_EX)
                path.rename(path.with_suffix(".worker"))
            except OSError as error:
                log.warning("poison_guard_off", cause=str(error))
            await self._refresh()
            async with in_background(every(REFRESH_SECONDS, self._refresh)):
                yield

    async def _refresh(self) -> None:
        """Take in the deaths of this node's workers."""
        with contextlib.suppress(OSError):
            for path in self._folder.glob("*.worker"):
                with contextlib.suppress(OSError):
                    self._collect_if_dead(path)
            deaths = {}
            for path in self._folder.glob("*.suspect"):
                with contextlib.suppress(OSError, ValueError):
                    status = path.stat()
                    deaths[bytes.fromhex(path.stem)] = status.st_size
                    if status.st_mtime < time.time() - KEPT_SECONDS:
                        path.unlink()
            self._deaths = deaths

    @contextlib.asynccontextmanager
    async def handling(self, key: bytes) -> AsyncIterator[None]:
        """PoisonError, instead of running the block, if it has killed workers before."""
        if (deaths := self._deaths.get(key, 0)) >= FATAL_DEATHS:
            log.warning("poison_message", hash=key.hex(), deaths=deaths)
            self._on_poison()
            raise PoisonError
        suspect = key in self._deaths
        async with self._turn(alone=suspect) if suspect or self._in_line else _AT_ONCE:
            with self._noted(key):
                yield

    @contextlib.asynccontextmanager
    async def _turn(self, *, alone: bool) -> AsyncIterator[None]:
        """In order of arrival, which reports depend on."""
        async with contextlib.AsyncExitStack() as line:
            self._in_line += 1
            line.callback(self._leave_line)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(TURN_SECONDS):
                    await line.enter_async_context(self._gate)
                    while alone and self._places:  # noqa: ASYNC110  It follows only a death.
                        await asyncio.sleep(POLL_SECONDS)
            if not alone:
                await line.aclose()
            yield

    def _leave_line(self) -> None:
        self._in_line -= 1

    @contextlib.contextmanager
    def _noted(self, key: bytes) -> Iterator[None]:
        place = next(itertools.filterfalse(self._places.__contains__, itertools.count()))
        self._places.add(place)
        self._write(key, place)
        try:
            yield
        finally:
            self._write(EMPTY, place)
            self._places.remove(place)
            if self._deaths.pop(key, None) is not None:
                with contextlib.suppress(OSError):
                    self._record_of(key).unlink()

    def _write(self, key: bytes, place: int) -> None:
        # Not a mapped file: a write to one on a full disk kills the process.
        if self._notes is not None:
            with contextlib.suppress(OSError):
                os.pwrite(self._notes, key, place * KEY_BYTES)

    def _collect_if_dead(self, path: Path) -> None:
        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # This fails for the second of two workers that found it.
            path.unlink()
            keys = set(iter(lambda: file.read(KEY_BYTES), b"")) - {EMPTY}
        for key in keys:
            with self._record_of(key).open("ab") as record:
                record.write(b"x" if len(keys) == 1 else b"")
        if keys:
            log.warning("died_with_messages", count=len(keys))

    def _record_of(self, key: bytes) -> Path:
        return self._folder / f"{key.hex()}.suspect"

    def _close(self, path: Path) -> None:
        assert self._notes is not None
        with contextlib.suppress(OSError):
            path.unlink()
        os.close(self._notes)
        self._notes = None
