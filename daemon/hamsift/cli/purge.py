"""`hamsift purge`"""

import re
from argparse import Namespace
from collections.abc import Iterator

from hamsift.cli.shared import open_core, reports_on
from hamsift.engine.report import FORGET, Report, Source
from hamsift.errors import UserError
from hamsift.ledger import Database, reports
from hamsift.settings import Settings
from hamsift_filters.message import Excerpt


def run(args: Namespace, settings: Settings) -> int:
    if not (args.targets or args.address):
        raise UserError("purge needs an ID, a PATH or --address")
    core = open_core(settings)
    names, fingerprints = set(), set()
    for target in args.targets:
        for _, report in reports_on(target, Report(FORGET, Source.COMMAND), args, settings):
            names.add(report.verdict_id)
            if report.excerpt:
                fingerprints.add(report.excerpt.fingerprint)
    if fingerprints or args.address:
        names.update(_matching(core.db, fingerprints, args.address))
    purged = sum(core.purge(sorted(filter(None, names))))
    print(f"Purged {purged} of the stored messages.")
    return 0 if purged else 1


def _matching(db: Database, fingerprints: set[int], address: str) -> Iterator[str]:
    """Every copy of these messages, and every message with the address in a header."""
    whole = re.compile(rf"(?<![\w.+-]){re.escape(address)}(?![\w-]|\.\w)", re.IGNORECASE)
    for name, stored in reports.every_excerpt(db):
        excerpt = Excerpt.from_bytes(stored)
        if excerpt.fingerprint in fingerprints or (
            address and any(whole.search(value) for _, value in excerpt.headers)
        ):
            yield name
