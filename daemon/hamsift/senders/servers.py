"""Counts the servers whose Authentication-Results the site's recent mail carries."""

import contextlib
import time
from collections import Counter

from hamsift.core.ids import DAY, first_id
from hamsift.core.ledger import verdicts
from hamsift.core.message import MAIL_PATH
from hamsift.core.records import StoredVerdict
from hamsift.senders.identity import server_of
from hamsift.senders.outgoing import is_loopback
from hamsift.settings import Settings
from hamsift.store import migrations, open_database
from hamsift.store.database import Database

RECENT_SECONDS = 7 * DAY
RECENT_VERDICTS = 200
# Fewer mails than this say nothing about a server, and a real one marks nearly all of them.
ENOUGH_MAILS = 10
NEARLY_ALL = 0.9


def recent_servers(settings: Settings) -> Counter[str]:
    """Open the ledger for `servers_seen`, and neither make nor migrate it."""
    with contextlib.closing(open_database(settings, create=False)) as db:
        if migrations.version_if_made(db) != migrations.FORMAT:
            return Counter()
        return servers_seen(db, time.time())


def servers_seen(db: Database, now: float) -> Counter[str]:
    """Mail with no results counts under the empty name."""
    since = first_id(now - RECENT_SECONDS)
    rows = verdicts.select(db, "WHERE id > ? ORDER BY id DESC LIMIT ?", since, RECENT_VERDICTS)
    return Counter(server_of(row.excerpt) for row in rows if _is_from_outside(row))


def usual_server(seen: Counter[str]) -> str:
    """Returns the server that marked nearly all the mail, or an empty string."""
    least = max(ENOUGH_MAILS, NEARLY_ALL * seen.total())
    return next((server for server, count in seen.items() if count >= least), "")


def _is_from_outside(row: StoredVerdict) -> bool:
    """A server does not check the mail of its own users and programs."""
    envelope = row.envelope
    is_local = is_loopback(envelope.client_address)
    return row.inlet in MAIL_PATH and not (is_local or envelope.login or envelope.outgoing)
