"""`hamsift campaigns` lists the largest groups of near-copies, and labels one."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from hamsift.campaigns import queries
from hamsift.campaigns.labels import label_campaign
from hamsift.campaigns.membership import UNKNOWN_CAMPAIGN
from hamsift.campaigns.queries import Campaign
from hamsift.cli import flags
from hamsift.cli.output import print_json, print_table, printable, warn
from hamsift.core.report import Selection
from hamsift.core.times import format_moment, parse_moment
from hamsift.core.view import View
from hamsift.features import open_learner, open_view
from hamsift.senders.identity import author_of
from hamsift.settings import Settings
from hamsift.system.errors import UserError
from hamsift_filters.message import Excerpt

HEADINGS = ["id", "count", "senders", "first seen", "last seen", "verdicts", "labelled", "example"]
TITLE_CHARS = 60


def declare_campaigns(command: ArgumentParser) -> None:
    flags.runs(
        command, campaigns, "--since 1h --limit 5", "01a2b3c4d5e6f708192a3b4c5d6e7f80 --spam"
    )
    option = command.add_argument
    option("id", nargs="?", metavar="ID", help="one campaign, by its id or that of any copy")
    option(
        "--since",
        type=flags.parsed_by(parse_moment),
        default="24h",
        metavar="TIME",
        help=f"count copies from this time: {flags.TIME_HELP} (default: %(default)s)",
    )
    option(
        "--limit",
        type=flags.within(int, 1, 1000),
        default=20,
        metavar="N",
        help="list at most this many campaigns or copies (default: %(default)s)",
    )
    action = command.add_mutually_exclusive_group().add_argument
    for name in ("spam", "ham"):
        summary = f"label it and its later copies as {name}"
        action(f"--{name}", dest="label", action="store_const", const=name, help=summary)
    action("--label", type=str.lower, help="give it one of the site's own labels")
    action("--undo", action="store_true", help="take its label back")
    flags.add_json(command)


def campaigns(args: Namespace, settings: Settings) -> int:
    name = (args.id or "").strip().lower()
    if (args.label is not None or args.undo) and not name:
        raise UserError("name the campaign by its ID; `hamsift campaigns` lists them")
    if args.label is not None:
        _label(name, args, settings)
    elif args.undo:
        return _undo(name, args, settings)
    elif name:
        _show(open_view(settings), name, args)
    else:
        _list(queries.largest(open_view(settings), args.since, args.limit).rows, args)
    return 0


def _list(found: Sequence[Campaign], args: Namespace) -> None:
    if args.json:
        for campaign in found:
            print_json(campaign.as_json())
    elif found:
        print_table([HEADINGS, *map(_row, found)])
    else:
        print(f"No campaigns since {format_moment(args.since)}.")


def _show(view: View, name: str, args: Namespace) -> None:
    if not (campaign := queries.named(view, name, args.since)):
        raise UserError(f"{name}: {UNKNOWN_CAMPAIGN}")
    copies = queries.copies(view, campaign.id, args.limit)
    if args.json:
        print_json(campaign.as_json() | {"copies": list(map(queries.copy_as_json, copies))})
        return
    _list([campaign], args)
    print("\nIts latest copies:")
    rows = [["id", "time", "verdict", "sender", "message"]]
    for row in copies:
        sender = printable(author_of(row.excerpt)[:TITLE_CHARS])
        rows.append([row.id, format_moment(row.at), row.label, sender, _title(row.excerpt)])
    print_table(rows)


def _label(name: str, args: Namespace, settings: Settings) -> None:
    if args.label not in settings.label_names:
        raise UserError(f"--label must be one of {', '.join(settings.label_names)}")
    learner = open_learner(settings)
    if not (done := label_campaign(learner, name, args.label)):
        raise UserError(f"{name}: {UNKNOWN_CAMPAIGN}")
    if done.lesson is None:
        raise UserError(f"{name}: {done.receipt.reason}")
    if args.json:
        print_json(done.as_json())
        return
    print(f"Labelled campaign {done.campaign} as {args.label}, and so its copies from now on.")
    print(f"It is lesson {done.lesson}; `hamsift undo {done.lesson}` takes it back.")


def _undo(name: str, args: Namespace, settings: Settings) -> int:
    if not (lessons := queries.lessons_on(open_view(settings), name)):
        warn(f"{name}: no labelled campaign has this id")
        return 1
    learner = open_learner(settings)
    undone = learner.undo(Selection(ids=tuple(lessons)))
    if args.json:
        print_json({"undone": undone})
    else:
        print("Took back the campaign's label, and what was learned from it.")
    return 0


def _row(campaign: Campaign) -> list[str]:
    return [
        campaign.id,
        str(campaign.copies),
        str(campaign.senders),
        format_moment(campaign.first_seen),
        format_moment(campaign.example.at),
        ", ".join(f"{count} {label}" for label, count in campaign.verdicts.most_common()),
        campaign.label.label if campaign.label else "-",
        _title(campaign.example.excerpt),
    ]


def _title(excerpt: Excerpt) -> str:
    return printable((excerpt.header("subject") or excerpt.text)[:TITLE_CHARS])
