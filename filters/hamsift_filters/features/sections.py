"""An excerpt as the few byte strings that the weighted model reads."""

import msgspec

from hamsift_filters.features.facts import sender_facts
from hamsift_filters.message.excerpt import Excerpt, Link

# The two ends of a text are read apart, so that padding at one cannot hide spam at the other.
END_BYTES = 400
# More of the middle than this made neither n-grams nor words better.
MIDDLE_GRAM_BYTES = 600
MIDDLE_BYTES = 2800
LINKS = 8
_LINK_CHARS = 64
_DATED = frozenset({"received", "date"})


class Sections(msgspec.Struct, gc=False):
    header: bytes = b""
    links: bytes = b""
    facts: tuple[str, ...] = ()
    opening: bytes = b""
    """The subject and the start of the text; all of a short one."""
    middle: bytes = b""
    closing: bytes = b""


def split_sections(excerpt: Excerpt) -> Sections:
    """Hidden text is left out, since it costs a sender nothing to fill it with innocent words."""
    named = dict(reversed(excerpt.headers))
    header = encode("\n".join(header_lines(excerpt)))
    links = encode(" ".join(link_stems(excerpt.links))) if excerpt.links else b""
    facts = (*excerpt.marks, *sender_facts(excerpt, named))
    subject = named.get("subject")
    prose = encode(f"{subject}\n{excerpt.text}" if subject else excerpt.text)
    if len(prose) <= 2 * END_BYTES:
        return Sections(header, links, facts, prose)
    middle = prose[END_BYTES : min(len(prose) - END_BYTES, END_BYTES + MIDDLE_BYTES)]
    return Sections(header, links, facts, prose[:END_BYTES], middle, prose[-END_BYTES:])


def header_lines(excerpt: Excerpt) -> list[str]:
    """Without dates but for the time zone: they would only tell which mailbox is older."""
    return [
        f"{name}:{value}"
        if name not in _DATED
        else f"received:{value.rpartition(';')[0] or value}"
        if name == "received"
        else f"date:{value.rpartition(':')[2][2:]}"
        for name, value in excerpt.headers
    ]


def link_stems(links: tuple[Link, ...]) -> list[str]:
    """The first few distinct targets, without the queries that hold tracking ids."""
    return [*{link.target[:_LINK_CHARS].partition("?")[0]: None for link in links}][:LINKS]


def encode(text: str) -> bytes:
    return text.encode("utf-8", "replace")
