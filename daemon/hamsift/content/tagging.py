"""Adds our headers to a message and disarms forged ones. No other byte changes."""

import re
from collections.abc import Iterator
from functools import cache

from hamsift.domain.decision import Decision
from hamsift.domain.ids import ID_PATTERN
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


def headers_for(decision: Decision, score: str = "") -> list[Header]:
    """`score` replaces our own in the status, for clients that expect another scale."""
    if decision.shadowed:
        return [(ID_HEADER, decision.id)]
    status = (
        f"{'Yes' if decision.junk else 'No'}, score={score or f'{decision.score:.2f}'} "
        f"probability={decision.probability:.4f} label={decision.label}"
    )
    if decision.note and not decision.discreet:
        status += f" note={decision.note}"
    flag = [(FLAG_HEADER, "YES")] if decision.junk else []
    # The id is last: a message that starts with a folded line would extend that header.
    return [*flag, (STATUS_HEADER, status), (ID_HEADER, decision.id)]


def reserved_names(decision: Decision) -> tuple[str, ...]:
    """The names that the message's own headers may not keep."""
    return (ID_HEADER,) if decision.shadowed else OUR_HEADERS


def is_flagged(raw: Raw) -> bool:
    """Whether a filter before us called it spam."""
    flags = header_values(raw, FLAG_HEADER.lower())
    return any(flag.strip().upper().startswith("YES") for flag in flags)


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


def tagged(raw: Raw, decision: Decision, score: str = "", eol: str = "\r\n") -> Iterator[Raw]:
    """The message with our headers first, in pieces that each start a line."""
    yield "".join(f"{name}: {value}{eol}" for name, value in headers_for(decision, score)).encode()
    ours, end = reserved_names(decision), header_end(raw)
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
