"""The bounded, decoded part of a message that the filter reads."""

from typing import Self

import msgspec

# The version is raised whenever the same bytes would give another excerpt than they did before.
READER_VERSION = 4


class Link(msgspec.Struct, frozen=True, array_like=True, gc=False):
    target: str
    text: str = ""


class Attachment(msgspec.Struct, frozen=True, array_like=True, gc=False):
    name: str
    content_type: str
    size: int = 0


class Excerpt(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """An excerpt is the part of a message that is scored, stored and learned.

    Ledgers hold these by field position, so new fields go last and have a default.
    """

    fingerprint: int
    """This is a signed 64-bit hash of the sender, subject and whole body, which copies share.

    It is taken from the message itself, so it stays the same when the reader changes.
    """
    headers: tuple[tuple[str, str], ...] = ()
    """The headers have lower-case names and decoded values. A text has its metadata here."""
    text: str = ""
    hidden_text: str = ""
    links: tuple[Link, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    marks: tuple[str, ...] = ()
    """Marks note the form of the message, such as its MIME structure or invisible characters."""
    reader: int = 1
    """This version of the reader made the excerpt."""
    owners: tuple[tuple[str, str], ...] = ()
    """These hosts have other owners by the Public Suffix List than by the rule of thumb."""

    def header(self, name: str) -> str:
        """Give the first value of a header, or an empty string."""
        return next((value for key, value in self.headers if key == name), "")

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return msgspec.msgpack.decode(stored, type=cls)
