"""The two kinds of message, whose lessons, thresholds and figures are kept apart."""

from enum import StrEnum

from hamsift_filters.message.excerpt import Excerpt

_FIRST_VERSION_WITH_KINDS = 3


class MessageKind(StrEnum):
    """Ledgers store these names."""

    MAIL = "mail"
    TEXT = "text"


def is_mail(excerpt: Excerpt) -> bool:
    """The reader notes the MIME type of every part of a mail, and a text has no parts."""
    return " part:" in " ".join(("", *excerpt.marks))


def kind_of(excerpt: Excerpt) -> MessageKind:
    return MessageKind.MAIL if is_mail(excerpt) else MessageKind.TEXT


def has_kinds(version: int) -> bool:
    """The first feature versions read a text as a mail, with its metadata for headers."""
    return version >= _FIRST_VERSION_WITH_KINDS
