"""`hamsift stats` shows the model's size and readiness, and live quality."""

from argparse import ArgumentParser, Namespace

from hamsift.cli import flags
from hamsift.cli.output import (
    expectation,
    percent,
    print_json,
    print_table,
    readiness,
    share,
)
from hamsift.core.ids import MINUTE
from hamsift.core.times import format_moment
from hamsift.core.view import View, model_state, verdict_count
from hamsift.features import open_view
from hamsift.quality import shadow
from hamsift.quality.claims import budget_standing
from hamsift.quality.next_step import next_step
from hamsift.quality.what_if import WhatIf
from hamsift.quality.windows import Quality, by_window, kinds_apart
from hamsift.settings import Settings
from hamsift_filters.features.kinds import MessageKind

FIGURES = ("precision", "recall", "ham_loss")
CELLS = ("true_positives", "false_positives", "false_negatives", "true_negatives")
HEADLINES = {
    "recall": "recall",
    "precision": "precision",
    "ham_loss": "ham lost",
    "passed_as_ham": "spam passed as ham",
}
# A daemon works the calibration out each minute, so one of this age means that none is running.
STALE_SECONDS = 10 * MINUTE
KIND_NOTES = {
    MessageKind.MAIL: "The threshold and the figures are for mail; --kind text shows texts.",
    MessageKind.TEXT: "The threshold and the figures are for texts; --kind mail shows mail.",
}


def add_shown_kind(command: ArgumentParser) -> None:
    summary = "show this kind of message (default: mail if the site has both; with --json, both)"
    command.add_argument(
        "--kind", type=str.lower, choices=list(map(str, MessageKind)), help=summary
    )


def shown_kind(args: Namespace, view: View) -> MessageKind | None:
    """Each kind has its own threshold, so people see one at a time. A program gets the site's."""
    if args.kind:
        return MessageKind(args.kind)
    return MessageKind.MAIL if not args.json and kinds_apart(view) else None


def declare_stats(command: ArgumentParser) -> None:
    flags.runs(command, stats, "", "--kind text")
    add_shown_kind(command)
    flags.add_json(command)


def stats(args: Namespace, settings: Settings) -> None:
    view = open_view(settings)
    model, stored = model_state(view.policy), verdict_count(view)
    kind = shown_kind(args, view)
    windows, today = by_window(view, kind), WhatIf(view, kind).today()
    standings, advice = (
        shadow.standings(view),
        next_step(view, by_window(view) if kind else windows),
    )
    week, calibrated_at = windows["7d"], windows["7d"].calibration.at
    matrices = [
        (window, basis, matrix)
        for window, quality in windows.items()
        for basis, matrix in quality.bases().items()
    ]
    if args.json:
        quality = [
            {"window": window, "basis": basis}
            | {name: getattr(matrix, name) for name in FIGURES + CELLS}
            for window, basis, matrix in matrices
        ]
        state = {"model": model.kind, "ready": model.ready, "lessons_needed": model.lessons_needed}
        sizes = {"lessons": model.lessons, "features": model.features, "verdicts": stored}
        threshold = {"kind": kind, "threshold": today.probability, "ham_loss_budget": today.budget}
        compared = {name: standing.as_json() for name, standing in standings.items()}
        estimates = {
            "next_step": advice._asdict(),
            "estimated": {window: _estimate_json(each) for window, each in windows.items()},
            "calibrated_at": calibrated_at or None,
        }
        print_json(
            {**state, **sizes, **threshold, **estimates, "quality": quality, "shadow": compared}
        )
        return
    why = f"for a budget of {share(today.budget)} of ham lost" if today.budget else "fixed"
    print_table(
        [
            ["Ledger", view.db.name],
            ["Model", f"{model.kind}, {readiness(model.lessons_needed)}"],
            ["Lessons", ", ".join(f"{count} {label}" for label, count in model.lessons.items())],
            ["Features", str(model.features)],
            ["Verdicts", str(stored)],
            [
                "Threshold",
                f"{today.probability_shown.rstrip('0')} (score {today.score:+.2f}), {why}",
            ],
        ]
    )
    if kind:
        print(f"\n{KIND_NOTES[kind]}")
    print(f"\nNext step: {advice.problem} {advice.action}".rstrip())
    if week.recent:
        _print_headline(week, today.budget)
    if today.hold:
        print(f"\n{today.hold.meaning}")
    if not (today.spam_caught.is_rough or week.figures["recall"].is_rough):
        print(f"\n{expectation(view, kind)}")
    if any(quality.recent or quality.settled for quality in windows.values()):
        rows = [
            [window, basis, f"{m.total:.0f}", *(percent(getattr(m, name)) for name in FIGURES)]
            for window, basis, m in matrices
        ]
        print()
        print_table([["window", "basis", "messages", "precision", "recall", "ham lost"], *rows])
        print(f"\n{_what_figures_rest_on(windows['30d'], settings)}")
    if stored and view.clock() - calibrated_at > STALE_SECONDS:
        print(f"\n{_staleness(calibrated_at)}")
    if settings.shadow or standings["all"].reviews:
        _print_standings(standings)


def _estimate_json(quality: Quality) -> dict[str, object]:
    names = [name for figure in HEADLINES for name in (figure, f"{figure}_interval")]
    names += ["known_mistakes", "reported_share", "sample_size"]
    return {name: getattr(quality.estimated, name) for name in names}


def _print_headline(week: Quality, budget: float | None) -> None:
    rows = [["last 7 days", "estimated", "90 % interval", ""]]
    for key, name in HEADLINES.items():
        figure = week.figures[key]
        if not figure.is_known:
            rows.append([name, percent(figure.value), "", ""])
            continue
        remark = "rough" if figure.is_rough else ""
        if key == "ham_loss" and budget:
            remark = budget_standing(figure, budget)
        between = " to ".join(map(percent, figure.rounded(2)))
        rows.append([name, percent(figure.value), between, remark])
    print()
    print_table(rows)


def _staleness(calibrated_at: float) -> str:
    since = (
        f"are as of {format_moment(calibrated_at)}" if calibrated_at else "are not worked out yet"
    )
    return (
        f"The threshold and the rate of unreported mistakes {since}, since only a running daemon "
        "updates them. Verdicts and reports are counted up to now."
    )


def _print_standings(standings: dict[str, shadow.Comparison]) -> None:
    rows = [
        [
            shadow.KINDS[kind],
            str(each.reviews),
            percent(each.we_were_right),
            f"{percent(each.lower)} to {percent(each.upper)}" if each.is_known else "",
        ]
        for kind, each in standings.items()
    ]
    heading = [f"shadow mode, {shadow.DAYS} days", "reviews", "hamsift right", "90 % interval"]
    print()
    print_table([heading, *rows])
    print(f"\n{shadow.summary(standings['all'])}")


def _what_figures_rest_on(month: Quality, settings: Settings) -> str:
    labelled, audit = month.bases()["labelled"], month.audited
    reviews = f"{audit.junk_reviews} of junk and {audit.other_reviews} of other messages"
    lines = [
        "estimated is the one to believe. It allows for the mistakes that nobody reported.",
        f"audited   needs answered reviews, and has {reviews}."
        if settings.audit.daily_budget or audit.sample_size
        else "audited   is blank, since audit.daily_budget is 0.",
        "assumed   takes silence for agreement, so it is too hopeful. It runs "
        f"{settings.quality.settle_hours:g} hours behind.",
        f"labelled  counts only the {labelled.total:.0f} messages that people labelled in 30 days, "
        f"{labelled.errors:.0f} of them mistakes.",
        "          People mostly report mistakes, so it can be 0 % for a good filter.",
    ]
    return "\n".join(lines)
