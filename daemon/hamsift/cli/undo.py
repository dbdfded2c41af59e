"""`hamsift undo`"""

from argparse import Namespace

from hamsift.cli.output import warn
from hamsift.cli.selection import print_reports, selection_from
from hamsift.cli.shared import open_core
from hamsift.errors import UserError
from hamsift.ledger import reports
from hamsift.settings import Settings


def run(args: Namespace, settings: Settings) -> int:
    core = open_core(settings)
    selection = selection_from(core.db, args)
    if selection == reports.Selection():
        raise UserError("undo needs an ID, --reporter, --label, --since or --until")
    chosen = reports.selected(core.db, selection)
    if not chosen:
        warn("no standing report matches")
        return 1
    count = len(chosen) if args.dry_run else core.undo(selection)
    core.snapshot(after_changes=1000)
    print_reports(core.db, chosen, args)
    if not args.json:
        print(f"\n{'Would take' if args.dry_run else 'Took'} back {count} of the reports.")
    return 0
