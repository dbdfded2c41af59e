"""Times as people read and write them. Whatever a command or a page prints is read back alike."""

import re
import time
from datetime import UTC, datetime

from hamsift.core.ids import DAY, HOUR, MINUTE

_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY}
_LAST_MOMENT = datetime(9999, 12, 30, tzinfo=UTC).timestamp()
_DATE_CHARS = len("2026-03-01")


def format_moment(at: float, *, seconds: bool = True) -> str:
    """Give the local time and its offset, since a name such as CST stands for several zones."""
    local = datetime.fromtimestamp(min(max(at, 0), _LAST_MOMENT), UTC).astimezone()
    offset = local.isoformat(timespec="seconds").removeprefix(f"{local:%Y-%m-%dT%H:%M:%S}")
    clock = f"{local:%H:%M:%S}" if seconds else f"{local:%H:%M}"
    return f"{local:%Y-%m-%d} {clock} UTC{offset if local.utcoffset() else ''}"


def format_period(since: float | None, until: float | None) -> str:
    """Say back a period as it was understood. One with no bounds gives an empty string."""
    bounds = (("from", since), ("until", until))
    return " ".join(f"{word} {format_moment(at)}" for word, at in bounds if at is not None)


def parse_moment(text: str) -> float:
    """Give the seconds since 1970. A time with no zone is local."""
    text = " ".join(text.split())
    if ago := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([smhd])", text.lower()):
        return time.time() - float(ago[1]) * _UNITS[ago[2]]
    if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
        return float(text)
    try:
        written = datetime.fromisoformat(_as_iso(text.upper()))
        at = written.timestamp()
        is_skipped = not written.tzinfo and datetime.fromtimestamp(at) != written
    except (ValueError, OverflowError):
        examples = "2026-03-01 14:00 UTC, 2026-03-01T14:00+01:00, 90m, 2h or 7d"
        raise ValueError(f"{text[:40]!r} is not like {examples}") from None
    # A day whose midnight is skipped still has a start.
    if is_skipped and len(text) > _DATE_CHARS:
        raise ValueError(
            f"{text[:40]!r} is skipped when the local clocks go forward; add its zone, such as UTC"
        )
    return at


def _as_iso(text: str) -> str:
    # A plus sign that was not escaped in a URL arrives as a space.
    text = re.sub(r"(:\d\d(?:\.\d+)?(?: UTC)?) (?=\d\d:?\d\d$)", r"\1+", text)
    if not (zoned := re.fullmatch(r"(.*\d)(?: ?(?:UTC|GMT|Z)| (?=[+-]))([+-][\d:]+)?", text)):
        return text
    midnight = " 00:00" if len(zoned[1]) <= _DATE_CHARS else ""
    return f"{zoned[1]}{midnight}{zoned[2] or 'Z'}"
