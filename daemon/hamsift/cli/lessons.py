"""`hamsift lessons`"""

from argparse import Namespace

from hamsift.cli.selection import print_reports, selection_from
from hamsift.cli.shared import open_core
from hamsift.ledger import reports
from hamsift.settings import Settings


def run(args: Namespace, settings: Settings) -> None:
    db = open_core(settings).db
    print_reports(db, reports.selected(db, selection_from(db, args), args.limit), args)
