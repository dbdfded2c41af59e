"""Turns what somebody typed or pasted into the terms that a verdict's entry must have."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from ada_url import idna

from hamsift.core.content.headers import FORWARD_PREFIXES, REPLY_PREFIXES
from hamsift.core.content.reading import is_mail
from hamsift.core.records import StoredVerdict
from hamsift.search import entries
from hamsift.search.entries import PLUS_TAG, fold
from hamsift_filters.features.words import UNSPACED
from hamsift_filters.message.addresses import ADDRESS, addresses_in
from hamsift_filters.message.headers import decode_value
from hamsift_filters.message.hosts import ascii_host
from hamsift_filters.message.url_secrets import without_url_secrets

# An excerpt keeps only part of a long subject, so the rest of a pasted one must not be required.
QUERY_CHARS = 150

_PUNCTUATION = "\"'<>()[],;:.!?\u201c\u201d\u201e\u2018\u00ab\u00bb\u300c\u300d"
_HEADER_NAMES = "subject|from|to|cc|reply-to|return-path|delivered-to|message-id|x-hamsift-id"
_WARNINGS = r"ext|extern\w{0,2}|caution|warning|junk|(?:\w{1,12} )?spam(?:-\w{1,8})?"
_BEFORE_COLON = f"{_HEADER_NAMES}|{REPLY_PREFIXES}|{FORWARD_PREFIXES}|{_WARNINGS}"
# Servers and mail programs put these before a subject after hamsift has seen it. A tag with a
# number or an address in it, such as [Ticket 4711], tells messages apart, and so it stays.
_OPEN, _CLOSE = r"\[({\u3010*", r"\])}\u3011*"
_TAG = rf"[{_OPEN}]++(?:[^{_CLOSE}\d@]{{1,40}}+|(?=[^{_CLOSE}@]{{0,20}}spam)[^{_CLOSE}@]{{1,40}}+)"
_PREFIXES = re.compile(
    rf"^(?:(?:(?:{_BEFORE_COLON})(?:\[\d+\])? ?:|{_TAG}[{_CLOSE}]++(?: ?[:-](?= ))?+) ?+(?=\S))+"
)
# Mail programs put these between addresses, with no space.
_JOINTS = re.compile(r"[<>;]|mailto:")
_LOG_FIELD = re.compile(r"\b(?:from|to|orig_to|message-id)=(?=<)")
_HOST = re.compile(r"[^\s@<>()\[\],;:\"'/!?]++")

_LETTER = rf"[^\W{UNSPACED}]"
_ADDRESS_START = rf"(?<!{_LETTER})(?<!{_LETTER}[.+'=%&-])"
_ADDRESS_END = rf"(?![.-]?{_LETTER})"

_HEADERS_OF = {"from": ("from",), "to": ("to", "cc")}


class Term:
    """A term is found by any one of its spellings. An address is not found within a longer one."""

    def __init__(self, *spellings: str) -> None:
        self.spellings = [each.encode() for each in spellings]
        is_address = "@" in spellings[0]
        self._whole = re.compile("|".join(map(_as_address, spellings))) if is_address else None

    def lines_in(self, text: bytes) -> Iterator[int]:
        """Quickly numbers the lines of a long text for which `is_in` may be true."""
        for spelling in self.spellings:
            yield from accumulate(part.count(b"\n") for part in text.split(spelling)[:-1])

    def is_in(self, line: bytes) -> bool:
        if not any(map(line.__contains__, self.spellings)):
            return False
        return not self._whole or bool(self._whole.search(line.decode()))


class Party(NamedTuple):
    """A party is the sender or the recipient that a search asks for."""

    role: str
    exact: Term
    words: list[Term] | None
    """A name or a domain is sought by its words. A whole address has none."""

    @classmethod
    def of(cls, role: str, typed: str) -> "Party":
        pasted = addresses_in(typed) if "<" in typed else []
        name = pasted[-1] if pasted else typed.strip().removeprefix("mailto:")
        words = None if ADDRESS.fullmatch(name) else terms_of(name)
        return cls(role, Term(entries.person(role, name)), words)

    @property
    def terms(self) -> list[Term]:
        """Every verdict that fits has these terms somewhere in its entry."""
        return [self.exact] if self.words is None else self.words

    def fits(self, row: StoredVerdict) -> bool:
        """A text's author must be named whole, since `ann` and `joann` are two people."""
        if self.words is None:
            return True
        if not (self.words and is_mail(row.excerpt)):
            return self.exact.is_in(entries.entry_of(row).headers.encode())
        envelope = row.envelope
        names = [envelope.sender or ""] if self.role == "from" else [*envelope.recipients]
        line = entries.line_of([*names, *map(row.excerpt.header, _HEADERS_OF[self.role])]).encode()
        return all(term.is_in(line) for term in self.words)


def terms_of(query: str) -> list[Term]:
    """A domain that is not ASCII is sought both as people write it and as servers do."""
    others = dict(_other_spellings(query))
    return [
        Term(word, *(word.replace(host, other) for host, other in others.items() if host in word))
        for word in words_of(query)
    ]


def words_of(query: str) -> list[str]:
    """Returns the words that must all be found, without the trimmings of pasted text."""
    if "=?" in query and query.isascii():
        query = decode_value(query, set())
    text = _PREFIXES.sub("", " ".join(fold(without_url_secrets(query)).split()))
    text = PLUS_TAG.sub("", _LOG_FIELD.sub("", text))
    pieces = text[:QUERY_CHARS].split()
    if text[QUERY_CHARS : QUERY_CHARS + 1].strip():
        # An address that is cut short would be taken for another one.
        pieces[-1] = pieces[-1].partition("@")[0] or "@"
    parts = _JOINTS.sub(" ", " ".join(pieces)).split()
    words = [word for part in parts if (word := part.strip(_PUNCTUATION))]
    return list(dict.fromkeys(words or pieces))


def _other_spellings(query: str) -> Iterator[tuple[str, str]]:
    for found in _HOST.findall(query):
        host = found.strip(".").lower()
        if "." not in host or not host.isprintable():
            continue
        if not host.isascii():
            yield fold(host), fold(ascii_host(host))
        elif "xn--" in host:
            yield host, fold(idna.decode(host))


def _as_address(word: str) -> str:
    """`ann@` is any domain's ann, `@example.com` is anyone there, and `ann@exam` is a beginning."""
    local, _, domain = word.rpartition("@")
    start, end = _ADDRESS_START if local else "", _ADDRESS_END if "." in domain else ""
    return f"{start}{re.escape(word)}{end}"
