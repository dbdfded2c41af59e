"""A decision as points and a symbol, for clients that were written for other filters."""

import math

from hamsift.domain.decision import Decision, Note

REQUIRED = 5.0
MAX_POINTS = 999.0


def points(decision: Decision) -> float:
    """Log-odds, shifted to put the spam threshold at 5.0. Clients compare it themselves."""
    if decision.shadowed or decision.note in (Note.UNTRAINED, Note.UNSCORED):
        return 0.0
    exact = REQUIRED + decision.score - decision.threshold
    # Rounded down, so that a message just under the threshold never shows 5.0.
    rounded = math.floor(10 * max(-MAX_POINTS, min(MAX_POINTS, exact))) / 10
    return max(rounded, REQUIRED) if decision.junk else min(rounded, REQUIRED - 0.1)


def symbol(decision: Decision) -> str:
    return f"HAMSIFT_{decision.label.upper().replace('-', '_')}"
