"""`hamsift purge`"""

import re
from argparse import Namespace
from collections.abc import Iterator

from hamsift.cli.shared import open_core, reports_on
from hamsift.engine.lookup import find_message
from hamsift.engine.report import FORGET, Reason, Report, Source
from hamsift.errors import UserError
from hamsift.ledger import Database, reports
from hamsift.settings import Settings
from hamsift_filters.message import Excerpt


def run(args: Namespace, settings: Settings) -> int:
    if not (args.targets or args.address):
        raise UserError("purge needs an ID, a PATH or --address")
    core = open_core(settings)
    names = set(_mentioning(core.db, args.address)) if args.address else set()
    for target in args.targets:
        for _, report in reports_on(target, Report(FORGET, Source.COMMAND), args, settings):
            if not isinstance(message := find_message(core.db, report), Reason):
                names.add(message.name)
    purged = sum(core.purge(sorted(names)))
    print(f"Purged {purged} of the stored messages.")
    return 0 if purged else 1


def _mentioning(db: Database, address: str) -> Iterator[str]:
    whole = re.compile(rf"(?<![\w.+-]){re.escape(address.strip())}(?![\w-]|\.\w)", re.IGNORECASE)
    for name, stored in reports.every_excerpt(db):
        if any(whole.search(value) for _, value in Excerpt.from_bytes(stored).headers):
            yield name
