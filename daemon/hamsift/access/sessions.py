"""Sessions on the pages. They are in the ledger, so one that ends has ended on every node.

The browser holds a random secret. The ledger holds its hash, and a seal that ties it to the token
which opened it. Neither a session nor a token can be worked out from a copy of the ledger.
"""

import hmac
import secrets
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from hamsift.access import named
from hamsift.access.named import holder_of
from hamsift.access.roles import Visitor
from hamsift.access.tokens import Tokens, hash_of
from hamsift.core.ids import DAY, HOUR
from hamsift.core.view import View
from hamsift.store.database import Database

# A session lasts for a working day.
LIFETIME_SECONDS = 12 * HOUR
# A session is remembered for longer, so that someone who comes back can be told that it expired.
REMEMBERED_SECONDS = 7 * DAY
MAX_SESSIONS_A_TOKEN = 1000


class Ending(StrEnum):
    """An ending says why a browser is not signed in."""

    SIGNED_OUT = "signed-out"
    EXPIRED = "expired"
    REVOKED = "revoked"
    REPLACED = "replaced"
    UNKNOWN = "ended"


class StoredSession(NamedTuple):
    hash: str
    name: str
    """This is the name of the token that opened the session. It is empty for admin.token."""
    seal: str
    seat: str
    began_at: float


_COLUMNS = ", ".join(StoredSession._fields)


def begin(db: Database, visitor: Visitor, now: float, instead_of: str) -> str:
    """Starts a session and returns its secret. `instead_of` is the browser's old secret."""
    secret = secrets.token_urlsafe(32)
    row = StoredSession(hash_of(secret), visitor.name, _seal(secret, visitor), visitor.seat, now)
    with db.locked():
        _delete(db, hash_of(instead_of))
        db.insert(f"sessions ({_COLUMNS})", [row])
        _trim(db, now - REMEMBERED_SECONDS, visitor.name, MAX_SESSIONS_A_TOKEN)
    return secret


def end(db: Database, secret: str) -> None:
    with db.writing():
        _delete(db, hash_of(secret))


def signed_in(view: View, secret: str, files: Tokens) -> Visitor | Ending:
    if not (session := _stored(view.db, hash_of(secret))):
        return Ending.UNKNOWN
    if session.name:
        token = named.token_named(view.db, session.name)
        holder = holder_of(token) if token else None
    else:
        holder = files.holder_of(files.administrator)
    return _check(secret, session, holder, view.clock())


def form_key(browser: str, visitor: Visitor) -> str:
    """Every form carries this key. Another site can make a browser post, but cannot read it.

    It rests on the browser's own secret and not the session's, so signing in again keeps it.
    """
    return _sign(browser, f"form {visitor.token_hash}")


def _check(secret: str, row: StoredSession, holder: Visitor | None, now: float) -> Visitor | Ending:
    """`holder` has the token that now goes by the session's name."""
    if not holder:
        return Ending.REVOKED
    if not hmac.compare_digest(row.seal, _seal(secret, holder)):
        return Ending.REPLACED
    if now >= row.began_at + LIFETIME_SECONDS:
        return Ending.EXPIRED
    return replace(holder, seat=row.seat)


def _seal(secret: str, visitor: Visitor) -> str:
    return _sign(secret, f"token {visitor.token_hash}")


def _sign(secret: str, text: str) -> str:
    return hmac.digest(secret.encode(errors="replace"), text.encode(), "sha256").hex()


def _stored(db: Database, secret_hash: str) -> StoredSession | None:
    rows = db.run(f"SELECT {_COLUMNS} FROM sessions WHERE hash = ?", secret_hash)
    return StoredSession(*rows[0]) if rows else None


def _delete(db: Database, secret_hash: str) -> None:
    db.run("DELETE FROM sessions WHERE hash = ?", secret_hash)


def _trim(db: Database, before: float, name: str, keep: int) -> None:
    """Drops all sessions that began before that time, and all but the latest of one token's."""
    db.run("DELETE FROM sessions WHERE began_at < ?", before)
    latest = "SELECT hash FROM sessions WHERE name = ? ORDER BY began_at DESC LIMIT ?"
    db.run(f"DELETE FROM sessions WHERE name = ? AND hash NOT IN ({latest})", name, name, keep)
