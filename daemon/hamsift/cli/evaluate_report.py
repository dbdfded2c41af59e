"""An evaluation's summary, for a person."""

import math
from typing import Any

from hamsift.cli.output import percent, print_table

Summary = dict[str, Any]
MISSED = "missed_at_0.1_percent_ham_loss"


def print_summary(summary: Summary) -> None:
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
            ["F-score", percent(summary["f_score"])],
            ["Spam missed", f"{percent(summary[MISSED])} at 0.1 % ham loss"],
        ]
    )
    if early := summary["before_ready"]:
        print(f"\nThe first {early} were unsure, as the model was not ready; see --warmup.")
    if len(summary["labels"]) > 2:
        _print_rates("label", summary["labels"])
    _print_rates("as exported", {"(truth)": summary, **summary["estimates"]})
    if "compared" in summary:
        _print_comparison([summary, *summary["compared"]])
    if advice := summary["recommended"]:
        _print_advice(advice)


def _print_rates(heading: str, rates: dict[str, Summary]) -> None:
    def cell(figures: Summary, name: str) -> str:
        interval = figures.get(f"{name}_interval")
        spread = (
            f" ({percent(interval[0])} to {percent(interval[1])})"
            if interval and not math.isnan(interval[0])
            else ""
        )
        return percent(figures[name]) + spread

    print()
    rows = [[name, cell(row, "precision"), cell(row, "recall")] for name, row in rates.items()]
    print_table([[heading, "precision", "recall"], *rows])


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
    print(
        f"\nThresholds for a ham-loss budget of {percent(advice['ham_loss_budget'])}. Once the "
        f"model is ready, they lose {percent(advice['ham_lost'])} of this ham and miss "
        f"{percent(advice['spam_missed'])} of this spam:\n"
        f"\n[thresholds]\nham = {advice['ham']:.6f}\nspam = {advice['spam']:.6f}"
    )
    if not advice["enough_ham"]:
        print("\nThere is too little ham here to measure so small a loss; take them as a guess.")
