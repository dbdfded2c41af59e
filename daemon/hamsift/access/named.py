"""Making, replacing and revoking named tokens. The ledger keeps only their hashes."""

import contextlib
import re
import secrets
import time
from collections.abc import Iterator
from typing import NamedTuple

from hamsift.access import revocations
from hamsift.access.roles import Role, Visitor
from hamsift.access.tokens import hash_of
from hamsift.core.view import View
from hamsift.settings import Settings
from hamsift.store import migrations, open_database
from hamsift.store.database import Database
from hamsift.system.errors import UserError

# The prefix tells a named token from any other text, without asking the ledger.
PREFIX = "hamsift_"
# Tokens are limited, because every worker reads them all each second.
MAX_TOKENS = 1000
# A name has no brackets, since those mark hamsift's own reporters, such as (import).
_NAME = re.compile(r"\w[\w .@+'-]{0,63}")


class StoredToken(NamedTuple):
    name: str
    role: str
    hash: str
    made_at: float


class ListedToken(NamedTuple):
    name: str
    role: str
    time: float
    """The token was made, or last replaced, at this time."""


_COLUMNS = ", ".join(StoredToken._fields)


def parse_name(text: str) -> str:
    """Returns the name as reports will carry it. Raises ValueError if it cannot be a name."""
    if not _NAME.fullmatch(name := " ".join(text.lower().split())):
        raise ValueError(
            "a name has up to 64 letters, digits, spaces and signs out of . _ - + ' @, "
            "and starts with a letter or a digit"
        )
    return name


def create(settings: Settings, name: str, role: Role) -> str:
    with _changing(settings) as db:
        if token_named(db, name):
            raise UserError(f"{name} has a token already; `hamsift token replace` gives a new one")
        if len(_stored_tokens(db)) >= MAX_TOKENS:
            raise UserError(f"a site may have {MAX_TOKENS:,} tokens; revoke one first")
        return _issue(db, name, role)


def replace(settings: Settings, name: str, role: Role | None) -> str:
    with _changing(settings) as db:
        old = _remove(db, name)
        return _issue(db, name, role or Role(old.role))


def revoke(settings: Settings, name: str) -> None:
    with _changing(settings) as db:
        _remove(db, name)


def settle_restored(settings: Settings, db: Database) -> list[str]:
    """Revokes again what was revoked since the backup, and names the tokens that still work."""
    revocations.apply(db, revocations.on_disk(settings.data_dir))
    return [token.name for token in _stored_tokens(db)] if db.has_table("tokens") else []


def listed(view: View) -> list[ListedToken]:
    return [ListedToken(token.name, token.role, token.made_at) for token in _stored_tokens(view.db)]


def holders(view: View) -> list[Visitor]:
    return [holder_of(token) for token in _stored_tokens(view.db)]


def holder_of(token: StoredToken) -> Visitor:
    return Visitor(token.name, Role(token.role), token.hash)


def token_named(db: Database, name: str) -> StoredToken | None:
    rows = db.run(f"SELECT {_COLUMNS} FROM tokens WHERE name = ?", name)
    return StoredToken(*rows[0]) if rows else None


def _stored_tokens(db: Database) -> list[StoredToken]:
    return sorted(StoredToken(*row) for row in db.run(f"SELECT {_COLUMNS} FROM tokens"))


def _issue(db: Database, name: str, role: Role) -> str:
    token = PREFIX + secrets.token_hex(32)
    row = StoredToken(name, role.value, hash_of(token), time.time())
    db.insert(f"tokens ({_COLUMNS})", [row])
    return token


def _remove(db: Database, name: str) -> StoredToken:
    if not (old := token_named(db, name)):
        raise UserError(f"no token is named {name}; `hamsift token list` shows the names")
    db.run("DELETE FROM tokens WHERE name = ?", name)
    revocations.add(db, old.hash)
    return old


@contextlib.contextmanager
def _changing(settings: Settings) -> Iterator[Database]:
    with contextlib.closing(open_database(settings)) as db:
        migrations.migrate(db)
        with db.locked():
            yield db
        revocations.copy_to_disk(db, settings.data_dir)
