"""The named tokens, and whose a session is."""

from typing import NamedTuple

from hamsift.access import sessions
from hamsift.access.roles import Role, Visitor
from hamsift.access.sessions import Ending
from hamsift.access.tokens import Tokens, hash_of
from hamsift.ledger import tokens
from hamsift.ledger.tokens import StoredToken
from hamsift.queries.view import View


class Listed(NamedTuple):
    name: str
    role: str
    time: float
    """When it was made or last replaced."""


def listed(view: View) -> list[Listed]:
    return [Listed(token.name, token.role, token.made_at) for token in tokens.every(view.db)]


def holders(view: View) -> list[Visitor]:
    return [_holder(token) for token in tokens.every(view.db)]


def signed_in(view: View, secret: str, files: Tokens) -> Visitor | Ending:
    if not (session := tokens.session(view.db, hash_of(secret))):
        return Ending.UNKNOWN
    if session.name:
        token = tokens.named(view.db, session.name)
        holder = _holder(token) if token else None
    else:
        holder = files.holder_of(files.administrator)
    return sessions.check(secret, session, holder, view.clock())


def _holder(token: StoredToken) -> Visitor:
    return Visitor(token.name, Role(token.role), token.hash)
