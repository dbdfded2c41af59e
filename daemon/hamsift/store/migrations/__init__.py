"""The ledger's formats, one in each module. A released step is never edited.

All that differs in what earlier releases stored is put right here, once, so that the running code
reads only the current format.
"""

from collections.abc import Callable
from typing import NamedTuple

from hamsift.store import stamps
from hamsift.store.database import Database
from hamsift.store.migrations import format_1, format_2, format_3
from hamsift.system.errors import LedgerError, UserError


class Step(NamedTuple):
    """A step leads from one format to the next."""

    sql: str
    convert: Callable[[Database], None] | None = None
    """This runs after the SQL, and rewrites the rows that SQL alone cannot."""


STEPS = [Step(format_1.SQL), Step(format_2.SQL), Step(format_3.SQL, format_3.convert)]
FORMAT = len(STEPS)

# These are all the tables but `head` and `migrations`. A table's key is its first columns.
TABLE_KEYS = {
    "verdicts": ("id",),
    "reviews": ("verdict",),
    "review_turns": ("reviewer", "verdict"),
    "tokens": ("name",),
    "sessions": ("hash",),
    "messages": ("id",),
    "aliases": ("name", "message"),
    "reports": ("id",),
    "reporters": ("name",),
    "receipts": ("source", "outcome"),
    "changes": ("id",),
    "snapshot": ("section", "part"),
    "bands": ("hour", "kind", "side", "band"),
    "calibration": ("name",),
    "facts": ("kind", "key"),
    "wishes": ("report", "key"),
    "arrivals": ("kind", "key", "message"),
    "sketches": ("serial",),
    "copies": ("verdict",),
    "copy_tallies": ("campaign", "minute", "label"),
    "campaign_examples": ("report", "verdict"),
    "search_blocks": ("through",),
    "tallies": ("span", "start", "said", "stratum", "truth", "reported", "audit", "kind"),
    "stamps": ("stream", "serial"),
    "revocations": ("hash",),
    "probe": ("part",),
    "confirmations": ("verdict", "reporter"),
    "digest_round": ("at",),
    "digest_users": ("address",),
    "digest_entries": ("handle", "verdict"),
    "imports": ("number",),
    "import_parts": ("import", "part"),
}
# A backup copies a ledger of an earlier format untouched, so it needs that format's keys.
EARLIER_KEYS = TABLE_KEYS | {"scores": ("hour", "bin"), "tallies": TABLE_KEYS["tallies"][:-1]}


def version(db: Database) -> int:
    """Give the ledger's format, or 0 if it has no tables. A format that is too new is refused."""
    if not db.has_table("migrations"):
        return 0
    found = int(db.value("SELECT max(version) FROM migrations") or 0)
    if found > len(STEPS):
        raise UserError(
            f"ledger {db.name} has format {found}, and this release reads up to {len(STEPS)}; "
            "upgrade hamsift"
        )
    return found


def version_if_made(db: Database) -> int:
    """Give the ledger's format, or 0 if there is none. No ledger is made by asking."""
    return version(db) if db.exists() else 0


def check_whole(db: Database) -> None:
    """pg_restore drops the primary keys first, and makes them again only after the rows."""
    if db.tables_without_key() & {"migrations", *TABLE_KEYS}:
        raise LedgerError(f"ledger {db.name} is being restored, or its restore did not finish")


def migrate(db: Database) -> None:
    """Bring the ledger to the current format, all at once or not at all."""
    db.check_encoding()
    if version(db) < len(STEPS):
        with db.locked():
            check_whole(db)
            advance(db, to=len(STEPS))
            stamps.add(db, stamps.Stream.LESSONS)


def advance(db: Database, to: int) -> None:
    """Take the steps up to a format. The caller holds `Database.lock`."""
    db.run("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")
    for done in range(version(db), to):
        for statement in _statements(db, STEPS[done].sql):
            db.run(statement)
        if convert := STEPS[done].convert:
            convert(db)
        db.run("INSERT INTO migrations VALUES (?)", done + 1)


def check_migrated(db: Database) -> None:
    """A command that only reads must not migrate, since the earlier release may still run."""
    if (found := version(db)) < len(STEPS):
        raise UserError(
            f"ledger {db.name} has format {found}, and this release needs {len(STEPS)}; "
            "run `hamsift backup`, stop every node, and run `hamsift migrate`"
        )
    if db.value("SELECT replay_after FROM head") is not None:
        raise UserError(f"the migration of ledger {db.name} is unfinished; run `hamsift migrate`")


def _statements(db: Database, sql: str) -> list[str]:
    types = {"blob": db.blob_type, "key": db.key_type, "ordered": db.ordered_text_type}
    return [statement.strip() for statement in sql.format(**types).split(";")]
