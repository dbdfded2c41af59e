"""Reads, from CSS declarations, the properties that bear on whether text can be seen.

tinycss2 would take longer over these than everything else takes over the whole message.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from hamsift_filters.message.markup.values import NAMED_COLOURS, length

Style = dict[str, str]
Declaration = tuple[Style, bool]
"""A declaration is its longhand properties, and whether it is important."""

# A longer value is in doubt. It also keeps the caches small.
_MAX_VALUE_CHARS = 120
_SIDES = ("top", "right", "bottom", "left")
_LETTERS = (
    *("display", "visibility", "color", "font-size", "white-space", "text-shadow"),
    *("background-color", "background-image", "background-clip", "box-shadow"),
)
# Each of these can hide a box. Without one, or a wide margin, its measures cannot.
HIDERS = (
    *("position", "opacity", "filter", "overflow-x", "overflow-y", "clip-path", "text-indent"),
    *("transform", "scale", "translate", "zoom", "content-visibility", "animation"),
)
_MEASURES = (
    *("width", "height", "max-width", "max-height", "min-width", "min-height", "float", "clip"),
    *("margin-top", "margin-left", *_SIDES, *(f"padding-{side}" for side in _SIDES)),
)
_LONGHANDS = {*_LETTERS, *HIDERS, *_MEASURES}
_ALIASES = {
    "animation-name": "animation",
    "-webkit-animation": "animation",
    "-webkit-transform": "transform",
    "-webkit-background-clip": "background-clip",
    # Like a shadow, each of these draws letters in another colour than their own.
    "-webkit-text-stroke": "text-shadow",
    "-webkit-text-stroke-width": "text-shadow",
    "-webkit-text-fill-color": "text-shadow",
}
_SHORTHANDS = {"background", "font", "overflow", "margin", "padding", "inset", "all"}
_KNOWN = {*_LONGHANDS, *_ALIASES, *_SHORTHANDS}


def _declarations_of(names: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf";\s*+((?:{'|'.join(sorted(names))})\s*+:[^;]*+)")


_ALL = _declarations_of(_KNOWN)
_WITHOUT_MEASURES = _declarations_of(_KNOWN - {*_MEASURES, "margin", "padding", "inset"})
_BOX_HIDERS = [*HIDERS, *(alias for alias, name in _ALIASES.items() if name in HIDERS), "overflow"]
# A margin is narrow for certain if it is a few pixels.
_MAY_HIDE_BOX = re.compile(
    rf";\s*+(?:{'|'.join(_BOX_HIDERS)}|all|margin[^:;]*+:[^;]*?(?:-|[0-9]{{4}}|[0-9](?!px)[a-z%]))"
)

STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
COMMENT = r"/\*.*?(?:\*/|\Z)"
_OPAQUE = re.compile(rf"""{COMMENT}|{STRING}|\((?=[^()"']*;)[^()"']*+\)?""", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,6})\s?|(.))", re.DOTALL)
_WORD = re.compile(r"[^\s(]*+\([^)]*+\)|\S++")
_FONT = re.compile(
    r"(?:(?:[a-z-]+|[1-9]00)\s+)*([0-9.]+[a-z%]*)(?:\s*/\s*\S+)?\s+[^\s/0-9].*", re.S
)


def bearing_declarations(css: str, with_measures: bool) -> tuple[str, ...]:
    """Pick the declarations that bear on visibility, once case, comments and escapes are undone.

    A box's measures are left out unless they are asked for, or something here could hide the box.
    """
    css = ";" + css.lower()
    if "/*" in css or '"' in css or "'" in css or "(" in css:
        css = _OPAQUE.sub(lambda found: " " if found[0][0] == "/" else "?", css)
    if "\\" in css:
        css = _ESCAPE.sub(_unescape, css)
    wanted = _ALL if with_measures or _MAY_HIDE_BOX.search(css) else _WITHOUT_MEASURES
    return tuple(wanted.findall(css))


def read_style(declarations: Iterable[str]) -> Style:
    """Later declarations win over earlier ones, and important ones win over the rest."""
    style: Style = {}
    important: Style = {}
    for text in declarations:
        if found := _cached(text) if len(text) < _MAX_VALUE_CHARS else _read(text):
            (important if found[1] else style).update(found[0])
    return style | important if important else style


def _read(text: str) -> Declaration | None:
    name, _, value = text.partition(":")
    value, bang, priority = value.partition("!")
    name, value = name.strip(), value.strip()
    if not value or (bang and priority.strip() != "important"):
        return None
    if len(value) > _MAX_VALUE_CHARS:
        value = "?"
    if name in _LONGHANDS or name in _ALIASES:
        return {_ALIASES.get(name, name): value}, bool(bang)
    return _expand(name, value), bool(bang)


_cached = lru_cache(maxsize=4096)(_read)


def _expand(shorthand: str, value: str) -> Style:
    words = _WORD.findall(value)
    if shorthand == "background":
        return _background(words)
    if shorthand == "font":
        found = _FONT.fullmatch(value)
        return {"font-size": found[1] if found else value if value == "inherit" else "?"}
    if shorthand == "overflow":
        return {"overflow-x": words[0], "overflow-y": words[-1]}
    if shorthand == "all":
        return dict.fromkeys(_LONGHANDS, "?")
    sides = [*words, words[1]] if len(words) == 3 else words * 4
    prefix = "" if shorthand == "inset" else f"{shorthand}-"
    return {prefix + side: word for side, word in zip(_SIDES, sides, strict=False)}


def _background(words: list[str]) -> Style:
    colour, image = "transparent", "none"
    for word in words:
        if word in NAMED_COLOURS or word.startswith(("#", "rgb", "hsl", "currentcolor")):
            colour = word
        elif word not in ("none", "repeat", "no-repeat", "scroll") and length(word) is None:
            image = "?"
    return {"background-color": colour, "background-image": image}


def _unescape(found: re.Match[str]) -> str:
    character = found[2] or chr(min(int(found[1], 16), 127))
    return character.lower() if character.isalpha() or character == "-" else "?"
