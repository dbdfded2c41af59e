"""`hamsift what-if` shows what other budgets or thresholds would do."""

from argparse import ArgumentParser, Namespace

from hamsift.cli import flags
from hamsift.cli.output import (
    percent,
    print_json,
    print_table,
    share,
)
from hamsift.cli.stats import KIND_NOTES, add_shown_kind, shown_kind
from hamsift.core.verdict import log_odds
from hamsift.features import open_view
from hamsift.quality.what_if import USUAL_BUDGETS, Point, WhatIf
from hamsift.settings import Settings

WHAT_IF_HEADINGS = [
    "",
    "budget",
    "threshold",
    "score",
    "junked",
    "spam caught",
    "ham lost",
    "held by",
]


def declare_what_if(command: ArgumentParser) -> None:
    flags.runs(command, what_if, "--ham-loss 0.001 0.01 --spam 0.99")
    for flag, limits, name, summary in (
        ("--ham-loss", (1e-5, 0.5), "R", "budgets, as shares of the ham: 0.003 is 0.3 %%"),
        ("--spam", (1e-9, 1 - 1e-12), "P", "fixed thresholds, as probabilities"),
    ):
        number = flags.within(float, *limits)
        command.add_argument(
            flag, action="extend", nargs="+", default=[], type=number, metavar=name, help=summary
        )
    add_shown_kind(command)
    flags.add_json(command)


def what_if(args: Namespace, settings: Settings) -> None:
    view = open_view(settings)
    kind = shown_kind(args, view)
    choices = WhatIf(view, kind)
    budgets = args.ham_loss or (() if args.spam else USUAL_BUDGETS)
    asked = [
        *map(choices.at_budget, budgets),
        *(choices.at_threshold(log_odds(p)) for p in args.spam),
    ]
    today = choices.today()
    points = sorted({today, *asked}, key=lambda point: (-point.score, point.budget or 0))
    if args.json:
        for point in points:
            print_json(
                {
                    **_point_json(point),
                    "held_by": point.hold,
                    "today": point == today,
                    "messages": choices.outlook.messages,
                    "kind": kind,
                }
            )
        return
    print_table(
        [
            WHAT_IF_HEADINGS,
            *(["today" * (point == today), *_cells(point)] for point in points),
        ]
    )
    if choices.outlook.can_tell:
        messages = choices.outlook.messages
        print(f"\nThese are estimates, from {messages:,} messages that the model decided.")
        spam = percent(choices.outlook.junk_share, 1)
        print(
            f"About {spam} of them are spam. Junked is the spam caught and the ham lost together."
        )
    else:
        print("\nThe shares are not known until messages have flowed, and some are labelled.")
    for hold in dict.fromkeys(point.hold for point in points if point.hold):
        print(hold.meaning)
    if kind:
        print(KIND_NOTES[kind])


def _point_json(point: Point) -> dict[str, object]:
    return {
        "budget": point.budget,
        "threshold": point.probability,
        "score": point.score,
        "junked": point.junked,
        "spam_caught": point.spam_caught.value,
        "spam_caught_interval": point.spam_caught.interval,
        "ham_lost": point.ham_lost.value,
        "ham_lost_interval": point.ham_lost.interval,
    }


def _cells(point: Point) -> list[str]:
    return [
        share(point.budget) if point.budget else "fixed",
        point.probability_shown,
        f"{point.score:+.2f}",
        percent(point.junked, 1),
        percent(point.spam_caught.value, 1),
        percent(point.ham_lost.value),
        point.hold or "",
    ]
