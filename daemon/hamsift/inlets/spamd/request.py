"""A spamd request: a line, headers, then a message that ends at its length or at end of input."""

import re
import zlib
from dataclasses import dataclass, field
from enum import IntEnum

from hamsift.inlets.shared.streams import ProtocolError

MAX_HEAD_BYTES = 8192
WITHOUT_MESSAGE = ("PING", "SKIP")
WITH_MESSAGE = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL")

_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})")
_HEAD_END = re.compile(rb"\n\r?\n")


class Status(IntEnum):
    """From sysexits.h, as spamd has them."""

    EX_DATAERR = 65
    EX_UNAVAILABLE = 69
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77
    EX_TIMEOUT = 79

    def reply(self, cause: str) -> bytes:
        return f"SPAMD/1.0 {self.value} {self.name}: {cause}\r\n".encode()

    def error(self, cause: str) -> ProtocolError:
        return ProtocolError(cause, self.reply(cause))


@dataclass(slots=True)
class Request:
    method: str
    version: tuple[int, int]
    headers: dict[str, str]
    message: bytearray = field(default_factory=bytearray)


class RequestParser:
    def __init__(self, size_limit: int) -> None:
        self._size_limit = size_limit
        self._head = b""
        self._request: Request | None = None
        self._remaining: int | None = None
        self._inflater: zlib._Decompress | None = None

    @property
    def size(self) -> int:
        return len(self._request.message) if self._request else 0

    def feed(self, data: bytes) -> Request | None:
        """The request once it is complete. Empty data is the end of input."""
        ended = not data
        if not self._request:
            self._head += data
            if (data_after_head := self._parse_head()) is None:
                if ended:
                    raise Status.EX_PROTOCOL.error("the request ends inside its headers")
                return None
            data = data_after_head
        assert self._request
        self._add(self._request.message, data)
        if ended and self._remaining:
            raise Status.EX_PROTOCOL.error("the message is shorter than its Content-length")
        if not ended and self._remaining != 0:
            return None
        if self._inflater and not self._inflater.eof:
            raise Status.EX_DATAERR.error("the compressed message is cut short")
        return self._request

    def _parse_head(self) -> bytes | None:
        line, newline, _ = self._head[:MAX_HEAD_BYTES].partition(b"\n")
        start = _REQUEST_LINE.fullmatch(line.decode("latin-1").strip())
        if newline and not (start and start[1] in WITH_MESSAGE + WITHOUT_MESSAGE):
            raise Status.EX_PROTOCOL.error("bad request line")
        if start and newline and start[1] in WITHOUT_MESSAGE:
            self._request, self._remaining = Request(start[1], (1, 5), {}), 0
            return b""
        end = _HEAD_END.search(self._head, 0, MAX_HEAD_BYTES)
        if not (start and end):
            if len(self._head) >= MAX_HEAD_BYTES:
                raise Status.EX_PROTOCOL.error("the headers are too long")
            return None
        lines = self._head[: end.start()].decode(errors="replace").split("\n")[1:]
        pairs = [text.partition(":") for text in lines]
        if not all(colon for _, colon, _ in pairs):
            raise Status.EX_PROTOCOL.error("bad header line")
        headers = {name.strip().lower(): value.strip() for name, _, value in pairs}
        self._request = Request(start[1], (int(start[2]), int(start[3])), headers)
        self._expect(headers)
        return self._head[end.end() :]

    def _expect(self, headers: dict[str, str]) -> None:
        if (length := headers.get("content-length")) is not None:
            if not re.fullmatch("[0-9]{1,18}", length):
                raise Status.EX_PROTOCOL.error("Content-length is not a number")
            self._remaining = int(length)
            self._check_size(self._remaining)
        if compression := headers.get("compress"):
            if compression.lower() != "zlib":
                raise Status.EX_PROTOCOL.error("only zlib compression is known")
            self._inflater = zlib.decompressobj()

    def _add(self, message: bytearray, data: bytes) -> None:
        if self._remaining is not None:
            data = data[: self._remaining]
            self._remaining -= len(data)
        if self._inflater:
            try:
                room = self._size_limit - len(message) + 1
                data = b"" if self._inflater.eof else self._inflater.decompress(data, room)
            except zlib.error:
                raise Status.EX_DATAERR.error("the message is not zlib data") from None
        message += data
        self._check_size(len(message))

    def _check_size(self, size: int) -> None:
        if size > self._size_limit:
            raise Status.EX_DATAERR.error(f"the message is over {self._size_limit} bytes")
