"""The work that one message's HTML may cause, counted in tags: about 10 µs of CPU at worst.

The parser cannot be stopped, so its worst case is worked out from the source and paid for first.
It is quadratic in three ways:

- Each tag may search all the open elements.
- Each attribute is compared with those before it. All <html> tags share theirs, as do <body> tags.
- Each tag may cause a copy of every formatting element left open, such as <b> or <font>.

Whatever looks like a tag is counted, even in a comment, so the estimate can only be too high.
"""

import re
from collections import Counter

from hamsift_filters.message.markup.source import ATTRIBUTE, NAME_END, PLAIN_REST, TAG_NAME

MAX_TAGS = 20_000
# How many of each cost as much as one tag.
_COMPARISONS, _COPIED_NODES = 10_000, 15
_CHARS_IN_A_NODE = 200

_FORMATTING = f"(?:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u){NAME_END}"
_SOON_CLOSED = (
    rf"{PLAIN_REST}(?:[^<]*+<(?!/?\1{NAME_END})/?(?:span|br|img|o:p|{_FORMATTING}){NAME_END}"
    rf"{PLAIN_REST}){{0,8}}+[^<]*+</\1>"
)
# These search bytes in lower case, which is the fastest.
_LEFT_OPEN = re.compile(f"<(?=[abcefinstu])({_FORMATTING})(?!{_SOON_CLOSED})".encode())
_CROWDED = re.compile(rf"<(?:html|body|[a-z](?![a-z0-9]*+{PLAIN_REST}))".encode())
_TAG = re.compile(rf"<{TAG_NAME}(?:{ATTRIBUTE})*+".encode())
_ATTRIBUTE = re.compile(ATTRIBUTE.encode())


class OverBudgetError(Exception):
    pass


class Budget:
    def __init__(self, tags: float) -> None:
        self.left = tags

    def spend(self, tags: float) -> None:
        if tags > self.left:
            raise OverBudgetError
        self.left -= tags


def pay_for_parsing(html: bytes, budget: Budget) -> None:
    tags = html.count(b"<")
    budget.spend(tags + tags**2 / _COMPARISONS)
    # Counting costs more than parsing, so the length stands in for both counts while it can.
    attributes = copied = len(html) // 3
    if attributes**2 / _COMPARISONS > budget.left / 2:
        attributes = sum(map(_count_attributes, _tags(_CROWDED, html)))
    if copied * tags / _COPIED_NODES > budget.left / 2:
        copied = _nodes_left_open(html)
    budget.spend(attributes**2 / _COMPARISONS + copied * tags / _COPIED_NODES)


def _nodes_left_open(html: bytes) -> int:
    """The parser copies at most three identical elements, and one anchor."""
    anchor = others = 0
    for tag, count in Counter(_tags(_LEFT_OPEN, html)).items():
        nodes = 1 + _count_attributes(tag) + len(tag) // _CHARS_IN_A_NODE
        if tag[1] in b"aA":
            anchor = max(anchor, nodes)
        else:
            others += nodes * min(count, 3)
    return anchor + others


def _tags(beginning: re.Pattern[bytes], html: bytes) -> list[bytes]:
    tags = []
    # They can overlap, and so be far longer together than the source.
    chars_left = 2 * len(html)
    for found in beginning.finditer(html.lower()):
        tag = _TAG.match(html, found.start())
        assert tag
        tags.append(tag[0])
        chars_left -= len(tags[-1])
        if chars_left < 0:
            raise OverBudgetError
    return tags


def _count_attributes(tag: bytes) -> int:
    return len(_ATTRIBUTE.findall(tag)) - 1
