"""What an element means by itself: its default style, and where it leads or what it loads."""

import contextlib
import re

from ada_url import join_url

from hamsift_filters.message.markup.values import NAMED_COLOURS

Attributes = dict[str, str | None]

# The parser lets no NUL into the text, and splitting at white space leaves it alone.
LINE_BREAK = "\0"

_BLOCKS = (
    *("address", "article", "aside", "blockquote", "body", "br", "caption", "center", "dd", "div"),
    *("details", "dialog", "dir", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr", "html", "legend", "li", "main"),
    *("listing", "marquee", "menu", "nav", "ol", "option", "p", "pre", "section", "summary"),
    *("table", "text", "tr", "ul", "xmp"),
)
# Any other element, known or not, is inline and does not split a word.
SEPARATORS = dict.fromkeys(_BLOCKS, LINE_BREAK) | dict.fromkeys(
    ("td", "th", "button", "select", "textarea", "svg"), " "
)
TABLE_PARTS = frozenset({"table", "thead", "tbody", "tfoot", "tr", "td", "th"})
# What these hold is not prose, hidden or otherwise.
UNREAD = frozenset({"style", "script", "title", "iframe", "noembed", "noframes"})

_CONTROL = "color:black;background:?;font-size:medium;"
_DEFAULTS = {
    **dict.fromkeys(("button", "select"), _CONTROL),
    **dict.fromkeys(("pre", "listing", "xmp", "plaintext"), "white-space:pre;"),
    **dict.fromkeys(("datalist", "rp"), "display:none;"),
    "textarea": _CONTROL + "white-space:pre;",
    "mark": "color:black;background:yellow;",
    # A drawing has shapes behind its text, and a scale of its own.
    "svg": "background:?;color:?;font-size:medium;",
}
_DRAWN = frozenset({"svg", "g", "text", "tspan"})
_PAINTED = TABLE_PARTS | {"body", "marquee"}
# Only an element with one of these names or attributes has a default style.
HAS_DEFAULTS = frozenset({*_DEFAULTS, *_DRAWN, "a", "font", "dialog"})
STYLING_ATTRIBUTES = frozenset({"bgcolor", "background", "text", "hidden"})
_HEX = re.compile(r"#?([0-9a-f]{6})|#([0-9a-f]{3})")

# Resolving copies the base into each target.
_MAX_RESOLVED_CHARS = 1_000_000
_SOURCES = {
    **dict.fromkeys(("a", "area", "base", "image", "use"), "href"),
    **dict.fromkeys(("img", "iframe", "frame", "embed"), "src"),
    "form": "action",
    "meta": "content",
}
LINKING = frozenset(_SOURCES)
_REFRESH = re.compile(
    r"""\s*+[0-9.]++[\s;,]++(?:url\s*+=\s*+)?+(?:'([^']*)|"([^"]*)|(.*))""", re.I | re.S
)
_ABSOLUTE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*+://")


def default_style(name: str, attributes: Attributes) -> str:
    """Give the browser's declarations for an element, and those that its attributes imply."""
    css = _by_kind(name, attributes)
    return css + "display:none;" if "hidden" in attributes else css


def _by_kind(name: str, attributes: Attributes) -> str:
    if name in _PAINTED:
        colour = attributes.get("bgcolor")
        css = f"background-color:{_colour(colour)};" if colour else ""
        if attributes.get("background"):
            css += "background-image:?;"
        if name == "body" and (colour := attributes.get("text")):
            css += f"color:{_colour(colour)};"
        return css
    if name == "font":
        colour = attributes.get("color")
        css = f"color:{_colour(colour)};" if colour else ""
        return css + "font-size:medium;" if "size" in attributes else css
    if name == "a":
        return "color:?;" if "href" in attributes else ""
    if name == "dialog":
        return "" if "open" in attributes else "display:none;"
    css = _DEFAULTS.get(name, "")
    if name in _DRAWN:
        for key in ("display", "visibility", "opacity"):
            if (value := attributes.get(key)) and value.replace(".", "").isalnum():
                css += f"{key}:{value};"
    return css


def _colour(value: str) -> str:
    value = value.strip().lower()
    if found := _HEX.fullmatch(value):
        return f"#{found[1] or found[2]}"
    return value if value in NAMED_COLOURS else "?"


def target_of(name: str, attributes: Attributes) -> str:
    target = attributes.get(_SOURCES[name]) or attributes.get("xlink:href")
    if not target:
        return ""
    if name == "meta":
        is_refresh = (attributes.get("http-equiv") or "").lower() == "refresh"
        found = _REFRESH.match(target) if is_refresh else None
        target = found[found.lastindex or 0] if found else ""
    target = target.strip().replace("\n", "").replace("\t", "")
    if name == "use" and target.startswith("#"):
        return ""
    return target.partition(",")[0] if target.startswith("data:") else target


def resolve(links: list[tuple[str, str]], base: str) -> None:
    for at, (target, label) in enumerate(links[: _MAX_RESOLVED_CHARS // len(base)]):
        if not _ABSOLUTE.match(target):
            with contextlib.suppress(ValueError):
                links[at] = join_url(base, target), label
