"""A message as plain text, cut where the deciding passages start and end."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hamsift_filters.message import Excerpt
from hamsift_filters.models import Clue

MAIN_HEADERS = ("from", "author", "reply-to", "to", "cc", "date")


class Piece(NamedTuple):
    text: str
    pull: float = 0.0
    """Zero between the passages."""


class Marked(NamedTuple):
    excerpt: Excerpt
    subject: list[Piece]
    main_headers: list[tuple[str, list[Piece]]]
    other_headers: list[tuple[str, list[Piece]]]
    text: list[Piece]
    links: list[tuple[str, list[Piece]]]
    """The words of each link, and its target."""


def mark_message(excerpt: Excerpt, clues: Sequence[Clue] = ()) -> Marked:
    def marked(field: str, text: str) -> list[Piece]:
        return mark(text, [clue for clue in clues if clue.field == field and clue.passage])

    headers = [(name, marked(name, value)) for name, value in excerpt.headers if name != "subject"]
    return Marked(
        excerpt,
        marked("subject", excerpt.header("subject")),
        [header for name in MAIN_HEADERS for header in headers if header[0] == name],
        [header for header in headers if header[0] not in MAIN_HEADERS],
        marked("text", excerpt.text),
        [(link.text, marked("link", link.target)) for link in excerpt.links],
    )


def mark(text: str, clues: Sequence[Clue]) -> list[Piece]:
    """The pieces join to give the text. Where passages overlap, the stronger is marked."""
    taken, spans = bytearray(len(text)), []
    for clue in sorted(clues, key=lambda clue: -abs(clue.pull)):
        for start, end in _places(clue.passage, text):
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                spans.append((start, end, clue.pull))
    pieces, done = [], 0
    for start, end, pull in sorted(spans):
        pieces += [Piece(text[done:start]), Piece(text[start:end], pull)]
        done = end
    return [piece for piece in (*pieces, Piece(text[done:])) if piece.text]


def _places(passage: str, text: str) -> list[tuple[int, int]]:
    # The textbook models name lower-cased words. A passage cut short may end within a word.
    quoted = re.escape(passage)
    whole = [found.span() for found in re.finditer(rf"(?i)(?<!\w){quoted}(?!\w)", text)]
    return whole or [found.span() for found in re.finditer(quoted, text)]
