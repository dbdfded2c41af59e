"""Sessions on the pages. They are in the ledger, so one that ends has ended on every node.

The browser holds a random secret. The ledger holds its hash, and a seal that ties it to the token
which opened it. Neither a session nor a token can be worked out from a copy of the ledger.
"""

import hmac
import secrets
from dataclasses import replace
from enum import StrEnum

from hamsift.access.roles import Visitor
from hamsift.access.tokens import hash_of
from hamsift.domain.ids import DAY, HOUR
from hamsift.ledger import Database, tokens
from hamsift.ledger.tokens import StoredSession

# A working day.
LIFETIME_SECONDS = 12 * HOUR
# From signing in, so that someone who comes back can be told that it expired.
REMEMBERED_SECONDS = 7 * DAY
MAX_SESSIONS_A_TOKEN = 1000


class Ending(StrEnum):
    SIGNED_OUT = "signed-out"
    EXPIRED = "expired"
    REVOKED = "revoked"
    REPLACED = "replaced"
    UNKNOWN = "ended"


def begin(db: Database, visitor: Visitor, now: float, instead_of: str) -> str:
    """Gives the secret. `instead_of` is the one that the browser had."""
    secret = secrets.token_urlsafe(32)
    row = StoredSession(hash_of(secret), visitor.name, _seal(secret, visitor), visitor.seat, now)
    with db.writing():
        db.lock()
        tokens.delete_session(db, hash_of(instead_of))
        tokens.add_session(db, row)
        tokens.trim_sessions(db, now - REMEMBERED_SECONDS, visitor.name, MAX_SESSIONS_A_TOKEN)
    return secret


def end(db: Database, secret: str) -> None:
    with db.writing():
        tokens.delete_session(db, hash_of(secret))


def check(secret: str, row: StoredSession, holder: Visitor | None, now: float) -> Visitor | Ending:
    """`holder` has the token that now goes by the session's name."""
    if not holder:
        return Ending.REVOKED
    if not hmac.compare_digest(row.seal, _seal(secret, holder)):
        return Ending.REPLACED
    if now >= row.began_at + LIFETIME_SECONDS:
        return Ending.EXPIRED
    return replace(holder, seat=row.seat)


def form_key(secret: str) -> str:
    """Goes in every form. Another site can make a browser post, but cannot read this."""
    return _sign(secret, "form")


def accepts_form(secret: str, given: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, form_key(secret))


def _seal(secret: str, visitor: Visitor) -> str:
    return _sign(secret, f"token {visitor.token_hash}")


def _sign(secret: str, text: str) -> str:
    return hmac.digest(secret.encode(errors="replace"), text.encode(), "sha256").hex()
