"""CSS colours and lengths. A value that is not understood, such as "?" or var(), is None."""

import re
from functools import lru_cache

from tinycss2 import color3, color4

Colour = tuple[float, float, float, float]
"""A colour is red, green, blue and alpha, each from 0 to 1."""

MEDIUM = 16.0
WIDTH, HEIGHT = 1024, 768
"""The reader's window is taken to have this size, in pixels."""
NAMED_COLOURS = frozenset(color3._COLOR_KEYWORDS) - {"currentcolor"}

_LENGTH = re.compile(r"([+-]?(?:[0-9]{1,20}(?:\.[0-9]+)?|\.[0-9]+)(?:e[+-]?[0-9]{1,2})?)([a-z%]*)")
_SIX_DIGITS = re.compile("#[0-9a-f]{6}")
_RGB = re.compile(r"rgb\(([0-9]{1,3}), ?([0-9]{1,3}), ?([0-9]{1,3})\)")
_PIXELS = {
    "px": 1,
    "pt": 4 / 3,
    "pc": 16,
    "in": 96,
    "cm": 37.8,
    "mm": 3.78,
    "rem": MEDIUM,
    "vw": WIDTH / 100,
    "vh": HEIGHT / 100,
}


@lru_cache(maxsize=2048)
def colour(value: str) -> Colour | None:
    # Nearly all are written in these two ways, and tinycss2 takes 50 µs over each.
    if _SIX_DIGITS.fullmatch(value):
        return int(value[1:3], 16) / 255, int(value[3:5], 16) / 255, int(value[5:], 16) / 255, 1
    if rgb := _RGB.fullmatch(value):
        red, green, blue = (min(int(part) / 255, 1) for part in rgb.groups())
        return red, green, blue, 1
    try:
        found = color4.parse_color(value)
        red, green, blue = (min(max(part, 0), 1) for part in found.to("srgb").coordinates)
    except (AttributeError, ArithmeticError, NotImplementedError, TypeError, ValueError):
        return None
    return red, green, blue, found.alpha


@lru_cache(maxsize=2048)
def length(value: str, em: float = MEDIUM, whole: float = WIDTH / 2) -> float | None:
    """Read a length in pixels. A percentage is a share of `whole`."""
    if not (found := _LENGTH.fullmatch(value)):
        return None
    count, unit = float(found[1]), found[2]
    if unit in _PIXELS:
        return count * _PIXELS[unit]
    if unit in ("em", "%"):
        return count * (em if unit == "em" else whole / 100)
    return 0 if count == 0 and unit in ("", "ex", "ch", "vmin", "vmax") else None


def factor(value: str) -> float:
    """Read a number or a percentage, such as an opacity. A value in doubt counts as 1."""
    found = _LENGTH.fullmatch(value.strip())
    if not found or found[2] not in ("", "%"):
        return 1
    return float(found[1]) / (100 if found[2] else 1)
