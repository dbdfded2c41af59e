"""An excerpt cut into pieces that a person can read, each of which can be scored alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hamsift_filters.features import sections
from hamsift_filters.features.sections import END_BYTES, MIDDLE_GRAM_BYTES, Sections, encode
from hamsift_filters.message.excerpt import Excerpt

# A sentence, a line, or as many whole words as fit in about a line.
_SENTENCE = re.compile(
    r"\S.{0,118}?(?:[.!?](?=\s)|[。!?](?=[^\x00-\x7f])|$)|\S.{0,118}(?=\s)|\S{1,60}", re.M
)


class Passage(NamedTuple):
    field: str
    shown: str
    sections: Sections
    has_grams: bool = True
    """False where the model reads only the words."""


def split_passages(excerpt: Excerpt) -> Iterator[Passage]:
    for (name, value), line in zip(excerpt.headers, sections.header_lines(excerpt), strict=True):
        also_text = encode(value) if name == "subject" else b""
        yield Passage(name, value, Sections(encode(line), opening=also_text))
    for stem in sections.link_stems(excerpt.links):
        yield Passage("link", stem, Sections(links=encode(stem)))
    for fact in sections.split_sections(excerpt).facts:
        field = "attachment" if fact.startswith("attached ") else "form"
        yield Passage(field, fact, Sections(facts=(fact,)))
    text = excerpt.text
    opening_end = END_BYTES + MIDDLE_GRAM_BYTES - len(encode(excerpt.header("subject")))
    closing_start = len(encode(text)) - END_BYTES
    for found in _SENTENCE.finditer(text):
        start, sentence = len(encode(text[: found.start()])), encode(found[0])
        has_grams = start < opening_end or start + len(sentence) > closing_start
        if has_grams or start < END_BYTES + sections.MIDDLE_BYTES:
            yield Passage("text", found[0], Sections(opening=sentence), has_grams)
