"""`hamsift search` prints one line for each verdict, newest first."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import islice

from hamsift.cli import flags
from hamsift.cli.output import print_json, printable, warn
from hamsift.core.times import format_moment
from hamsift.core.view import View
from hamsift.features import open_view
from hamsift.search import finding, wording
from hamsift.search.filters import FILTERS, Search
from hamsift.search.finding import Found
from hamsift.senders.identity import author_of
from hamsift.settings import Settings

PAGE_ROWS = 500
METAVARS = {"from": "SENDER", "to": "RECIPIENT", "since": "TIME", "until": "TIME"}


def declare_search(command: ArgumentParser) -> None:
    flags.runs(
        command, search, "'Your invoice' --to ann@example.com --since 7d", "--fate rejected --json"
    )
    option = command.add_argument
    for name, _, description in FILTERS:
        summary = description[0].lower() + description[1:].removesuffix(".")
        if name == "q":
            option(name, nargs="*", metavar="WORDS", help=summary)
        else:
            option(f"--{name}", default="", metavar=METAVARS.get(name), help=summary)
    option("--before", default="", metavar="ID", help="only those older than this verdict")
    flags.add_limit(command)
    flags.add_json(command)


def search(args: Namespace, settings: Settings) -> None:
    query = Search.of(vars(args) | {"q": " ".join(args.q)})
    page_rows = min(args.limit + 1, PAGE_ROWS) if args.limit else PAGE_ROWS
    rows, last = _every_row(open_view(settings), query, args.before, page_rows), ""
    for found in islice(rows, args.limit or None):
        if args.json:
            print_json(found.as_json())
        else:
            print(printable(_line(found)))
        last = found.verdict.id
    if not last:
        warn("no verdict matches")
    elif next(rows, None):
        warn(f"there are more; add --before {last}, or --limit 0")


def _every_row(view: View, query: Search, before: str | None, page_rows: int) -> Iterator[Found]:
    while before is not None:
        rows, before = finding.run(view, query, before, page_rows, in_bodies=True)
        yield from rows


def _line(found: Found) -> str:
    row, excerpt, envelope = found.verdict, found.verdict.excerpt, found.verdict.envelope
    fate = wording.FATES.get(found.fate or "", "-")
    fate += f" ({found.tries} tries)" if found.tries > 1 else ""
    people = author_of(excerpt) or envelope.sender or "-"
    if recipients := ", ".join(envelope.recipients[:3]) or excerpt.header("to"):
        people += f" -> {recipients}"
    attached = ", ".join(each.name or each.content_type for each in excerpt.attachments)
    title = excerpt.header("subject") or excerpt.text.strip() or (attached and f"[{attached}]")
    cells = [row.id, format_moment(row.at), f"{row.label:6}", f"{fate:9}", people]
    return "  ".join([*cells, title[: finding.SHOWN_CHARS] or "(no subject)"])
