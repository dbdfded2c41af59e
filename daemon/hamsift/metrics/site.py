"""Metrics worked out from the ledger at each scrape. Every node of a site gives the same ones."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import product
from operator import attrgetter, methodcaller

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from hamsift.campaigns import queries
from hamsift.core.report import Outcome, Source
from hamsift.core.verdict import probability_of
from hamsift.core.view import ModelState, View, receipt_totals
from hamsift.quality import desk, shadow
from hamsift.quality.next_step import Step, next_step
from hamsift.quality.threshold import ThresholdState
from hamsift.quality.windows import Quality, by_window
from hamsift.settings import Settings
from hamsift_filters.features.kinds import MessageKind

MEASURES = ("precision", "recall", "ham_loss")
BOUNDS = ("lower", "upper")

Samples = Mapping[tuple[str, ...], float]


def gauge(name: str, text: str, labels: tuple[str, ...], samples: Samples) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"hamsift_{name}", text, labels=labels)
    for values, number in samples.items():
        family.add_metric(values, number)
    return family


def model_gauges(model: ModelState) -> Iterator[GaugeMetricFamily]:
    lessons: Samples = {(label,): count for label, count in model.lessons.items()}
    needed: Samples = {(side,): count for side, count in model.lessons_needed.items()}
    yield gauge("model_features", "Features that have a count.", (), {(): model.features})
    yield gauge("model_lessons", "People's lessons in the model.", ("label",), lessons)
    yield gauge("model_lessons_needed", "Lessons lacking until it is ready.", ("label",), needed)
    yield gauge("model_ready", "1 once it has seen enough of both classes.", (), {(): model.ready})


def threshold_gauges(state: ThresholdState) -> Iterator[GaugeMetricFamily]:
    score, budget, lost, caught = state
    for name, text, value in (
        ("threshold", "The probability from which a message is junk.", probability_of(score)),
        ("threshold_score", "The same threshold, in log-odds.", score),
        ("ham_loss_budget", "The share of ham that may be lost.", budget or math.nan),
        ("ham_loss_expected", "The ham loss expected at the threshold.", lost),
        ("recall_expected", "The recall expected at the threshold.", caught),
    ):
        yield gauge(name, text, (), {(): value})


def ledger_metrics(view: View) -> list[Metric]:
    receipts = CounterMetricFamily(
        "hamsift_reports", "Reports handled, commands' included.", labels=("source", "outcome")
    )
    totals = receipt_totals(view)
    for key in product(Source, Outcome):
        receipts.add_metric(key, totals.get(key, 0))
    windows = by_window(view)
    pending = gauge("reviews_pending", "Messages waiting for review.", (), {(): desk.pending(view)})
    quality = [*_quality_gauges(windows, view.settings), *_audit_gauges(windows)]
    quality += _estimate_gauges(windows)
    quality += _kind_gauges(view)
    step = next_step(view, windows).step
    steps: Samples = {(each,): each is step for each in Step}
    quality.append(gauge("next_step", "1 for the step that would help most.", ("step",), steps))
    quality += _shadow_gauges(shadow.standings(view))
    return [receipts, pending, *quality, *_campaign_gauges(queries.last_hour(view))]


def _kind_gauges(view: View) -> Iterator[GaugeMetricFamily]:
    scores: Samples = {(kind,): view.policy.thresholds_of(kind).spam for kind in MessageKind}
    yield gauge("kind_threshold_score", "The threshold for mail or for texts.", ("kind",), scores)
    matrices = {
        (basis, window, kind): matrix
        for kind in MessageKind
        for window, quality in by_window(view, kind).items()
        for basis, matrix in quality.bases().items()
    }
    for figure in MEASURES:
        text = f"The {figure.replace('_', ' ')} of mail or of texts alone."
        values: Samples = {key: getattr(matrix, figure) for key, matrix in matrices.items()}
        yield gauge(f"kind_{figure}", text, ("basis", "window", "kind"), values)


def _shadow_gauges(standings: dict[str, shadow.Comparison]) -> Iterator[GaugeMetricFamily]:
    reviewed: Samples = {(kind,): each.reviews for kind, each in standings.items()}
    right: Samples = {(kind,): each.we_were_right for kind, each in standings.items()}
    bounds: Samples = {
        (kind, bound): getattr(each, bound) for kind, each in standings.items() for bound in BOUNDS
    }
    by = ("disagreement",)
    yield gauge("shadow_reviews", "Disagreements with the filter in use, audited.", by, reviewed)
    yield gauge("shadow_right_ratio", "Share of them in which hamsift was right.", by, right)
    yield gauge("shadow_right_interval", "Its 90 % interval.", (*by, "bound"), bounds)


def _campaign_gauges(hour: queries.Hour) -> Iterator[GaugeMetricFamily]:
    for name, text, value in (
        ("campaigns", "Campaigns with ten or more copies in the last hour.", hour.campaigns),
        ("campaign_largest_messages", "The last hour's copies of the largest.", hour.largest),
        ("campaign_uncaught_messages", "The most that one got past the filter.", hour.uncaught),
        ("campaigns_labelled", "Labels on campaigns that are in force.", hour.labelled),
    ):
        yield gauge(name, text, (), {(): value})


def _estimate_gauges(windows: dict[str, Quality]) -> Iterator[GaugeMetricFamily]:
    estimates = {window: quality.estimated for window, quality in windows.items()}
    bounds: Samples = {
        (measure, window, bound): value
        for measure in (*MEASURES, "passed_as_ham")
        for window, estimate in estimates.items()
        for bound, value in zip(BOUNDS, getattr(estimate, f"{measure}_interval"), strict=True)
    }
    text = "The 90 % credible interval of an estimated figure."
    yield gauge("estimated_interval", text, ("measure", "window", "bound"), bounds)
    for name, text, figure in (
        ("passed_as_ham_ratio", "Estimated share of junk that was called ham.", "passed_as_ham"),
        ("mistakes_reported_ratio", "Estimated share of mistakes reported.", "reported_share"),
    ):
        values: Samples = {(window,): getattr(each, figure) for window, each in estimates.items()}
        yield gauge(name, text, ("window",), values)


def _audit_gauges(windows: dict[str, Quality]) -> Iterator[GaugeMetricFamily]:
    for figure in MEASURES:
        bounds: Samples = {
            (window, bound): value
            for window, quality in windows.items()
            for bound, value in zip(
                BOUNDS, getattr(quality.audited, f"{figure}_interval"), strict=True
            )
        }
        text = f"The 90 % credible interval of the audited {figure.replace('_', ' ')}."
        yield gauge(f"{figure}_interval", text, ("window", "bound"), bounds)
    for name, text, figure in (
        ("audit_sample_size", "Randomly drawn reviews that were answered.", "sample_size"),
        ("audit_response_rate", "Share of the drawn reviews that were answered.", "response_rate"),
    ):
        values: Samples = {(key,): getattr(value.audited, figure) for key, value in windows.items()}
        yield gauge(name, text, ("window",), values)


def _quality_gauges(windows: dict[str, Quality], settings: Settings) -> Iterator[GaugeMetricFamily]:
    beta = settings.quality.beta
    by: tuple[str, ...] = ("basis", "window")
    matrices = {
        (basis, window): matrix
        for window, quality in windows.items()
        for basis, matrix in quality.bases().items()
    }
    for name, text, figure in (
        ("precision", "Share of junk verdicts that were right.", attrgetter("precision")),
        ("recall", "Share of junk that was caught.", attrgetter("recall")),
        ("ham_loss", "Share of ham that was junked.", attrgetter("ham_loss")),
        ("f_score", "F-beta of precision and recall.", methodcaller("f_score", beta)),
    ):
        yield gauge(name, text, by, {key: figure(matrix) for key, matrix in matrices.items()})
    cells: Samples = {
        (*key, cell.removesuffix("s")): amount
        for key, matrix in matrices.items()
        for cell, amount in asdict(matrix).items()
    }
    yield gauge("confusion_messages", "The confusion matrix.", (*by, "outcome"), cells)

    by = (*by, "label")
    by_label = {
        (basis, window, label): matrix
        for window, quality in windows.items()
        for label in settings.label_names
        for basis, matrix in quality.bases_of(label).items()
    }
    precisions: Samples = {key: matrix.precision for key, matrix in by_label.items()}
    recalls: Samples = {key: matrix.recall for key, matrix in by_label.items()}
    yield gauge("label_precision", "Precision of one label against all others.", by, precisions)
    yield gauge("label_recall", "Recall of one label against all others.", by, recalls)
