"""What keeps one message's HTML from stopping a program that has no helper process to end.

The work done in Python is held to a `Deadline`. The parser cannot be stopped, and 14 KB can make it
fill the memory, so a source that could do that is not given to it. It is quadratic in three ways:

- Each tag may search all the open elements.
- Each attribute is compared with those before it. All <html> tags share theirs, as do <body> tags.
- Each tag may cause a copy of every formatting element left open, such as <b> or <font>.

Whatever looks like a tag is counted, even in a comment, so the estimate can only be too high.
"""

import re
import time
from collections import Counter

from hamsift_filters.message.markup.source import ATTRIBUTE, NAME_END, PLAIN_REST, TAG_NAME

HTML_SECONDS = 0.5
MAX_COMPARISONS = 200_000_000
MAX_COPIED_NODES = 300_000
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


class TooTangledError(Exception):
    pass


class Deadline:
    """A deadline counts this thread's CPU time, so a busy machine does not change what is read."""

    def __init__(self, seconds: float = HTML_SECONDS) -> None:
        self._cpu_end = time.thread_time() + seconds
        self._next_look = time.monotonic() + seconds

    def check(self) -> None:
        if self.has_passed():
            raise TooTangledError

    def has_passed(self) -> bool:
        # The wall clock is much the cheaper to read, and is never behind the other.
        if time.monotonic() >= self._next_look:
            if (left := self._cpu_end - time.thread_time()) <= 0:
                return True
            self._next_look = time.monotonic() + left
        return False


def check_safe_to_parse(html: bytes) -> None:
    tags = html.count(b"<")
    # Counting costs more than parsing, so the length stands in for both counts while it can.
    most = len(html) // 3
    if (
        tags**2 > MAX_COMPARISONS
        or (most**2 > MAX_COMPARISONS and _crowded_attributes(html) ** 2 > MAX_COMPARISONS)
        or (most * tags > MAX_COPIED_NODES and _nodes_left_open(html) * tags > MAX_COPIED_NODES)
    ):
        raise TooTangledError


def _crowded_attributes(html: bytes) -> int:
    return sum(map(_count_attributes, _tags(_CROWDED, html)))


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
            raise TooTangledError
    return tags


def _count_attributes(tag: bytes) -> int:
    return len(_ATTRIBUTE.findall(tag)) - 1
