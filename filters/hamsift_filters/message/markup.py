"""HTML to text and links in linear time. No tree is built."""

import re
from functools import lru_cache
from html import unescape
from itertools import compress, repeat

import msgspec

from hamsift_filters.message.hiding import hidden_runs, may_hide
from hamsift_filters.message.links import MAX_CANDIDATES
from hamsift_filters.message.marks import TAGS, TOO_TANGLED

# Large newsletters have a few thousand.
MAX_TAGS = 20_000
_MAX_LABEL_TAGS = 30

# Every branch consumes what it scans, even if its end is missing, so nothing is scanned twice.
# Comments and unshown elements are swallowed whole, as if they were a long tag name.
_TAG = re.compile(
    r"""<(
        !--(?!-?>)[^-]*+(?:-(?!-!?>)[^-]*+)*+
      | [sS](?i:tyle)(?![^\s/>])[^<]*+(?:<(?!/(?i:style))[^<]*+)*+
      | [sS](?i:cript)(?![^\s/>])[^<]*+(?:<(?!/(?i:script))[^<]*+)*+
      | [tT](?i:itle)>[^<]*+(?=</(?i:title))
      | [a-zA-Z/!?][^\s/>]*+
    )([^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+'|)[^>=]*+)*+)>?""",
    re.VERBOSE | re.ASCII,
)
_VALUE = r"""\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S++))"""
_HREF, _SRC, _ACTION = (
    re.compile(rf"""[\s"'/]{name}{_VALUE}""", re.IGNORECASE) for name in ("href", "src", "action")
)
_TARGETS = {"a": _HREF, "area": _HREF, "base": _HREF, "img": _SRC, "iframe": _SRC, "form": _ACTION}
_ENTITY = re.compile(r"&(?:#[0-9]{1,32}|#[xX][0-9a-fA-F]{1,32}|[a-zA-Z][a-zA-Z0-9]{1,31});?")
# In a URL, "&copy=1" is a parameter.
_URL_ENTITY = re.compile(r"&(?:#[0-9]{1,32};?|#[xX][0-9a-fA-F]{1,32};?|[a-zA-Z]{2,31};)")

# Any other tag, known or not, is inline and does not split a word.
_BLOCKS = (
    *("address", "article", "aside", "blockquote", "body", "br", "caption", "center", "dd", "div"),
    *("dl", "dt", "fieldset", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6"),
    *("header", "hr", "li", "main", "nav", "ol", "option", "p", "pre", "section", "table", "tr"),
    "ul",
)
_LINE_BREAK = "\x1e"
_SEPARATORS = {
    slash + name: separator
    for names, separator in ((_BLOCKS, _LINE_BREAK), (("td", "th", "button"), " "))
    for name in names
    for slash in ("", "/")
}


class Page(msgspec.Struct, gc=False):
    flow: str
    """Visible text, with the white space of the source."""
    hidden_text: str
    links: list[tuple[str, str]]
    tags: int

    def text(self) -> str:
        return " ".join(self.flow.split())

    def lines(self) -> str:
        lines = (" ".join(line.split()) for line in self.flow.split(_LINE_BREAK))
        return "\n".join(filter(None, lines))


def read_html(html: str, marks: set[str], max_tags: int = MAX_TAGS) -> Page:
    # Text, then name, attributes and following text for each tag.
    pieces = _TAG.split(html, max_tags)
    names = list(map(str.lower, pieces[1::3]))
    attributes = pieces[2::3]
    if len(names) == max_tags:
        marks.add(TOO_TANGLED)
        pieces[-1] = pieces[-1].partition("<")[0]
    pieces[1::3] = map(_SEPARATORS.get, names, repeat(""))
    pieces[2::3] = [""] * len(names)
    present = set(names)
    marks.update(map(TAGS.__getitem__, present & TAGS.keys()))

    hidden = []
    if may_hide(attributes):
        previous = -2
        for at in hidden_runs(names, attributes):
            hidden += [pieces[3 * at + 1] if at == previous + 1 else " ", pieces[3 * at + 3]]
            pieces[3 * at + 3] = ""
            previous = at
    return Page(
        _unescape("".join(pieces)),
        " ".join(_unescape("".join(hidden)).split()),
        _links(names, attributes, pieces) if not present.isdisjoint(_TARGETS) else [],
        len(names),
    )


def _links(names: list[str], attributes: list[str], pieces: list[str]) -> list[tuple[str, str]]:
    links = []
    positions = list(compress(range(len(names)), map(_TARGETS.__contains__, names)))
    for at in positions[:MAX_CANDIDATES]:
        found = _TARGETS[names[at]].search(attributes[at])
        if not found or not (target := found[found.lastindex or 0].strip()):
            continue
        if "&" in target:
            target = _URL_ENTITY.sub(_character, target)
        label = ""
        if names[at] == "a":
            inner = names[at + 1 : at + _MAX_LABEL_TAGS]
            length = inner.index("/a") if "/a" in inner else len(inner)
            if "a" in inner[:length]:
                length = inner.index("a")
            label = "".join(pieces[3 * at + 3 : 3 * (at + length) + 4])
            label = " ".join(_unescape(label).split())
        if target.startswith("data:"):
            target = target.partition(",")[0]
        links.append((target.replace("\n", ""), label))
    return links


def _unescape(text: str) -> str:
    if "&" not in text:
        return text
    return _ENTITY.sub(_character, text.replace("&nbsp;", " "))


_unescape_one = lru_cache(maxsize=1024)(unescape)


def _character(entity: re.Match[str]) -> str:
    return _unescape_one(entity[0])
