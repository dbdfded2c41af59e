"""Takes in mail of any size. A mail server may have accepted it already, so a refusal would bounce.

What fits in `limits.message_bytes` is held in memory, and is what the mail is judged by. The rest
is dropped if the mail server keeps its own copy, and otherwise waits in a file that has no name.
"""

import asyncio
import mmap
import os
import tempfile
from typing import IO, Any

from hamsift.core.content.tagging import Whole
from hamsift.core.message import Inlet
from hamsift.inlets.shared.admission import Admission, Refusal
from hamsift.inlets.shared.intake import SMALL_BYTES, Intake
from hamsift.settings import Settings


class MailIntake(Intake):
    def __init__(self, admission: Admission, inlet: Inlet, settings: Settings) -> None:
        super().__init__(admission, inlet)
        self._settings = settings
        self._file: IO[bytes] | None = None
        self.keeps_whole = False
        """An inlet that has to send the mail on or back sets this before the first byte."""
        self.excess = 0
        """This many bytes came after `content`."""

    @property
    def arrived(self) -> int:
        return self.size + self.excess

    @property
    def wants_more(self) -> bool:
        return not self.refusal and (self.keeps_whole or not self.excess)

    def expect(self, size: int) -> None:
        """No mail is refused for its size."""

    def add(self, data: bytes) -> None:
        if room := 0 if self.excess else self._room():
            super().add(data[:room])
        if len(data) > room and not self.refusal:
            offset = self.arrived
            self.excess += len(data) - room
            if self.keeps_whole:
                self._set_aside(data[room:], offset)

    async def whole(self) -> Whole:
        """Gives all of the mail, unless `refusal` is set afterwards."""
        if not self._file:
            return self.content
        try:
            return await asyncio.to_thread(_completed, self._file, self.content)
        except OSError:
            self.refuse(Refusal.NO_DISK)
            return self.content

    def reset(self) -> None:
        super().reset()
        if self._file:
            self._file.close()
        self._file, self.excess = None, 0

    def _room(self) -> int:
        limits = self._admission.limits
        room = limits.message_bytes - self.size
        if self._settings.shadow:
            # Shadow mode holds up no mail, so it judges by less when memory is short.
            free = limits.buffered_bytes - self._admission.buffered_bytes
            return min(room, max(free, SMALL_BYTES - self.size, 0))
        return room

    def _set_aside(self, data: bytes, offset: int) -> None:
        try:
            if not self._file:
                self._file = tempfile.TemporaryFile(dir=self._settings.data_dir, buffering=0)  # noqa: SIM115
            disk = os.fstatvfs(self._file.fileno())
            # The ledger may share the disk, and must not be left without room.
            spare = disk.f_bavail * disk.f_frsize - self._admission.limits.buffered_bytes
            if spare > self.size + len(data):
                _write(self._file, data, offset)
                return
        except OSError:
            pass
        self.refuse(Refusal.NO_DISK)


class _Mapped(mmap.mmap):
    def __getitem__(self, place: Any) -> Any:
        """Pages that were read are given back, or the whole file would end up in our memory."""
        piece = super().__getitem__(place)
        self.madvise(mmap.MADV_DONTNEED)
        return piece


def _completed(file: IO[bytes], beginning: bytearray) -> mmap.mmap:
    _write(file, beginning, 0)
    return _Mapped(file.fileno(), 0, access=mmap.ACCESS_READ)


def _write(file: IO[bytes], data: bytes | bytearray, offset: int) -> None:
    file.seek(offset)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
