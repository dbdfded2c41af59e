"""Adds our headers to a message and disarms forged ones. No other byte changes."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from hamsift.engine.verdict import Verdict
from hamsift.ledger.verdicts import ID_PATTERN
from hamsift_filters.message import header_values

ID_HEADER = "X-Hamsift-Id"
STATUS_HEADER = "X-Spam-Status"
FLAG_HEADER = "X-Spam-Flag"
OUR_HEADERS = (ID_HEADER, STATUS_HEADER, FLAG_HEADER)

CHUNK_BYTES = 256 * 1024
# Mail passes a site again through lists and forwarding, but not this often.
MAX_PASSES = 10

_HEADER_END = re.compile(rb"\n\r?\n")

Raw = bytes | bytearray
Header = tuple[str, str]


def headers_for(verdict: Verdict, score: str) -> list[Header]:
    status = (
        f"{'Yes' if verdict.junk else 'No'}, score={score} "
        f"probability={verdict.probability:.4f} label={verdict.label}"
    )
    if verdict.note:
        status += f" note={verdict.note}"
    flag = [(FLAG_HEADER, "YES")] if verdict.junk else []
    # The id is last: a message that starts with a folded line would extend that header.
    return [*flag, (STATUS_HEADER, status), (ID_HEADER, verdict.id)]


def renamed(name: str) -> str:
    return f"{name[:2]}Original-{name[2:]}"


def issued_id(raw: Raw) -> str:
    """The verdict id on a message that has been through the filter, or an empty string."""
    values = header_values(raw, ID_HEADER.lower())
    found = re.match(ID_PATTERN, values[0].strip().lower()) if values else None
    return found[0] if found else ""


def header_end(raw: Raw) -> int:
    """Where the empty line after the headers starts."""
    if raw.startswith((b"\r\n", b"\n")):
        return 0
    found = _HEADER_END.search(raw)
    return found.start() + 1 if found else len(raw)


def is_looping(raw: Raw) -> bool:
    return raw.count(renamed(ID_HEADER).encode(), 0, header_end(raw)) >= MAX_PASSES - 1


def tagged(
    raw: Raw, headers: Iterable[Header], ours: tuple[str, ...] = OUR_HEADERS, eol: str = "\r\n"
) -> Iterator[Raw]:
    """The message with `headers` first, in pieces that each start a line."""
    yield "".join(f"{name}: {value}{eol}" for name, value in headers).encode(
        errors="surrogateescape"
    )
    end = header_end(raw)
    for piece in pieces(raw, 0, end):
        yield _forged(ours).sub(b"-Original-", b"\n" + piece)[1:]
    yield from pieces(raw, end, len(raw))


@cache
def _forged(ours: tuple[str, ...]) -> re.Pattern[bytes]:
    """The hyphen after the X: a pattern that starts with a literal is searched for far faster."""
    names = "|".join(name[2:] for name in ours).encode()
    # A bare CR starts a line too, for some of the programs that read the message after us.
    return re.compile(rb"-(?<=[\r\n][xX]-)(?=(?i:%b)[ \t]*:)" % names)


def pieces(raw: Raw, start: int, end: int) -> Iterator[Raw]:
    """Slices cut after a CRLF, so that a large message is never copied whole."""
    while start < end:
        cut = raw.find(b"\r\n", start + CHUNK_BYTES, end)
        stop = end if cut < 0 else cut + 2
        yield raw[start:stop]
        start = stop
