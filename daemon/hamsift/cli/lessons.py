"""`hamsift report`, `lessons`, `undo` and `reporters` give, show and take back reports."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from hamsift.cli import flags
from hamsift.cli.inputs import known_label, named_messages, warn_of
from hamsift.cli.output import percent, print_json, print_table, printable, readiness, warn
from hamsift.core.ids import is_id
from hamsift.core.learning import lessons as queries
from hamsift.core.learning.lessons import ListedReport
from hamsift.core.learning.lookup import wait_for_verdict
from hamsift.core.report import FORGET, Outcome, Rank, Report, Selection, Source, reporter_name
from hamsift.core.times import format_moment, format_period
from hamsift.core.view import View
from hamsift.features import open_learner, open_view
from hamsift.imports import runs, sent_facts
from hamsift.quality import trust
from hamsift.settings import Settings
from hamsift.sources.skipped import Skipped
from hamsift.system.errors import UserError

HEADINGS = ["reporter", "reports", "confirmed", "overruled", "MAP", "ML", "next right", "weight"]


def declare_report(command: ArgumentParser) -> None:
    flags.runs(
        command,
        report,
        "--spam 01a2b3c4d5e6f708192a3b4c5d6e7f80",
        "--ham saved.eml --reporter ann@example.com",
    )
    option = command.add_argument
    option("targets", nargs="+", metavar="ID|PATH", help=flags.TARGET_HELP)
    label = command.add_mutually_exclusive_group(required=True).add_argument
    for name, summary in ("spam", "it is spam"), ("ham", "it is good mail"), (FORGET, "unlearn it"):
        label(f"--{name}", dest="label", action="store_const", const=name, help=summary)
    label("--label", type=str.lower, help="it has this one of the site's own labels")
    option("--reporter", default="", metavar="NAME", help="who says so")
    option("--reviewer", action="store_true", help="outrank users' reports")
    flags.add_message_id(command)
    flags.add_kind(command)
    flags.add_json(command)


def report(args: Namespace, settings: Settings) -> int:
    label = FORGET if args.label == FORGET else known_label(args.label, settings)
    rank = Rank.REVIEWER if args.reviewer else Rank.USER
    learner, refused = open_learner(settings), False
    skipped = Skipped()
    # What an earlier release learned can be forgotten, whatever it is.
    unfit = None if label == FORGET else skipped
    view = learner.view
    for name, about in named_messages(args.targets, args, view, unfit):
        wait_for_verdict(learner.db, about)
        (receipt,) = learner.learn([Report(label, Source.COMMAND, about, args.reporter, rank)])
        refused |= receipt.outcome is Outcome.REFUSED
        if args.json:
            print_json(receipt.as_json())
        else:
            print(f"{printable(name)}: {receipt}")
    learner.snapshot()
    warn_of(skipped)
    return int(refused or bool(skipped))


def declare_lessons(command: ArgumentParser) -> None:
    flags.runs(command, lessons, "--reporter ann@example.com --since 7d")
    _add_selection(command)
    flags.add_limit(command)
    flags.add_json(command)


def lessons(args: Namespace, settings: Settings) -> None:
    view = open_view(settings)
    selection = _selection(view, args, runs.reports_of)
    _print_reports(queries.standing(view, selection, args.limit), args)


def declare_undo(command: ArgumentParser) -> None:
    flags.runs(
        command, undo, "1041", "--import 3", "--reporter ann@example.com --since 2h --dry-run"
    )
    _add_selection(command)
    command.add_argument("--dry-run", action="store_true", help="only list them")
    flags.add_json(command)


def undo(args: Namespace, settings: Settings) -> int:
    view = open_view(settings)
    selection = _selection(view, args, runs.reports_only_of)
    if selection == Selection():
        raise UserError("undo needs an ID, --import, --reporter, --label, --since or --until")
    if period := format_period(args.since, args.until):
        warn(f"the period is {period}")
    if args.import_number:
        return _undo_import(view, selection, args)
    if not (chosen := queries.undoable(view, selection)):
        warn("no standing report matches")
        return 1
    count = len(chosen)
    if not args.dry_run:
        learner = open_learner(settings)
        count = learner.undo(selection)
        learner.snapshot()
    _print_reports(chosen, args)
    if not args.json:
        print(f"\n{'Would take' if args.dry_run else 'Took'} back {count} of the reports.")
    return 0


def _undo_import(view: View, selection: Selection, args: Namespace) -> int:
    """An import can be long, so its lessons are listed only where they are asked for."""
    run = _import(view, args.import_number)
    is_whole = not args.ids and selection == Selection(selection.ids)
    chosen = queries.undoable_numbers(view, selection)
    if run.undone_at is not None and not chosen:
        warn(f"import {run.number} was undone at {format_moment(run.undone_at)}")
        return 1
    if chosen and (args.json or args.dry_run):
        _print_reports(queries.undoable(view, selection), args)
    told = [f"Would take back {len(chosen)} of the lessons of import {run.number}."]
    if not args.dry_run:
        learner = open_learner(view.settings)
        count = learner.undo(selection)
        if is_whole:
            # These go before the mark, so that an undo that is cut short can be run again.
            for step in sent_facts.undo_steps(view, run.number):
                step(learner)
            count += runs.note_undone(learner, run.number)
        learner.snapshot()
        told = [
            f"Took back {count} of the lessons of import {run.number}.",
            f"The model is {readiness(learner.policy.scorer.lessons_needed())}.",
        ]
    if others := runs.sharing_with(view, run.number):
        numbers = ", ".join(map(str, others))
        told.insert(1, f"Some of its lessons stay until these imports are undone too: {numbers}.")
    if not args.json:
        print(*told, sep="\n")
    return int(not (chosen or is_whole))


def declare_reporters(command: ArgumentParser) -> None:
    flags.runs(command, reporters, "")
    flags.add_json(command)


def reporters(args: Namespace, settings: Settings) -> None:
    everyone = trust.trust_in_everyone(open_view(settings))
    if args.json:
        for standing in everyone:
            print_json(standing)
        return
    hypotheses = " ".join(f"{hypothesis:g}" for hypothesis in settings.trust.hypotheses)
    rows = [
        [
            standing.name,
            *map(str, (standing.reports, standing.confirmed, standing.overruled)),
            percent(standing.most_probable, 0),
            "n/a" if standing.most_likely is None else percent(standing.most_likely, 0),
            percent(standing.predicted, 0),
            f"{standing.weight:g}",
            " ".join(f"{share:.2f}" for share in standing.posterior),
        ]
        for standing in everyone
    ]
    print_table([[*HEADINGS, f"posterior over {hypotheses}"], *rows])


def _add_selection(command: ArgumentParser) -> None:
    option = command.add_argument
    option("ids", nargs="*", metavar="ID", help="a lesson's number, or a verdict id")
    option(
        "--import",
        dest="import_number",
        type=flags.within(int, 1, 10**15),
        metavar="NUMBER",
        help="the lessons of one run of train, as `hamsift imports` numbers them",
    )
    option("--reporter", default="", metavar="NAME", help="only this reporter's reports")
    option("--label", type=str.lower, default="", help="only reports that gave this label")
    flags.add_period(command)


def _selection(
    view: View, args: Namespace, of_import: Callable[[View, int], tuple[int, ...]]
) -> Selection:
    ids = tuple(number for given in args.ids for number in _numbers(view, given.lower())) or None
    if args.import_number:
        imported = of_import(view, _import(view, args.import_number).number)
        ids = tuple(set(ids).intersection(imported)) if ids else imported
    reporter = reporter_name(args.reporter) or None
    return Selection(ids, reporter, args.since, args.until, args.label)


def _import(view: View, number: int) -> runs.Import:
    if not (run := runs.numbered(view, number)):
        raise UserError(f"there is no import {number}; `hamsift imports` lists them")
    return run


def _numbers(view: View, given: str) -> list[int]:
    if is_id(given):
        if numbers := queries.numbers_for(view, given):
            return numbers
        raise UserError(f"{given}: nothing was learned from this message")
    if not (given.isdecimal() and len(given) < 19):
        raise UserError(f"{given}: neither a lesson's number nor a verdict id")
    return [int(given)]


def _print_reports(chosen: list[ListedReport], args: Namespace) -> None:
    rows = [["lesson", "time", "reporter", "rank", "label", "weight", "id", "message"]]
    for report, message in chosen:
        rank = Rank(report.rank).name.lower()
        if args.json:
            names = {"lesson": report.id, "id": message.name, "time": report.at, "rank": rank}
            facts = {
                name: getattr(report, name) for name in ("reporter", "source", "label", "weight")
            }
            print_json({**names, **facts, "in_force": bool(report.in_force)})
            continue
        weight = f"{report.weight:g}" if report.in_force else "-"
        who = [str(report.id), format_moment(report.at), report.reporter, rank]
        title = printable((message.excerpt.header("subject") or message.excerpt.text)[:50])
        rows.append([*who, report.label or "", weight, message.name, title])
    if not args.json:
        print_table(rows)
