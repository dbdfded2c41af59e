"""What one HTML tag means to the reader. Mail repeats its tags, so the answers are kept."""

import re

import msgspec

from hamsift_filters.message.entities import unescape_url
from hamsift_filters.message.marks import TAGS
from hamsift_filters.message.styles import Style, inline_style

LINE_BREAK = "\x1e"
# Together these bound the memory to a few megabytes.
_KEPT_TAGS, _KEPT_CHARS = 4096, 800

# It stops short at a quote that is never closed.
_NAME_AND_REST = re.compile(
    r"""(.[^\s/]{0,20}+)[^=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+'|(?!["']))[^=]*+)*+""", re.ASCII
)
_VALUE = r"""\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S++))"""
_HREF, _SRC, _ACTION = (
    re.compile(rf"""[\s"'/]{name}{_VALUE}""", re.IGNORECASE) for name in ("href", "src", "action")
)
_CLASS = re.compile(rf"""class(?<=[\s"'/]class){_VALUE}""")
_TARGETS = {"a": _HREF, "area": _HREF, "base": _HREF, "img": _SRC, "iframe": _SRC, "form": _ACTION}
# Any other tag, known or not, is inline and does not split a word.
_BLOCKS = (
    *("address", "article", "aside", "blockquote", "body", "br", "caption", "center", "dd", "div"),
    *("dl", "dt", "fieldset", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6"),
    *("header", "hr", "li", "main", "nav", "ol", "option", "p", "pre", "section", "table", "tr"),
    "ul",
)
_SEPARATORS = {
    slash + name: separator
    for names, separator in ((_BLOCKS, LINE_BREAK), (("td", "th", "button"), " "))
    for name in names
    for slash in ("", "/")
}
_VOID = frozenset({"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta"})
# Opening one of these closes an open one of the same name.
_SELF_ENDING = frozenset({"p", "li", "td", "tr", "option"})
_UNSHOWN = re.compile(r"!--|(?:style|script)(?![^\s/>])|title(?=>)", re.IGNORECASE | re.ASCII)

# What a tag can tell about its page, beside the marks.
CUT_SHORT, MAY_HIDE, STYLE_SHEET = "cut short", "may hide", "style sheet"


class Tag(msgspec.Struct, gc=False):
    name: str
    separator: str = ""
    notes: tuple[str, ...] = ()
    opens: bool = False
    closes: str = ""
    """The name of the element that it may end."""
    style: Style | None = None
    target: str = ""


class _Tags(dict[str, Tag]):
    def __missing__(self, source: str) -> Tag:
        tag = _parse(source)
        if len(source) <= _KEPT_CHARS:
            if len(self) >= _KEPT_TAGS:
                self.clear()
            self[source] = tag
        return tag


# From what is between the angle brackets; for a comment or an unshown element, all of it.
read_tag = _Tags().__getitem__


def classes(source: str) -> list[str]:
    return _attribute(_CLASS, source.lower()).split()


def _parse(source: str) -> Tag:
    if source[0] in "!sStT" and (unshown := _UNSHOWN.match(source)):
        name = unshown[0].lower()
        if name == "style":
            return Tag(name, notes=(TAGS[name], STYLE_SHEET))
        return Tag(name, notes=(TAGS[name],) if name in TAGS else ())
    found = _NAME_AND_REST.match(source)
    assert found
    name = found[1].lower()
    notes: tuple[str, ...] = (TAGS[name],) if name in TAGS else ()
    if found.end() < len(source):
        notes += (CUT_SHORT,)
    tag = Tag(name, _SEPARATORS.get(name, ""), notes)
    if name.isalnum() and name not in _VOID:
        tag.opens, tag.closes = True, name if name in _SELF_ENDING else ""
        tag.style = inline_style(source)
        if tag.style and tag.style.may_hide:
            tag.notes += (MAY_HIDE,)
    elif name[0] == "/":
        tag.closes = name[1:]
    if name in _TARGETS:
        target = unescape_url(_attribute(_TARGETS[name], source).strip())
        if target.startswith("data:"):
            target = target.partition(",")[0]
        tag.target = target.replace("\n", "")
    return tag


def _attribute(pattern: re.Pattern[str], source: str) -> str:
    found = pattern.search(source)
    return found[found.lastindex or 0] if found else ""
