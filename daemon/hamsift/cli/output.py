"""Prints for people and for programs."""

import math
import sys

import msgspec

from hamsift.core.view import View
from hamsift.quality.claims import as_percent
from hamsift.quality.next_step import NARROW_HAM, is_held_by_narrow_ham
from hamsift.quality.what_if import WhatIf
from hamsift_filters.features.kinds import MessageKind


def printable(text: str) -> str:
    """Blanks control characters, so that mail cannot move the cursor or recolour the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def percent(share: float, digits: int = 2) -> str:
    return "n/a" if math.isnan(share) else f"{as_percent(share, digits):.{digits}f} %"


def share(budget: float) -> str:
    """Shows a budget as a percentage, with as many digits as it has."""
    return f"{100 * budget:g} %"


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


def expectation(view: View, kind: MessageKind | None = None) -> str:
    if kind is not MessageKind.TEXT and is_held_by_narrow_ham(view):
        return f"{NARROW_HAM} Import a whole inbox to mend that."
    what_if = WhatIf(view, kind)
    today, budget = what_if.today(), view.policy.budget
    if not what_if.outlook.can_tell:
        unknown = "Only live messages can tell how much spam will be caught."
        start = (
            f"The threshold starts at {today.score:+.2f}, and falls as users report missed spam."
        )
        return f"{start} {unknown}" if budget else unknown
    caught = f"expect about {percent(today.spam_caught.value, 0)} of spam caught"
    if budget:
        return f"At this budget ({share(budget)} of ham lost), {caught}."
    return f"At the fixed threshold, {caught} and {percent(today.ham_lost.value)} of ham lost."
