"""Find links in plain text, and keep a bounded choice of a message's links."""

import re
from itertools import islice

from hamsift_filters.message.excerpt import Link
from hamsift_filters.message.marks import MANY_LINKS
from hamsift_filters.message.normalise import normalise

MAX_LINKS = 40
MAX_TARGET_CHARS = 200
MAX_LABEL_CHARS = 100
MAX_CANDIDATES = 1000

# Both start with a literal, which is searched for many times faster than a choice of schemes.
_AFTER_SCHEME = re.compile(r"""://[^\s<>"]+""")
_BARE_HOST = re.compile(r"""www\.(?<![\w/.@-]www\.)[^\s<>"]+""")
_SCHEMES = ("https", "http", "ftp")
_PUNCTUATION = ".,;:!?)]}'*"


def find_links(text: str) -> list[tuple[str, str]]:
    targets = []
    for found in islice(_AFTER_SCHEME.finditer(text), MAX_CANDIDATES):
        start = found.start()
        before = text[max(start - 5, 0) : start].lower()
        for scheme in _SCHEMES:
            if before.endswith(scheme):
                targets.append(scheme + found[0])
    targets += _BARE_HOST.findall(text)[:MAX_CANDIDATES]
    return [(target.rstrip(_PUNCTUATION), "") for target in targets]


def choose_links(candidates: list[tuple[str, str]], marks: set[str]) -> tuple[Link, ...]:
    """Distinct links, from the head and tail if there are too many."""
    distinct = list(dict.fromkeys(candidates))
    if len(distinct) > MAX_LINKS:
        marks.add(MANY_LINKS)
        del distinct[MAX_LINKS * 2 // 3 : MAX_LINKS * 2 // 3 - MAX_LINKS]
    return tuple(
        [
            Link(target[:MAX_TARGET_CHARS].strip(), label)
            if len(label) <= MAX_LABEL_CHARS
            and (both := target[:MAX_TARGET_CHARS] + label).isascii()
            and both.isprintable()
            else Link(
                normalise(target[:MAX_TARGET_CHARS], MAX_TARGET_CHARS, marks),
                label and normalise(label, MAX_LABEL_CHARS, marks),
            )
            for target, label in distinct
        ]
    )
