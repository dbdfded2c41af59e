"""Printing for people and for programs."""

import math
import sys
import time

import msgspec


def printable(text: str) -> str:
    """Mail must not move the cursor or recolour the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def percent(share: float, digits: int = 2) -> str:
    return "n/a" if math.isnan(share) else f"{100 * share:.{digits}f} %"


def share(budget: float) -> str:
    """A setting, with as many digits as it has."""
    return f"{100 * budget:g} %"


def local_time(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def print_json(value: object) -> None:
    # Unlike the standard encoder, msgspec writes NaN and infinity as null.
    print(msgspec.json.format(msgspec.json.encode(value), indent=0).decode())


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def warn(text: str) -> None:
    print(f"hamsift: {text}", file=sys.stderr)


def readiness(lessons_needed: dict[str, int]) -> str:
    needs = [f"{count} more {side}" for side, count in lessons_needed.items() if count]
    return f"not ready: it says unsure until it has {' and '.join(needs)}" if needs else "ready"
