"""Works out the figures of one replay."""

import math
from typing import Any

from hamsift.core.verdict import probability_of
from hamsift.evaluation.replay import Replayed
from hamsift.settings import Settings
from hamsift_filters.quality import Confusion, missed_at, roc_loss, threshold_for

# Filters are conventionally compared at this loss of ham.
STANDARD_HAM_LOSS = 0.001
# The ham threshold is recommended so that about this share of spam falls below it.
SPAM_CALLED_HAM = 0.01
# A threshold set by fewer lost ham would only follow the oddest ham, which may well be mislabelled.
LEAST_HAM_LOST = 3


def scores_and_truth(run: Replayed, settings: Settings) -> tuple[list[float], list[bool]]:
    junk = settings.junk
    return [row.score for row in run.measured], [row.truth in junk for row in run.measured]


def summarise(run: Replayed, settings: Settings, ham_loss: float) -> dict[str, Any]:
    scores, is_junk = scores_and_truth(run, settings)
    outcomes = [(row.said, row.truth, 1) for row in run.measured]
    matrix = Confusion.of(outcomes, settings.junk)
    return {
        "model": settings.model.kind,
        "top_features": settings.model.top_features,
        "messages": len(scores),
        "spam": sum(is_junk),
        "ham": len(scores) - sum(is_junk),
        "before_ready": sum(not row.ready for row in run.measured),
        "roc_loss": roc_loss(scores, is_junk),
        **_rates(matrix),
        "ham_loss": matrix.ham_loss,
        "ham_loss_budget": None if settings.thresholds.spam else settings.thresholds.ham_loss,
        "threshold": probability_of(run.judged[-1].threshold),
        "f_score": matrix.f_score(settings.quality.beta),
        "false_positives": matrix.false_positives,
        "false_negatives": matrix.false_negatives,
        "missed_at_0.1_percent_ham_loss": missed_at(scores, is_junk, STANDARD_HAM_LOSS),
        "labels": {name: _rates(Confusion.of(outcomes, [name])) for name in settings.label_names},
        "estimates": _estimates(run),
        "recommended": _recommend(run, settings, ham_loss),
    }


def _rates(matrix: Confusion) -> dict[str, Any]:
    return {"precision": matrix.precision, "recall": matrix.recall}


def _estimates(run: Replayed) -> dict[str, dict[str, Any]]:
    estimates = {
        basis: _rates(matrix) | {"ham_loss": matrix.ham_loss}
        for basis, matrix in run.quality.bases().items()
    }
    intervals = ("precision_interval", "recall_interval", "ham_loss_interval")
    for basis in ("audited", "estimated"):
        figures = getattr(run.quality, basis)
        details = (*intervals, "sample_size", "reported_share")
        estimates[basis] |= {name: getattr(figures, name) for name in details}
    return estimates


def _recommend(run: Replayed, settings: Settings, ham_loss: float) -> dict[str, Any] | None:
    """Fits fixed thresholds to the budget, or to the smallest that so much ham can measure."""
    ready = [row for row in run.measured if row.ready]
    scores, is_junk = [row.score for row in ready], [row.truth in settings.junk for row in ready]
    if all(is_junk) or not any(is_junk):
        return None
    ham_count = is_junk.count(False)
    budget = max(ham_loss, min(0.5, (LEAST_HAM_LOST + 0.001) / ham_count))
    spam = probability_of(threshold_for(scores, is_junk, budget))
    mirrored = [-score for score in scores], [not junk for junk in is_junk]
    ham = probability_of(-threshold_for(*mirrored, SPAM_CALLED_HAM))
    # The threshold is rounded up, past the ham that sets it. It lies between even odds and 1.
    spam = min(max(0.5, (math.floor(spam * 1e6) + 1) / 1e6), 1 - 1e-6)
    probabilities = [
        (probability_of(score), junk) for score, junk in zip(scores, is_junk, strict=True)
    ]
    return {
        "ham_loss_budget": budget,
        "spam": spam,
        "ham": min(max(round(ham, 6), 1e-6), 0.5),
        "ham_lost": sum(p >= spam and not junk for p, junk in probabilities) / ham_count,
        "spam_missed": sum(p < spam and junk for p, junk in probabilities) / sum(is_junk),
        "enough_ham": budget == ham_loss,
    }
