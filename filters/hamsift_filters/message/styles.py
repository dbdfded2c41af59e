"""The little of CSS that decides whether text can be seen."""

import re
from collections.abc import Mapping
from functools import lru_cache

import msgspec

_MAX_TAG_CHARS = 2000
_MAX_SHEET_CHARS = 64 * 1024

# Each starts with a literal, which is far faster to search for than a choice.
_NOT_DISPLAYED = re.compile(r"display\s*+:\s*+none")
_CLEAR = re.compile(r"opacity\s*+:\s*+0(?!\.0?[1-9])")
_INVISIBLE = re.compile(r"visibility\s*+:\s*+hidden")
_COLLAPSED = re.compile(r"max-height\s*+:\s*+0(?![.0-9])")
_FONT_SIZE = re.compile(r"font-size\s*+:\s*+([0-9]{0,4}\.?[0-9]{1,4})?(px|pt)?")
_NO_SIZE = re.compile(r"font-size\s*+:\s*+[01.](?![0-9])")
_COLOUR = re.compile(r"""color(?<![a-z-]color)\s*+[:=][\s"'#]*+(rgb\([^)]{0,20}|\w++)""")
_BACKGROUND = re.compile(
    r"""b(?:gcolor|ackground(?:-color|-image)?)\s*+[:=][\s"'#]*+(rgb\([^)]{0,20}|\w++)"""
)
_QUOTED = re.compile(r""""[^"]*+"|'[^']*+'""")
_WHITE = re.compile(r"white|fff|(?:f[a-f]){3}|rgb\((?:\s*25[0-5],?){3}")
_COMMENT = re.compile(r"/\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/)?")
_CLASS_SELECTOR = re.compile(r"\.([\w-]++)")
_ONLY_A_CLASS = re.compile(r"\s*+(?:<!--\s*+)?\.([\w-]++)\s*+")


class Style(msgspec.Struct, frozen=True, gc=False):
    """None inherits."""

    removed: bool = False
    tiny: bool | None = None
    colour: str | None = None
    background: str | None = None
    may_hide: bool = False


def inline_style(tag: str) -> Style | None:
    """What the attributes of a tag say, if anything."""
    tag = tag[:_MAX_TAG_CHARS].lower()
    removed = "hidden" in tag and "hidden" in _QUOTED.sub("", tag).split()[1:]
    tiny = colour = background = None
    if ":" in tag:
        removed = removed or _is_removed(tag)
        tiny = _is_tiny(tag)
    if "color" in tag and (found := _COLOUR.search(tag)):
        colour = _colour(found[1])
    if ("bgcolor" in tag or "background" in tag) and (found := _BACKGROUND.search(tag)):
        background = _colour(found[1]) if found[1] not in ("transparent", "none") else None
    if removed or colour or background or tiny is not None:
        may_hide = removed or tiny or colour in ("white", "transparent")
        return Style(removed, tiny, colour, background, may_hide)
    return None


def hiding_classes(sheet: str) -> Mapping[str, Style]:
    """The classes, in lower case, that a style sheet surely hides.

    There is no cascade, so a class that any other rule might show again is taken to be visible.
    """
    sheet = sheet[:_MAX_SHEET_CHARS].lower()
    return _read_sheet(sheet) if _is_removed(sheet) or _NO_SIZE.search(sheet) else {}


@lru_cache(maxsize=16)
def _read_sheet(sheet: str) -> Mapping[str, Style]:
    hiding: dict[str, Style] = {}
    shown: set[str] = set()
    depth = 0
    for rule in _COMMENT.sub("", sheet).split("}"):
        depth += rule.count("{")
        selectors, _, declarations = rule.rpartition("{")
        if "." in selectors:
            removed, tiny = _is_removed(declarations), _is_tiny(declarations)
            if not (removed or tiny):
                if tiny is False or "display" in declarations or "visibility" in declarations:
                    shown.update(_CLASS_SELECTOR.findall(selectors))
            elif depth == 1:  # outside any @media
                style = Style(removed, tiny, may_hide=True)
                simple = map(_ONLY_A_CLASS.fullmatch, selectors.split(","))
                hiding.update((found[1], style) for found in simple if found)
        depth -= depth > 0
    return {name: style for name, style in hiding.items() if name not in shown}


def _is_removed(css: str) -> bool:
    return bool(
        ("none" in css and _NOT_DISPLAYED.search(css))
        or ("opacity" in css and _CLEAR.search(css))
        or ("hidden" in css and (_INVISIBLE.search(css) or _COLLAPSED.search(css)))
    )


def _is_tiny(css: str) -> bool | None:
    size = _FONT_SIZE.search(css)
    return (bool(size[1]) and float(size[1]) <= (1 if size[2] else 0.1)) if size else None


def _colour(value: str) -> str | None:
    if value in ("inherit", "initial"):
        return None
    return "white" if _WHITE.fullmatch(value) else value
