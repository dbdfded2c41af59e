"""What is read from HTML source without parsing it. Tags are cut as the HTML standard cuts them."""

import re

from hamsift_filters.message.markup.elements import LINKING, SEPARATORS

_SPACE = r"\t\n\f\r "
NAME_END = rf"(?![^{_SPACE}/>])"
ATTRIBUTE = (
    rf"[{_SPACE}/]*+[^{_SPACE}/>][^{_SPACE}/>=]*+"
    rf"""(?:[{_SPACE}]*+=[{_SPACE}]*+(?:"[^"]*+"?|'[^']*+'?|[^{_SPACE}>]*+))?+"""
)
TAG_NAME = rf"[a-zA-Z][^{_SPACE}/>]*+"
# What follows the name in a tag with few attributes, which holds no other tag's beginning.
PLAIN_REST = (
    rf"(?:[{_SPACE}/]*+[^{_SPACE}/<>=]++"
    rf"""(?:=(?:"[^"<]*+"|'[^'<]*+'|(?!["'{_SPACE}])[^{_SPACE}<>]*+))?+){{0,32}}+[{_SPACE}/]*+>"""
)

_FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL
# Every branch consumes what it scans, even if its end is missing, so nothing is scanned twice.
_MARKUP = re.compile(
    rf"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(style|script|title){NAME_END}.*?(?:</\1[^>]*+>?|\Z)"
    rf"|(/?)({TAG_NAME})((?:{ATTRIBUTE})*+)[^>]*+>?|[!?/][^>]*+>?|)",
    _FLAGS,
)
_ATTRIBUTE = re.compile(ATTRIBUTE)
_LINKING_ATTRIBUTE = re.compile(r"[\s/]*+(?:(?:xlink:)?href|src|action|content|http-equiv)", _FLAGS)
_STANDARD_DOCTYPE = re.compile(
    r"""\s*+<!doctype\s++html\s*+(?:>|public\s*+["']-//w3c//dtd\ (?:xhtml|html\ 4\.01[^>]*http))""",
    _FLAGS,
)


def has_quirks(html: str) -> bool:
    """Say whether a browser may lay the page out by the rules of the 1990s."""
    return not _STANDARD_DOCTYPE.match(html)


def flatten(html: str) -> str:
    """Rewrite a page's words, line breaks and links as HTML in which nothing nests."""
    return _MARKUP.sub(_flat, html)


def _flat(markup: re.Match[str]) -> str:
    _, slash, name, attributes = markup.groups()
    if not name:
        return "&lt;" if markup[0] == "<" else ""
    name = name.lower()
    if name not in LINKING:
        return "<br>" if name in SEPARATORS else ""
    if slash:
        return f"</{name}>"
    kept = [found for found in _ATTRIBUTE.findall(attributes) if _LINKING_ATTRIBUTE.match(found)]
    return f"<{name} {' '.join(kept[:8])}>" + ("" if name == "a" else f"</{name}>")
