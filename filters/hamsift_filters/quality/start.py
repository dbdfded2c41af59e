"""Where the threshold starts, before live mail has shown anything.

Imports may lack whole kinds of the site's ham, and some may have the wrong label. So the start is
placed by the junk, high among it, and the imported ham can only raise it.
"""

from collections.abc import Sequence

import numpy as np

from hamsift_filters.quality.bands import EDGES
from hamsift_filters.quality.curve import MIDPOINTS, USUAL_MIDPOINT
from hamsift_filters.quality.outlook import BLIND_START, SHIPPED

# Ham from fewer domains than this says too little of other senders' ham.
ENOUGH_DOMAINS = 10
# The threshold starts under this share of the imported junk. Ham of a kind that the imports lack
# scores high, but seldom so high.
_CAUGHT_AT_START = 0.42
# Tukey's fence for outliers lies this many interquartile ranges above the upper quartile.
_FENCE = 1.5


def starting_score(imports: Sequence[tuple[float, bool]], ham_domains: int) -> float:
    """Each import has a score from a model that had not seen it, and whether it is junk."""
    ham = [score for score, is_junk in imports if not is_junk]
    junk = [score for score, is_junk in imports if is_junk]
    if not (ham and junk):
        return BLIND_START
    # Outliers among the ham are taken for spam that was left in an inbox.
    lower, upper = np.quantile(ham, (0.25, 0.75))
    fence = float(upper + _FENCE * (upper - lower))
    highest_ham = max(score for score in ham if score <= fence)
    # Junk that scores among the ham may have the wrong label, so it must not lower the start.
    clear_junk = [score for score in junk if score > highest_ham] or [fence]
    start = np.quantile(clear_junk, 1 - _CAUGHT_AT_START * _breadth(ham_domains))
    return float(np.clip(start, SHIPPED, EDGES[-1]))


def likeliest_midpoint(imports: Sequence[tuple[float, bool]], ham_domains: int) -> float:
    """Say where junk is expected to begin to outnumber ham, before any live mail is seen."""
    if not (junk := [score for score, is_junk in imports if is_junk]):
        return USUAL_MIDPOINT
    among_junk = float(np.clip(np.median(junk), USUAL_MIDPOINT, MIDPOINTS[-1]))
    return among_junk + _breadth(ham_domains) * (USUAL_MIDPOINT - among_junk)


def _breadth(ham_domains: int) -> float:
    """At 0, other senders' ham may score as the usual junk does. At 1, the ham is varied enough."""
    return min(1, ham_domains / ENOUGH_DOMAINS) ** 2
