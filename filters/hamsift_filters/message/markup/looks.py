"""How an element's text looks, given its declarations and the look of its parent.

Whatever is not understood counts for visible: wrongly hidden text is lost to the model, while
wrongly visible text only dilutes the rest.
"""

from functools import lru_cache

import msgspec

from hamsift_filters.message.markup import boxes
from hamsift_filters.message.markup.declarations import HIDERS, Style, read_style
from hamsift_filters.message.markup.elements import LINE_BREAK, SEPARATORS, TABLE_PARTS
from hamsift_filters.message.markup.values import MEDIUM, WIDTH, Colour, colour, length

_LEGIBLE_PIXELS = 3
# Contrast is the widest gap between text and background in red, green or blue. That of #eee on
# white is above this limit.
_LEGIBLE_CONTRAST = 0.05
# A smaller move may start from the middle of the page and end on it.
_OFF_BEFORE, _OFF_AFTER = -900, 3 * WIDTH
_BLOCK_DISPLAYS = ("block", "flex", "grid", "list-item", "table", "table-row")
_INHERIT = ("inherit", "unset", "currentcolor")


class Look(msgspec.Struct, gc=False, eq=False):
    """Elements and messages share a look, so it never changes once `restyle` has returned it."""

    ink: Colour | None = (0, 0, 0, 1)
    paper: Colour | None = (1, 1, 1, 1)
    """The background's colour is None when it is in doubt, as that of an image is."""
    outlined: bool = False
    """Outlined letters show whatever their own colour is."""
    size: float = MEDIUM
    scale: float = 1
    opacity: float = 1
    x: float = 0
    y: float = 0
    indent: float = 0
    invisible: bool = False
    cropped: bool = False
    """A positioned child escapes a cropped box, though not a removed one."""
    removed: bool = False
    keeps_lines: bool = False
    # What follows from the rest.
    hidden: bool = False
    takes_room: bool = True


# Equal looks are one object, so that what is cached for the children of one serves them all.
_shared = lru_cache(maxsize=4096)(Look)
PLAIN = _shared(*msgspec.structs.astuple(Look()))
REMOVED = Look(removed=True, hidden=True, takes_room=False)


def restyle(parent: Look, name: str, declarations: tuple[str, ...]) -> tuple[Look, str]:
    """Give an element's look, and the separator that parts its text from the text around it."""
    style = read_style(declarations)
    look = msgspec.structs.replace(parent)
    if style.get("display") == "none":
        look.removed = True
    else:
        _set_letters(look, style)
        _set_paper(look, style)
        if parent.hidden or not style.keys().isdisjoint(HIDERS) or _has_wide_margin(style):
            _set_box(look, name, style)
    look.takes_room = not (
        look.removed or look.cropped or look.size * look.scale < _LEGIBLE_PIXELS or _is_off(look)
    )
    look.hidden = not look.takes_room or look.invisible or _is_faint(look)
    return _shared(*msgspec.structs.astuple(look)), _separator(parent, look, name, style)


def _has_wide_margin(style: Style) -> bool:
    left, top = style.get("margin-left", "0"), style.get("margin-top", "0")
    return not (0 <= (length(left) or 0) < WIDTH and 0 <= (length(top) or 0) < WIDTH)


def _separator(parent: Look, look: Look, name: str, style: Style) -> str:
    display = style.get("display", "")
    lifted = style.get("position") in ("absolute", "fixed")
    if display == "none" or (lifted and look.hidden and not parent.hidden):
        return ""
    if display in _BLOCK_DISPLAYS:
        return LINE_BREAK
    if display in ("inline", "contents") and name not in TABLE_PARTS and name != "br":
        return ""
    # Layouts set a size of zero to close the gaps between columns, which are still apart.
    if display == "table-cell" or (display.startswith("inline-") and not parent.takes_room):
        return " "
    return SEPARATORS.get(name, "")


def _set_letters(look: Look, style: Style) -> None:
    if (value := style.get("color")) and value not in _INHERIT:
        look.ink = colour(value)
    if (value := style.get("font-size")) and value not in (*_INHERIT, "smaller", "larger"):
        size = length(value, look.size, look.size)
        look.size = MEDIUM if size is None or size < 0 else size
    if (value := style.get("visibility")) and value not in _INHERIT:
        look.invisible = value in ("hidden", "collapse")
    if (value := style.get("white-space")) and value not in _INHERIT:
        look.keeps_lines = value.startswith(("pre", "break-spaces"))


def _set_paper(look: Look, style: Style) -> None:
    if style.get("position", "static") != "static":
        look.paper = None  # It may lie over any other box.
    if (value := style.get("background-color")) and value not in ("inherit", "unset", "initial"):
        look.paper = _over(look.ink if value == "currentcolor" else colour(value), look.paper)
    if style.get("background-image", "none") != "none" or "inset" in style.get("box-shadow", ""):
        look.paper = None
    if style.get("text-shadow", "none") != "none" or style.get("background-clip") == "text":
        look.outlined = True


def _set_box(look: Look, name: str, style: Style) -> None:
    if style.get("animation", "none") != "none":
        look.invisible, look.outlined, look.size = False, True, MEDIUM
        return
    position, display = style.get("position", "static"), style.get("display")
    lifted = position in ("absolute", "fixed")
    inline = display in ("inline", "contents", "?") if display else name not in SEPARATORS
    inline = inline and not lifted and style.get("float", "none") == "none"
    # A table grows to fit what it holds, and its cells have no margins.
    in_table = display.startswith("table") if display else name in TABLE_PARTS
    if lifted:
        look.cropped = False
    if position == "fixed":
        look.x = look.y = 0
    x, y = (0, 0) if in_table and name != "table" else boxes.offset(style, inline)
    look.x, look.y = look.x + x, look.y + y
    if y < 0 and "background-color" not in style:
        look.paper = None
    look.scale *= boxes.scale(style, inline)
    look.opacity *= boxes.opacity(style)
    look.removed = boxes.is_clipped(style)
    if not inline:
        if "text-indent" in style:
            look.indent = length(style["text-indent"]) or 0
        # The overflow of the root is the window's.
        if not in_table and name not in ("html", "body") and boxes.is_cropped(style):
            look.cropped = True
            look.removed |= position != "static"
        look.removed |= style.get("content-visibility") == "hidden"


def _is_off(look: Look) -> bool:
    """Say whether the text is off the page. Text far down is not, since a reader scrolls."""
    return not (_OFF_BEFORE < look.x + look.indent < _OFF_AFTER and look.y > _OFF_BEFORE)


def _is_faint(look: Look) -> bool:
    contrast = 1 if look.outlined else _contrast(look.ink, look.paper)
    return contrast * look.opacity < _LEGIBLE_CONTRAST


def _contrast(ink: Colour | None, paper: Colour | None) -> float:
    if not (ink and paper):
        return ink[3] if ink else 1
    return ink[3] * max(abs(ink[0] - paper[0]), abs(ink[1] - paper[1]), abs(ink[2] - paper[2]))


def _over(top: Colour | None, under: Colour | None) -> Colour | None:
    if top is None or top[3] == 1:
        return top
    if under is None:
        return None
    red, green, blue = (under[at] + (top[at] - under[at]) * top[3] for at in range(3))
    return red, green, blue, 1
