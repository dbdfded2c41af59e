"""What the site knows of its people and of those who write to them. The rules decide by these."""

from enum import IntEnum

import msgspec

from hamsift.domain.ids import digest

SITE = ""
"""The scope of a listing that applies to every recipient."""


class Kind(IntEnum):
    """What a fact is about, with the parts of its key. The numbers are stored."""

    LISTING = 1
    """A scope and a pattern of senders."""
    WISH = 2
    """A user, a sender or list, and whether its mail fails authentication."""
    HABITS = 3
    """A sender's domain."""
    NAME = 4
    """A display name."""
    CORRESPONDENT = 5
    """A user, and an address that they wrote to. It has no value."""
    SENT = 6
    """The same two, and the Message-ID. It has no value."""
    CAMPAIGN = 7
    """The lesson that labelled a campaign. Its number is the key."""


FROM_OUTGOING_MAIL = (Kind.CORRESPONDENT, Kind.SENT)


def key_of(*parts: object) -> int:
    return digest("\0".join(map(str, parts)).encode(errors="backslashreplace"))


class Listing(msgspec.Struct, frozen=True, array_like=True):
    scope: str
    """SITE, a recipient or @domain."""
    sender: str
    """An address or @domain."""
    allow: bool

    def as_json(self) -> dict[str, object]:
        action = "allow" if self.allow else "block"
        return {"action": action, "sender": self.sender, "recipient": self.scope or None}


class Wish(msgspec.Struct, frozen=True, array_like=True):
    """A user's latest report on a sender or list."""

    label: str
    lesson: int
    proofs: tuple[str, ...]
    """The domains that vouched for the reported message."""


class CampaignLabel(msgspec.Struct, frozen=True, array_like=True):
    """What a person said of a campaign, with the examples by which its copies are known."""

    label: str
    lesson: int
    campaign: str
    sketches: bytes
    domains: frozenset[int]
    """The keys of the domains that the examples came from."""


class Habits(msgspec.Struct, frozen=True, array_like=True):
    """How a domain's latest ham arrived."""

    passed: int
    not_passed: int
    signs: bool
    """Whether it carries the domain's own DKIM signature, which survives forwarding."""
    lists: tuple[str, ...]
    failed: int
    """How many of those that did not pass failed a check, or had nobody to vouch for them."""
    couriers: tuple[str, ...]
    """The domains that vouched for those that did not pass: mailing services and forwarders."""

    @property
    def usually_passes(self) -> bool:
        return self.passed >= max(2, 4 * self.not_passed)

    @property
    def seldom_fails(self) -> bool:
        return self.passed + self.not_passed - self.failed >= max(2, 4 * self.failed)


class Bearer(msgspec.Struct, frozen=True, array_like=True):
    """A domain whose ham has some display name."""

    domain: str
    lessons: int
    """None are counted for a person's name."""
    is_brand: bool = False
    """Whether the domain is named after it."""
    links: tuple[str, ...] = ()
    """The domains that it links to."""
    phrases: tuple[int, ...] = ()
    """Hashes of a sample of its wording."""
