"""Styles an element by the declarations that apply to it, from the weakest to the strongest."""

import re
from functools import cached_property, lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from hamsift_filters.message.markup.declarations import bearing_declarations
from hamsift_filters.message.markup.elements import (
    HAS_DEFAULTS,
    LINE_BREAK,
    SEPARATORS,
    STYLING_ATTRIBUTES,
    default_style,
)
from hamsift_filters.message.markup.limits import Deadline
from hamsift_filters.message.markup.looks import REMOVED, Look, restyle
from hamsift_filters.message.markup.selectors import Matcher
from hamsift_filters.message.markup.sheets import Block, Rule, file_blocks, find_sheets, read_rules

_CACHED_CHARS = 1000
# Mail repeats its styles, within a message and between messages.
_bearing = lru_cache(maxsize=4096)(bearing_declarations)
_restyle = lru_cache(maxsize=4096)(restyle)
# Only these can make a part of an invisible element visible, and an escape could spell any of them.
# Each begins with fixed letters, so four searches are far quicker than one for them all.
_REVEALERS = (
    re.compile(rb"""visibility(?!\s*:\s*(?:hidden|collapse)\s*(?:!\s*important\s*)?[;}"])"""),
    re.compile(b"animation"),
    re.compile(rb"all\s*[:/]"),
    re.compile(rb"\\\w"),
)

Candidates = str | list[Rule]
"""Candidates are the rules that may apply, or their declarations if they all surely do."""


class Cascade:
    def __init__(self, tree: LexborHTMLParser, quirks: bool, deadline: Deadline) -> None:
        self._quirks, self._deadline = quirks, deadline
        self._sheets = find_sheets(tree)
        self._unread = dict(file_blocks(self._sheets)) if self._sheets else {}
        self._read_positions: set[int] = set()
        self._rules: dict[str, list[Rule]] = {}
        self._matcher = Matcher(tree, deadline)
        # Spam gives each element a class of its own, so only the keys that a rule names count.
        self._named: set[str] = set()
        self._by_element: dict[tuple[str, str | None, str | None], Candidates] = {}
        self._by_keys: dict[tuple[str, ...], Candidates] = {}

    def style(self, node: LexborNode, name: str, parent: Look) -> tuple[Look, str]:
        """Give an element's look and separator. Its ancestors must have been styled before it."""
        attributes, css = node.attributes, ""
        if name in HAS_DEFAULTS or not STYLING_ATTRIBUTES.isdisjoint(attributes):
            css = default_style(name, attributes)
        if parent.hidden and name == "table" and self._quirks:
            css = "font-size:medium;color:?;" + css
        if self._sheets:
            key = (name, attributes.get("class"), attributes.get("id"))
            if (rules := self._by_element.get(key)) is None:
                rules = self._by_element[key] = self._look_up(*key)
            if rules:
                css += rules if isinstance(rules, str) else self._matching(rules, node)
        if inline := attributes.get("style"):
            css += inline
        if not css:
            return parent, SEPARATORS.get(name, "")
        self._deadline.check()
        is_short = len(name) + len(css) < _CACHED_CHARS
        declarations = (_bearing if is_short else bearing_declarations)(css, parent.hidden)
        if not declarations:
            return parent, SEPARATORS.get(name, "")
        look, separator = (_restyle if is_short else restyle)(parent, name, declarations)
        becomes_invisible = look.invisible and separator == LINE_BREAK and not parent.invisible
        return REMOVED if becomes_invisible and not self._may_reveal(node) else look, separator

    def _may_reveal(self, node: LexborNode) -> bool:
        """Say whether anything in an invisible block may show. If not, it needs no more styling.

        The block is searched as lexbor writes it out, so its entities have been decoded.
        """
        return self._sheets_reveal or _reveals(node.html or "")

    @cached_property
    def _sheets_reveal(self) -> bool:
        return any(_reveals(text) for text, _ in self._sheets)

    def _look_up(self, name: str, classes: str | None, identity: str | None) -> Candidates:
        keys = ["*", name]
        if identity:
            keys.append(f"#{identity}")
        if classes:
            keys += map(".".__add__, classes.split())
        for cue in map(str.lower, keys):
            if cue in self._unread:
                self._read(self._unread.pop(cue))
        named = tuple([key for key in keys if key.lower() in self._named])
        if named not in self._by_keys:
            self._by_keys[named] = self._candidates(named)
        return self._by_keys[named]

    def _candidates(self, keys: tuple[str, ...]) -> Candidates:
        self._deadline.check()
        lowered = set(map(str.lower, keys))
        has = lowered if self._quirks else set(keys)
        rules = sorted(
            rule
            for key in lowered
            for rule in self._rules.get(key, ())
            if has.issuperset(rule.selector.keys) and self._matcher.may_pick(rule.selector.steps)
        )
        if any(rule.selector.steps for rule in rules):
            return rules
        return "".join([rule.css for rule in rules])

    def _read(self, blocks: list[Block]) -> None:
        for block in blocks:
            if block.position not in self._read_positions:
                self._deadline.check()
                self._read_positions.add(block.position)
                for rule in read_rules(block, self._quirks):
                    key, keys = rule.selector.key, rule.selector.keys
                    self._rules.setdefault(key, []).append(rule)
                    self._named.update((key,), map(str.lower, keys))
                    if not keys:  # The rule may pick elements like those already looked up.
                        self._by_element.clear()
                        self._by_keys.clear()

    def _matching(self, rules: list[Rule], node: LexborNode) -> str:
        self._deadline.check()
        picks = self._matcher.picks
        return "".join(
            [r.css for r in rules if not r.selector.steps or picks(r.selector.steps, node)]
        )


def _reveals(source: str) -> bool:
    lowered = source.encode().lower()
    return any(revealer.search(lowered) for revealer in _REVEALERS)
