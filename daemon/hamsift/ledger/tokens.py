"""Named tokens and the pages' sessions. Neither is stored, only its hash."""

from typing import NamedTuple

from hamsift.ledger.database import Database


class StoredToken(NamedTuple):
    name: str
    role: str
    hash: str
    made_at: float


class StoredSession(NamedTuple):
    hash: str
    name: str
    """The token's. Empty for admin.token."""
    seal: str
    seat: str
    began_at: float


TOKEN_COLUMNS = ", ".join(StoredToken._fields)
SESSION_COLUMNS = ", ".join(StoredSession._fields)


def every(db: Database) -> list[StoredToken]:
    return sorted(StoredToken(*row) for row in db.run(f"SELECT {TOKEN_COLUMNS} FROM tokens"))


def named(db: Database, name: str) -> StoredToken | None:
    rows = db.run(f"SELECT {TOKEN_COLUMNS} FROM tokens WHERE name = ?", name)
    return StoredToken(*rows[0]) if rows else None


def add(db: Database, token: StoredToken) -> None:
    db.insert(f"tokens ({TOKEN_COLUMNS})", [token])


def delete(db: Database, name: str) -> None:
    db.run("DELETE FROM tokens WHERE name = ?", name)


def session(db: Database, secret_hash: str) -> StoredSession | None:
    rows = db.run(f"SELECT {SESSION_COLUMNS} FROM sessions WHERE hash = ?", secret_hash)
    return StoredSession(*rows[0]) if rows else None


def add_session(db: Database, row: StoredSession) -> None:
    db.insert(f"sessions ({SESSION_COLUMNS})", [row])


def delete_session(db: Database, secret_hash: str) -> None:
    db.run("DELETE FROM sessions WHERE hash = ?", secret_hash)


def trim_sessions(db: Database, before: float, name: str, keep: int) -> None:
    """Drop everybody's that began before that time, and all but the latest of one token's."""
    db.run("DELETE FROM sessions WHERE began_at < ?", before)
    latest = "SELECT hash FROM sessions WHERE name = ? ORDER BY began_at DESC LIMIT ?"
    db.run(f"DELETE FROM sessions WHERE name = ? AND hash NOT IN ({latest})", name, name, keep)
