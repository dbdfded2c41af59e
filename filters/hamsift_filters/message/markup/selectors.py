"""CSS selectors: how specific each is, and whether it picks an element.

lexbor finds the elements that a compound selector such as `td.note[align]` picks. Combinators are
followed here, because a search that backtracks must be one that a deadline can stop.
"""

import re

import msgspec
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from hamsift_filters.message.markup.limits import Deadline

_MAX_CHARS, _MAX_COMPOUNDS = 500, 20
_NAME = r"-?[^\W\d][\w-]*+"
_SIMPLE = rf"[.#]{_NAME}|\[[^\[\]]*+\]|:(?:root|link|empty|(?:first|last|only)-(?:child|of-type))"
_PART = rf"{_SIMPLE}|:nth-(?:last-)?(?:child|of-type)\([\w +-]*+\)|:not\((?:{_SIMPLE}|{_NAME})\)"
_STEP = re.compile(rf"(^|\s*+[>+~]\s*+|\s++)((?:\*|{_NAME}|{_PART})(?:{_PART})*+)")
# These pick no element's own text while the reader only looks.
_IDLE = re.compile(r"::|:(?:before|after|hover|active|focus|visited|checked|target)(?![^(]*\))")
_BRACKETED = re.compile(r"\[[^\[\]]*+\]|\([^()]*+\)")
_KEY = re.compile(rf"[.#]{_NAME}|^{_NAME}")
# A selector's cue is its first class or id, or else its first tag. A sibling gives no cue, and nor
# does what follows a bracket or an escape.
_CUE = re.compile(rf"(?![^+~\\]*+[+~\\])\s*+(?:[\w\s>*-]*+([.#]{_NAME})|({_NAME}))")
_ONLY_KEYS = re.compile(rf"(?:\*|[.#]?{_NAME})(?:[.#]{_NAME})*+")
_TYPE = re.compile(rf"(?:^|:not\(){_NAME}")
_COMMA = re.compile(r",(?![^\[\](),]*+[\])])")

Steps = tuple[tuple[str, str], ...]
"""Each step is a combinator and the compound selector that follows it."""


class Selector(msgspec.Struct, frozen=True, order=True, gc=False):
    key: str
    """The key is a tag, .class or #id that each picked element must have, or else *.

    It is in lower case, since a page with quirks ignores case.
    """
    specificity: int
    keys: tuple[str, ...] = ()
    """A selector such as p.note is only keys, and has no steps."""
    steps: Steps = ()


def cues(source: str) -> set[str]:
    """Give keys in lower case, of which a picked element or an ancestor must have at least one."""
    return {
        (found[1] or found[2]).lower() if (found := _CUE.match(text)) else "*"
        for text in source.split(",")
    }


def read_selectors(source: str, quirks: bool) -> tuple[bool, list[Selector]]:
    """Say whether a whole list of selectors was understood, and give its selectors."""
    understood, selectors = True, []
    for text in _COMMA.split(source):
        text = text.strip()
        if len(text) > _MAX_CHARS:
            understood = False
        elif _ONLY_KEYS.fullmatch(text):
            keys = tuple(map(str.lower, _keys(text))) if quirks else _keys(text)
            selectors.append(Selector(_key(text), _specificity(text), keys))
        elif not _IDLE.search(text):
            steps = _STEP.findall(text)
            if 0 < len(steps) <= _MAX_COMPOUNDS and "".join(map("".join, steps)) == text:
                specificity = sum(_specificity(compound) for _, compound in steps)
                path = tuple((combinator.strip(), compound) for combinator, compound in steps)
                selectors.append(Selector(_key(steps[-1][1]), specificity, steps=path))
            else:
                understood = False
                # It may outrank any other, and pick whatever its last part could.
                last = text.replace(">", " ").split()[-1:]
                selectors += [Selector(_key(part), 1 << 30) for part in last]
    return understood, selectors


def _key(compound: str) -> str:
    return ("*", *_keys(_BRACKETED.sub("", compound)))[-1].lower()


def _keys(compound: str) -> tuple[str, ...]:
    return tuple([key if key[0] in ".#" else key.lower() for key in _KEY.findall(compound)])


def _specificity(compound: str) -> int:
    bare = re.sub(r"\[[^\]]*+\]", "[", compound) if "[" in compound else compound
    classes = bare.count(".") + bare.count("[") + bare.count(":") - bare.count(":not")
    return (bare.count("#") << 20) + (classes << 10) + len(_TYPE.findall(bare))


class Matcher:
    def __init__(self, tree: LexborHTMLParser, deadline: Deadline) -> None:
        self._tree, self._deadline = tree, deadline
        self._picked: dict[str, set[int]] = {}

    def may_pick(self, steps: Steps) -> bool:
        """Most rules are for templates' other pages, and have a step that picks nothing here."""
        return not steps or all(self._find(compound) for _, compound in steps)

    def picks(self, steps: Steps, node: LexborNode) -> bool:
        return node.mem_id in self._find(steps[-1][1]) and self._follows(
            steps, node, len(steps) - 1
        )

    def _follows(self, steps: Steps, node: LexborNode, step: int) -> bool:
        """Say whether the steps before this one lead to the node."""
        if not step:
            return True
        combinator, wanted = steps[step][0], self._find(steps[step - 1][1])
        upwards, found = combinator in ("", ">"), False
        self._deadline.check()
        other: LexborNode | None = node
        while not found and other and (other := other.parent if upwards else other.prev):
            found = other.mem_id in wanted and self._follows(steps, other, step - 1)
            if combinator in (">", "+") and other.is_element_node:
                break
        return found

    def _find(self, compound: str) -> set[int]:
        if compound not in self._picked:
            self._deadline.check()
            try:
                self._picked[compound] = {node.mem_id for node in self._tree.css(compound)}
            except SelectolaxError:
                self._picked[compound] = set()
        return self._picked[compound]
