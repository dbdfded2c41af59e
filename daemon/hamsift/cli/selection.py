"""Choosing and listing reports, for `lessons` and `undo`."""

from argparse import Namespace

from hamsift.cli.output import local_time, print_json, print_table, printable
from hamsift.engine.report import Rank, reporter_name
from hamsift.errors import UserError
from hamsift.ledger import Database, reports, verdicts
from hamsift.ledger.reports import ReportRow, Selection
from hamsift_filters.message import Excerpt


def selection_from(db: Database, args: Namespace) -> Selection:
    ids = tuple(number for given in args.ids for number in _report_ids(db, given.lower()))
    return Selection(ids, reporter_name(args.reporter), args.since, args.until, args.label)


def _report_ids(db: Database, given: str) -> list[int]:
    if verdicts.is_id(given):
        if message := reports.message_named(db, given):
            return [report.id for report in reports.about(db, message.id)]
        raise UserError(f"{given}: nothing was learned from this message")
    if not (given.isdecimal() and len(given) < 19):
        raise UserError(f"{given}: neither a lesson's number nor a verdict id")
    return [int(given)]


def print_reports(db: Database, chosen: list[ReportRow], args: Namespace) -> None:
    rows = [["lesson", "time", "reporter", "rank", "label", "weight", "id", "message"]]
    for report in chosen:
        message, rank = reports.message(db, report.message), Rank(report.rank).name.lower()
        if args.json:
            names = {"lesson": report.id, "id": message.name, "time": report.at, "rank": rank}
            facts = {
                name: getattr(report, name) for name in ("reporter", "source", "label", "weight")
            }
            print_json({**names, **facts, "in_force": bool(report.in_force)})
            continue
        excerpt = Excerpt.from_bytes(message.excerpt)
        weight = f"{report.weight:g}" if report.in_force else "-"
        who = [str(report.id), local_time(report.at), report.reporter, rank]
        title = printable((excerpt.header("subject") or excerpt.text)[:50])
        rows.append([*who, report.label or "", weight, message.name, title])
    if not args.json:
        print_table(rows)
