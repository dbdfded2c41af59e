"""Bayesian learning over hypotheses, each saying how often a reporter is right."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Belief:
    posterior: tuple[float, ...]
    most_probable: float
    """This hypothesis has the highest posterior probability."""
    most_likely: float | None
    """The maximum-likelihood hypothesis ignores the prior. It is None with no evidence."""
    predicted: float
    """This is the chance that the next report is right, averaged over all the hypotheses."""


def belief(hypotheses: Sequence[float], prior: Sequence[float], right: int, wrong: int) -> Belief:
    """Evidence that rules every hypothesis out leaves the prior as it was."""
    likelihoods = [_log_power(h, right) + _log_power(1 - h, wrong) for h in hypotheses]
    joint = [_log_power(p, 1) + like for p, like in zip(prior, likelihoods, strict=True)]
    peak = max(joint)
    weights = [math.exp(value - peak) for value in joint] if peak > -math.inf else prior
    posterior = tuple(weight / sum(weights) for weight in weights)
    return Belief(
        posterior,
        max(zip(posterior, hypotheses, strict=True))[1],
        max(zip(likelihoods, hypotheses, strict=True))[1] if right or wrong else None,
        sum(p * h for p, h in zip(posterior, hypotheses, strict=True)),
    )


def _log_power(base: float, exponent: int) -> float:
    if not exponent:
        return 0.0
    return exponent * math.log(base) if base else -math.inf
