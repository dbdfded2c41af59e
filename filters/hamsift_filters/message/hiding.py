"""Which text in an HTML part is styled so that a reader cannot see it.

Only attributes and inline styles are read: style sheets would need a cascade.
"""

import re
from functools import lru_cache

# Apart, each starts with a literal, which is far faster to search for than a choice.
_HINTS = [
    re.compile(hint)
    for hint in (
        r"display\s*+:\s*+none",
        r"hidden(?<![\"'=]hidden)",
        r"opacity\s*+:\s*+0",
        r"font-size\s*+:\s*+[01.](?![0-9])",
        r"""color(?<![a-z-]color)\s*+[:=][\s"'#]*+(?:white|f[a-f]f|transparent|rgb\(25)""",
    )
]
_REMOVED = re.compile(
    r"display\s*+:\s*+none|visibility\s*+:\s*+hidden|opacity\s*+:\s*+0(?!\.0?[1-9])"
)
_COLLAPSED = re.compile(r"max-height\s*+:\s*+0(?![.0-9])")
_QUOTED = re.compile(r""""[^"]*+"|'[^']*+'""")
_FONT_SIZE = re.compile(r"font-size\s*+:\s*+([0-9]{0,4}\.?[0-9]{1,4})?(px|pt)?")
_COLOUR = re.compile(r"""(?<![a-z-])color\s*+[:=][\s"'#]*+(rgb\([^)]{0,20}|\w++)""")
_BACKGROUND = re.compile(
    r"""(?:bgcolor|background(?:-color|-image)?)\s*+[:=][\s"'#]*+(rgb\([^)]{0,20}|\w++)"""
)
_WHITE = re.compile(r"white|fff|(?:f[a-f]){3}|rgb\((?:\s*25[0-5],?){3}")
_VOID = frozenset({"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta"})
# Opening one of these closes an open one of the same name.
_SELF_ENDING = frozenset({"p", "li", "td", "tr", "option"})
_MAX_DEPTH = 100
_MAX_ATTRIBUTE_CHARS = 2000

# Removed from the page, font size, colour and background. None inherits.
_Style = tuple[bool, bool | None, str | None, str | None]


def may_hide(attributes: list[str]) -> bool:
    """A quick test that spares most mail the walk over its tags."""
    joined = " ".join(set(attributes)).lower()
    return any(hint.search(joined) for hint in _HINTS)


def hidden_runs(names: list[str], attributes: list[str]) -> list[int]:
    """The positions of the tags that are followed by hidden text."""
    open_names: list[str] = []
    outer: list[_Style] = []
    style: _Style = (False, False, "black", "white")
    hidden = False
    positions = []
    for at, name in enumerate(names):
        closed = name[1:] if name[0] == "/" else ""
        if name in _SELF_ENDING and open_names and open_names[-1] == name:
            closed = name
        if closed and closed in open_names:
            while open_names.pop() != closed:
                outer.pop()
            style = outer.pop()
            hidden = _is_hidden(style)
        if name.isalnum() and name not in _VOID and len(outer) < _MAX_DEPTH:
            open_names.append(name)
            outer.append(style)
            if attributes[at] and (own := _style(attributes[at][:_MAX_ATTRIBUTE_CHARS])):
                tiny = style[1] if own[1] is None else own[1]
                style = (style[0] or own[0], tiny, own[2] or style[2], own[3] or style[3])
                hidden = _is_hidden(style)
        if hidden:
            positions.append(at)
    return positions


def _is_hidden(style: _Style) -> bool:
    removed, tiny, colour, background = style
    return removed or tiny or colour in (background, "transparent")


@lru_cache(maxsize=512)
def _style(attributes: str) -> _Style | None:
    attributes = attributes.lower()
    removed = (":" in attributes and _REMOVED.search(attributes) is not None) or (
        "hidden" in attributes
        and bool(_COLLAPSED.search(attributes) or "hidden" in _QUOTED.sub("", attributes).split())
    )
    tiny = colour = background = None
    if size := _FONT_SIZE.search(attributes):
        tiny = bool(size[1]) and float(size[1]) <= (1 if size[2] else 0.1)
    if "color" in attributes and (found := _COLOUR.search(attributes)):
        colour = _colour(found[1])
    if found := _BACKGROUND.search(attributes):
        background = _colour(found[1]) if found[1] not in ("transparent", "none") else None
    if removed or colour or background or tiny is not None:
        return removed, tiny, colour, background
    return None


def _colour(value: str) -> str | None:
    if value in ("inherit", "initial"):
        return None
    return "white" if _WHITE.fullmatch(value) else value
