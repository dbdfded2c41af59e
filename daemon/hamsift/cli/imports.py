"""`hamsift imports` lists the runs of `train`."""

import sys
from argparse import ArgumentParser, Namespace

from hamsift.cli import flags
from hamsift.cli.output import print_json, print_table, printable
from hamsift.core.times import format_moment
from hamsift.features import open_view
from hamsift.imports import runs
from hamsift.settings import Settings

HEADINGS = ["import", "time", "messages", "standing", "state", "source"]


def declare_imports(command: ArgumentParser) -> None:
    flags.runs(command, imports, "", "--json")
    flags.add_limit(command)
    flags.add_json(command)


def imports(args: Namespace, settings: Settings) -> None:
    found = runs.latest(open_view(settings), args.limit or sys.maxsize - 1)
    if args.json:
        for each in found.rows:
            print_json(each.as_json())
        return
    if not found.rows:
        print("Nothing has been imported. `hamsift train` does that.")
        return
    print_table([HEADINGS, *map(_row, found.rows)])
    if found.after:
        print(f"\nThese are the latest of {found.total}; --limit shows more.")


def _row(each: runs.Import) -> list[str]:
    facts = each.summary, str(each.standing), each.state, printable(each.source)
    return [str(each.number), format_moment(each.at), *facts]
