"""Turns verdicts into text of one form, in which a search looks for its terms.

A term matches anywhere in a line, so parts of words and scripts without spaces need no rules of
their own. An exact value, such as a label or a sender, is a short hash in capitals, which no folded
text holds. So a word never matches one, and a sender cannot write one.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from hamsift.core.content.reading import is_mail
from hamsift.core.ids import digest
from hamsift.core.records import StoredVerdict
from hamsift.senders.identity import author_of
from hamsift_filters.message.addresses import addresses_in, plain
from hamsift_filters.message.normalise import normalise

MAIL_HEADERS = ("from", "to", "cc", "reply-to", "subject", "message-id", "author")
BODY_CHARS = 1000

# Marks are accents, the vowel points of Hebrew and Arabic, and the selectors of an emoji's style.
_MARKS = re.compile("[\u0300-\u036f\u05b0-\u05bd\u064b-\u0652\ufe00-\ufe0f]")
_CONTROLS = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
PLUS_TAG = re.compile(r"(?<=[^\s+<])\+[^\s@<>]{0,64}+(?=@)")
_DIGITS_AS_CAPITALS = str.maketrans("0123456789", "GHIJKLMNOP")


class IndexEntry(NamedTuple):
    """An entry is the text that a verdict is found by. Each part is one line."""

    headers: str
    body: str
    """The body is kept apart, since some roles may not read it.

    It is empty if there is a subject.
    """


def fold(text: str) -> str:
    """Puts the text on one line, without the differences that people do not see or cannot type."""
    if not text.isprintable():
        text = _CONTROLS.sub(" ", text)
    if text.isascii():
        return text.lower()
    visible = normalise(text, 20 * len(text), set())
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", visible).casefold())
    bare = bare.replace("\u0131", "i").replace("\u2019", "'").replace("\n", " ")
    return unicodedata.normalize("NFC", bare)


@lru_cache(maxsize=1024)
def exact(name: str, value: str) -> str:
    return origin(digest(f"{name} {value}"))


@lru_cache(maxsize=4096)
def person(role: str, name: str) -> str:
    """`role` is from or to, and `name` an address or a text's author."""
    return exact(role, fold(plain(name) if "@" in name else name.strip()))


def origin(number: int) -> str:
    return f"{number % 2**48:012X}".translate(_DIGITS_AS_CAPITALS) + "Z"


def entry_of(row: StoredVerdict) -> IndexEntry:
    excerpt, envelope = row.excerpt, row.envelope
    headers = dict(excerpt.headers)
    if is_mail(excerpt):
        values = [headers[name] for name in MAIL_HEADERS if name in headers]
    else:
        values = list(headers.values())
    values += [envelope.sender or "", *envelope.recipients, envelope.queue_id, envelope.message_id]
    terms = [
        exact("label", row.label),
        exact("note", row.note) if row.note else "",
        exact("fate", row.fate or ""),
        "" if row.origin is None else origin(row.origin),
        *[person("from", name) for name in {author_of(excerpt), envelope.sender} if name],
        *[person("to", name) for name in envelope.recipients],
        *[_addressees(headers[name]) for name in ("to", "cc") if name in headers],
    ]
    body = "" if headers.get("subject") else line_of([excerpt.text[:BODY_CHARS]])
    return IndexEntry(f"{line_of(values)} {''.join(terms)}", body)


def line_of(values: Iterable[str]) -> str:
    """A query loses the +tags of its addresses, so each is stored in both forms."""
    text = " ".join(map(fold, filter(None, values)))
    if "+" not in text:
        return text
    return " ".join(
        [text, *(PLUS_TAG.sub("", word) for word in text.split() if PLUS_TAG.search(word))]
    )


@lru_cache(maxsize=1024)
def _addressees(header: str) -> str:
    return "".join(person("to", address) for address in addresses_in(header))
