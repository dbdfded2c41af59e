"""From evidence to log-odds.

Nothing here is fitted to a site's lessons: those are mostly the filter's own mistakes, and would
teach it that it is always wrong. Error-weighted learning keeps the evidence on one scale instead.
"""

import math

from hamsift_filters.models.evidence import Evidence

LOG_ODDS_PER_EVIDENCE = 22.0
# A side with this many lessons gets half the confidence.
_HALF_READY = 4
# Junk varies more than ham does, so mail unlike either is more often junk.
_JUNK_LEAN = 0.04
# A side with few lessons has not shown its range, and gets the benefit of the doubt.
_BENEFIT, _BENEFIT_LESSONS = 2.0, 10
# Where junk is rare, a short message needs more evidence against it. Never the reverse.
_RARITY = 0.45
# Junk that outnumbers ham by more than this comes to own the ordinary words of the language.
_SWAMPING = 5
# That is made up for, the more in a short message, until there is ham enough to claim them back.
_SWAMPED, _SWAMPED_SHORT, _ENOUGH_HAM = 0.07, 0.85, 100
# With less ham than this, the benefit of the doubt does most of it.
_SOME_HAM = 25


def readiness(lessons: float) -> float:
    return (lessons + 1) / (lessons + 1 + _HALF_READY)


def junk_evidence(evidence: Evidence, junk: float, rest: float) -> float:
    """The evidence, given how much of each side has been learned."""
    fewest = min(junk, rest)
    lean = _JUNK_LEAN * fewest / (fewest + 1)
    lean += _BENEFIT * (1 / (junk + _BENEFIT_LESSONS) - 1 / (rest + _BENEFIT_LESSONS))
    if rest > junk:
        lean -= _RARITY * evidence.silence * min(1.0, math.log((rest + 1) / (junk + 1)) / 2)
    elif junk > _SWAMPING * (rest + 1):
        excess = min(2.0, math.log(junk / (_SWAMPING * (rest + 1))))
        allowance = (
            _SWAMPED * rest**2 / (rest**2 + _SOME_HAM**2) + _SWAMPED_SHORT * evidence.silence
        )
        lean -= allowance * excess * _ENOUGH_HAM / (rest + _ENOUGH_HAM)
    return (evidence.total + lean) * readiness(fewest)
