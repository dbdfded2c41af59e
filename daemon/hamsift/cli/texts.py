"""What `train` and `evaluate` share for --table and --lines."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from hamsift.cli.inputs import labelled_paths, warn_of
from hamsift.cli.output import printable, warn
from hamsift.settings import Settings
from hamsift.sources.mail import Kind, Mail
from hamsift.sources.table_layout import Layout
from hamsift.sources.tables import Row, TableReader
from hamsift.system.errors import UserError
from hamsift_filters.message import decode_text

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xls", ".ods")


def wants_rows(args: Namespace) -> bool:
    """Also refuses flags that do not go together."""
    paths = args.spam or args.ham or args.label
    other = getattr(args, "mailboxes", None) or getattr(args, "index", None)
    if args.table and (paths or other or args.lines):
        raise UserError("--table takes its labels from a column; give the other sources apart")
    if args.lines and (other or not paths):
        raise UserError("--lines goes with --spam FILE, --ham FILE or --label NAME FILE")
    if not args.table and (args.column or args.map or args.no_quotes):
        raise UserError("--column, --map and --no-quotes need --table FILE")
    if args.encoding and not (args.table or args.lines):
        raise UserError("--encoding needs --table FILE or --lines")
    return bool(args.table or args.lines)


def open_rows(args: Namespace, settings: Settings) -> tuple[TableReader, Iterator[Row]]:
    encoding = args.encoding or "utf-8"
    layout = Layout(settings, args.column, args.map, encoding, quotes=not args.no_quotes)
    reader = TableReader(layout, settings)
    if args.table:
        return reader, reader.tables(args.table)
    return reader, reader.lines(labelled_paths(args, settings))


def warn_of_rows(reader: TableReader) -> None:
    warn_of(reader.skipped)
    if reader.mails:
        warn(
            f"{reader.mails} rows are exports of mail; any that this ledger does not hold counts "
            "as a bare text. `backup` and `restore` move whole lessons"
        )


def refuse_tables(paths: Iterable[str]) -> None:
    for path in paths:
        if path.lower().endswith(TABLE_SUFFIXES) and Path(path).is_file():
            raise UserError(
                f"{path} is a table, and would be taken as one message; use --table {path}, "
                "or --lines if it has one text a line and no other column"
            )


class ListsTakenWhole:
    """With --kind text a file is one text, which is seldom what whoever names a list means."""

    def __init__(self, kind: Kind) -> None:
        self._kind = kind
        self._lines: dict[str, int] = {}

    def watch(self, path: str, mails: Iterable[Mail]) -> Iterator[Mail]:
        for mail in mails:
            if self._kind == "text" and mail.name == path and not mail.flaw:
                lines = sum(bool(line.strip()) for line in decode_text(mail.raw).splitlines())
                if lines > 1:
                    self._lines[path] = lines
            yield mail

    def warn(self) -> None:
        if not self._lines:
            return
        path = max(self._lines, key=self._lines.__getitem__)
        warn(
            f"{printable(path)} has {self._lines[path]} lines, and was learned as one text. For "
            "one text a line, add --lines; for CSV, use --table. `hamsift report --forget --kind "
            "text FILE` takes this lesson back"
        )
