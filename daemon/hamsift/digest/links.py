"""Signs the digest's links and its Message-ID, with a secret that the ledger shares among nodes."""

import hmac
import re
import secrets
from enum import StrEnum
from typing import NamedTuple

from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import facts
from hamsift.core.ledger.facts import Fact
from hamsift.store.database import Database
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.message import Excerpt
from hamsift_filters.message.addresses import addresses_in

_NUMBER = "([0-9a-f]{1,15})"
_TOKEN = re.compile(rf"(list|switch)-{_NUMBER}-{_NUMBER}-{_NUMBER}-[0-9a-f]{{32}}")
_MESSAGE_ID = re.compile(rf"<?hamsift-digest\.{_NUMBER}\.([0-9a-f]{{32}})@")


class Purpose(StrEnum):
    LIST = "list"
    SWITCH = "switch"
    """This link only turns the digest off or on, since mail providers are given it too."""


class Link(NamedTuple):
    purpose: Purpose
    handle: int
    """The handle is a random number that stands for the user, so no link holds an address."""
    digest: int
    expires: int

    def token(self, secret: bytes) -> str:
        text = f"{self.purpose}-{self.handle:x}-{self.digest:x}-{self.expires:x}"
        return f"{text}-{_signature(secret, text)}"


def link_in(token: str, secret: bytes) -> Link | None:
    """Give the link that this site signed, whether or not it has expired."""
    if not (secret and (found := _TOKEN.fullmatch(token))):
        return None
    link = Link(Purpose(found[1]), *(int(number, 16) for number in found.groups()[1:]))
    return link if hmac.compare_digest(link.token(secret), token) else None


def message_id(secret: bytes, recipient: str, at: float, domain: str) -> str:
    stamp = f"{int(at * 1000):x}"
    return f"<hamsift-digest.{stamp}.{_signature(secret, f'mail {stamp} {recipient}')}@{domain}>"


def looks_like_digest(excerpt: Excerpt) -> bool:
    return bool(_MESSAGE_ID.match(excerpt.header("message-id")))


def signed_at(excerpt: Excerpt, secret: bytes, recipient: str = "") -> float | None:
    """Say when this site wrote the mail as a digest for the recipient, or else for its To."""
    if not (secret and (found := _MESSAGE_ID.match(excerpt.header("message-id")))):
        return None
    recipient = recipient or "".join(addresses_in(excerpt.header("to")))
    is_ours = hmac.compare_digest(_signature(secret, f"mail {found[1]} {recipient}"), found[2])
    return int(found[1], 16) / 1000 if is_ours else None


def stored_secret(db: Database) -> bytes:
    """The secret is empty until the first round of digests."""
    return bytes(facts.value(db, FactKind.DIGEST_SECRET, 0) or b"")


def ensure_secret(begun: Transaction) -> None:
    if not stored_secret(begun.db):
        begun.set_fact(Fact(FactKind.DIGEST_SECRET, 0, secrets.token_bytes(32)))


def _signature(secret: bytes, text: str) -> str:
    return hmac.digest(secret, text.encode(errors="replace"), "sha256")[:16].hex()
