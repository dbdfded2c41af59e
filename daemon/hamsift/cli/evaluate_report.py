"""An evaluation's summary, for a person."""

import math
from typing import Any

from hamsift.cli.output import percent, print_table, share

Summary = dict[str, Any]
MISSED = "missed_at_0.1_percent_ham_loss"


def print_summary(summary: Summary) -> None:
    budget = summary["ham_loss_budget"]
    why = f"at the end, for a budget of {share(budget)}" if budget else "fixed"
    print_table(
        [
            ["Model", summary["model"]],
            ["Messages", f"{summary['messages']} ({summary['spam']} spam, {summary['ham']} ham)"],
            ["1-ROCA", percent(summary["roc_loss"], 4)],
            [
                "Precision",
                f"{percent(summary['precision'])} ({summary['false_positives']} ham lost)",
            ],
            ["Recall", f"{percent(summary['recall'])} ({summary['false_negatives']} spam missed)"],
            ["Ham lost", percent(summary["ham_loss"])],
            ["Threshold", f"{summary['threshold']:.6g}, {why}"],
            ["F-score", percent(summary["f_score"])],
            ["Spam missed", f"{percent(summary[MISSED])} at 0.1 % ham loss"],
        ]
    )
    if early := summary["before_ready"]:
        print(f"\nThe first {early} were unsure, as the model was not ready; see --warmup.")
    if len(summary["labels"]) > 2:
        _print_rates("label", summary["labels"])
    _print_rates("as exported", {"(truth)": summary, **summary["estimates"]}, "ham_loss")
    if "compared" in summary:
        _print_comparison([summary, *summary["compared"]])
    if advice := summary["recommended"]:
        _print_advice(advice)


def _print_rates(heading: str, rates: dict[str, Summary], *more: str) -> None:
    figures = ("precision", "recall", *more)

    def cell(row: Summary, name: str) -> str:
        interval = row.get(f"{name}_interval")
        spread = (
            f" ({percent(interval[0])} to {percent(interval[1])})"
            if interval and not math.isnan(interval[0])
            else ""
        )
        return percent(row[name]) + spread

    print()
    rows = [[name, *(cell(row, figure) for figure in figures)] for name, row in rates.items()]
    print_table([[heading, *(figure.replace("_", " ") for figure in figures)], *rows])


def _print_comparison(summaries: list[Summary]) -> None:
    rows = [
        [
            row["model"],
            str(row["top_features"] or "all"),
            percent(row["roc_loss"], 4),
            *(percent(row[name]) for name in ("precision", "recall", MISSED)),
        ]
        for row in summaries
    ]
    print()
    print_table([["model", "features", "1-ROCA", "precision", "recall", "missed at 0.1 %"], *rows])


def _print_advice(advice: Summary) -> None:
    budget = percent(advice["ham_loss_budget"])
    if not advice["enough_ham"]:
        print(f"\nThere is too little ham here to measure a loss smaller than {budget}.")
    print(
        f"\nIf you would rather fix the thresholds, these fit a budget of {budget}. Once the model "
        f"is ready,\nthey lose {percent(advice['ham_lost'])} of this ham and miss "
        f"{percent(advice['spam_missed'])} of this spam:\n"
        f"\n[thresholds]\nham = {advice['ham']:.6f}\nspam = {advice['spam']:.6f}"
    )
