"""Times as people and programs give them."""

import re
import time
from datetime import datetime


def parse_moment(text: str) -> float:
    """Seconds since 1970. A time with no zone is local."""
    text = text.strip()
    if ago := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([smhd])", text.lower()):
        return time.time() - float(ago[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[ago[2]]
    if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
        return float(text)
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not like 2026-03-01T14:00, 90m, 2h or 7d") from None
