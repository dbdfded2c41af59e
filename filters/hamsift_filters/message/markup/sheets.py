"""Reads the rules of style sheets, as they hold for a reader at a desktop with a light theme.

A rule that may or may not hold is kept with "?" for each of its values. No such value hides
anything, so the rule can show text again and never hide it.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

import msgspec
from selectolax.lexbor import LexborHTMLParser

from hamsift_filters.message.markup.declarations import (
    COMMENT,
    STRING,
    bearing_declarations,
)
from hamsift_filters.message.markup.selectors import Selector, cues, read_selectors
from hamsift_filters.message.markup.values import HEIGHT, WIDTH, length

_CACHED_CHARS, _CACHED_BLOCK_CHARS = 32 * 1024, 1000
_NOISE = re.compile(rf"{COMMENT}|<!--|-->|{STRING}|\\[{{}}\"']", re.DOTALL)
_BLOCK = re.compile(r"([^{}]*+)(?:\{([^{}]*+)(?:\}|\Z)|(\{)|\}|\Z)")
_STATEMENTS = re.compile(r"(?:\s*+@[^;]*+;)*+\s*+")
_EXTENT = re.compile(r"\(\s*(min|max)-(?:device-)?(width|height)\s*:\s*([\w.]{1,20})\s*\)")
_MEDIA = {
    **dict.fromkeys(("", "all", "screen", "(prefers-color-scheme:light)"), True),
    **dict.fromkeys(("print", "speech", "handheld", "(prefers-color-scheme:dark)"), False),
}


class Block(msgspec.Struct, frozen=True, gc=False):
    position: int
    selectors: str
    declarations: str
    surely_holds: bool


class Rule(msgspec.Struct, frozen=True, order=True, gc=False):
    specificity: int
    position: int
    selector: Selector
    css: str


Sheets = tuple[tuple[str, str], ...]
"""Each sheet is its text and the media that it is for."""


def find_sheets(tree: LexborHTMLParser) -> Sheets:
    return tuple(
        (node.text(deep=False), attributes.get("media") or "")
        for node in tree.tags("style")
        if ((attributes := node.attributes).get("type") or "text/css").lower() == "text/css"
    )


def file_blocks(sheets: Sheets) -> Mapping[str, list[Block]]:
    """File the blocks under their selectors' cues, unread, since most will never be needed."""
    chars = sum(len(text) + len(media) for text, media in sheets)
    return (_cached_file if chars < _CACHED_CHARS else _file)(sheets)


def _file(sheets: Sheets) -> Mapping[str, list[Block]]:
    filed: dict[str, list[Block]] = {}
    position = 0
    for text, media in sheets:
        for found in _blocks(_NOISE.sub(_quieten, text), _media_holds(media)):
            position += 1
            block = Block(position, *found)
            for cue in cues(block.selectors):
                filed.setdefault(cue, []).append(block)
    return filed


def read_rules(block: Block, quirks: bool) -> list[Rule]:
    is_short = len(block.selectors) + len(block.declarations) < _CACHED_BLOCK_CHARS
    return (_cached_rules if is_short else _rules)(block, quirks)


def _rules(block: Block, quirks: bool) -> list[Rule]:
    if not (declarations := bearing_declarations(block.declarations, with_measures=True)):
        return []
    understood, selectors = read_selectors(block.selectors, quirks)
    if not (block.surely_holds and understood):
        declarations = tuple(
            f"{text.partition(':')[0]}:?{'!important' * ('!' in text)}" for text in declarations
        )
    css = ";".join(declarations) + ";"
    return [Rule(selector.specificity, block.position, selector, css) for selector in selectors]


_cached_file = lru_cache(maxsize=64)(_file)
_cached_rules = lru_cache(maxsize=2048)(_rules)


def _quieten(noise: re.Match[str]) -> str:
    """Keep only the strings that a selector may need and that cannot be taken for structure."""
    text = noise[0]
    if text[0] in "/<-":
        return ""
    return text if text[0] == text[-1] and "{" not in text and "}" not in text else "?"


def _blocks(sheet: str, holds: bool | None) -> Iterator[tuple[str, str, bool]]:
    """Give each block's selectors and declarations, and whether it surely applies.

    `holds` is None where it is in doubt whether the sheet applies.
    """
    outer = [holds]
    stray_brace = False
    for found in _BLOCK.finditer(sheet):
        prelude, block, opens = found.groups()
        prelude = _STATEMENTS.sub("", prelude, 1) if "@" in prelude else prelude.strip()
        holds = outer[-1]
        if block is None and not opens:
            # A browser drops the rule that follows a brace too many.
            stray_brace = len(outer) == 1
            del outer[max(len(outer) - 1, 1) :]
            continue
        if prelude.startswith("@"):
            holds = _both(holds, _condition_holds(prelude.lower()))
        elif opens:  # Rules nested in a rule.
            holds = _both(holds, None)
        elif holds is not False:
            yield prelude, block, bool(holds) and not stray_brace
        if opens:
            outer.append(holds)
        stray_brace = False


def _condition_holds(prelude: str) -> bool | None:
    if prelude.startswith("@media"):
        return _media_holds(prelude.removeprefix("@media"))
    return False if "keyframes" in prelude else None


def _media_holds(queries: str) -> bool | None:
    answers = set()
    for query in queries[:1000].lower().split(","):
        query = " ".join(query.split()).removeprefix("only ")
        holds: bool | None = True
        for term in query.removeprefix("not ").split(" and "):
            holds = _both(holds, _term_holds(term))
        answers.add(not holds if query.startswith("not ") and holds is not None else holds)
    return True if True in answers else None if None in answers else False


def _term_holds(term: str) -> bool | None:
    if (found := _EXTENT.fullmatch(term)) and (limit := length(found[3])) is not None:
        extent = WIDTH if found[2] == "width" else HEIGHT
        return extent >= limit if found[1] == "min" else extent <= limit
    return _MEDIA.get(term.replace(" ", ""))


def _both(one: bool | None, other: bool | None) -> bool | None:
    return False if one is False or other is False else one and other
