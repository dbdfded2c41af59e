"""`hamsift stats`, `features`, `correct` and `what-if` show what the model knows."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from hamsift.cli import flags
from hamsift.cli.inputs import known_label
from hamsift.cli.output import (
    expectation,
    percent,
    print_json,
    print_table,
    printable,
    readiness,
    share,
)
from hamsift.core.ids import MINUTE
from hamsift.core.learning import lessons
from hamsift.core.report import Reason
from hamsift.core.times import format_moment
from hamsift.core.verdict import log_odds
from hamsift.core.view import View, ledger_name, model_state, verdict_count
from hamsift.features import open_view
from hamsift.quality import shadow
from hamsift.quality.claims import budget_standing
from hamsift.quality.next_step import next_step
from hamsift.quality.what_if import USUAL_BUDGETS, Point, WhatIf
from hamsift.quality.windows import Quality, by_window, kinds_apart
from hamsift.settings import Settings
from hamsift.system.errors import UserError
from hamsift_filters import Speller, WordTally, combinatorial_entropy, entropy
from hamsift_filters.features.kinds import MessageKind

FIGURES = ("precision", "recall", "ham_loss")
CELLS = ("true_positives", "false_positives", "false_negatives", "true_negatives")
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


def _add_kind(command: ArgumentParser) -> None:
    summary = "show this kind of message (default: mail, if both were judged in the last 30 days)"
    command.add_argument(
        "--kind", type=str.lower, choices=list(map(str, MessageKind)), help=summary
    )


def _chosen_kind(args: Namespace, view: View) -> MessageKind | None:
    """Each kind has its own threshold, so the two are never shown mixed."""
    if args.kind:
        return MessageKind(args.kind)
    return MessageKind.MAIL if kinds_apart(view) else None


def declare_stats(command: ArgumentParser) -> None:
    flags.runs(command, stats, "", "--kind text")
    _add_kind(command)
    flags.add_json(command)


def stats(args: Namespace, settings: Settings) -> None:
    view = open_view(settings)
    model, stored = model_state(view.policy), verdict_count(view)
    kind = _chosen_kind(args, view)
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
            ["Ledger", ledger_name(view)],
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


def declare_features(command: ArgumentParser) -> None:
    flags.runs(command, features, "--label spam --top 10")
    option = command.add_argument
    option(
        "--top",
        type=flags.within(int, 1),
        default=20,
        metavar="N",
        help="how many words for each label (default: %(default)s)",
    )
    option("--label", type=str.lower, help="only this label")
    flags.add_json(command)


def features(args: Namespace, settings: Settings) -> None:
    view = open_view(settings)
    labels = view.counts.model.spec.labels
    shown = [known_label(args.label, settings)] if args.label else labels
    if not set(shown) <= set(labels):
        raise UserError(Reason.UNKNOWN_LABEL)
    tally, counts = WordTally(labels), dict.fromkeys(labels, 0)
    for excerpt, label in lessons.from_people(view):
        tally.add(excerpt, label)
        counts[label] += 1
    if not any(counts.values()):
        raise UserError("nothing has been learned yet; run `hamsift train` first")
    sizes = list(counts.values())
    shannon, exact = entropy(sizes), combinatorial_entropy(sizes)
    best = {label: tally.most_informative(label, args.top) for label in shown}
    if args.json:
        words = {label: [asdict(word) for word in found] for label, found in best.items()}
        entropies = {"entropy": shannon, "combinatorial_entropy": exact}
        print_json({"lessons": counts, **entropies, "features": words})
        return
    print(f"Lessons: {', '.join(f'{count} {label}' for label, count in counts.items())}")
    print(f"Entropy of the label: {shannon:.3f} bits (Shannon), {exact:.3f} bits (combinatorial)")
    for label, found in best.items():
        print()
        rows = [[printable(w.word), f"{w.bits:.4f}", *map(str, w.counts)] for w in found]
        print_table([[f"for {label}", "bits", *(f"in {name}" for name in labels)], *rows])


def declare_correct(command: ArgumentParser) -> None:
    flags.runs(command, correct, "viagrra m0rtgage c-h-e-a-p")
    command.add_argument("words", nargs="+", metavar="WORD", help="a word that may be disguised")


def correct(args: Namespace, settings: Settings) -> None:
    taught = lessons.from_people(open_view(settings))
    speller = Speller.from_excerpts(excerpt for excerpt, _ in taught)
    for word in args.words:
        print(printable(speller.correct(word)))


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
    _add_kind(command)
    flags.add_json(command)


def what_if(args: Namespace, settings: Settings) -> None:
    view = open_view(settings)
    kind = _chosen_kind(args, view)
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
