"""One walk over the tree, which sorts its text into visible and hidden and gathers its links."""

import msgspec
from selectolax.lexbor import LexborHTMLParser, LexborNode

from hamsift_filters.message.markup.cascade import Cascade
from hamsift_filters.message.markup.elements import (
    LINE_BREAK,
    LINKING,
    SEPARATORS,
    UNREAD,
    resolve,
    target_of,
)
from hamsift_filters.message.markup.looks import PLAIN, Look, restyle

MAX_LINKS = 1000
# Anchors can nest, so each takes only the beginning of what it holds.
_LABEL_PIECES, _LABEL_CHARS = 100, 2000
_HIDDEN_WORDS = 750


class HtmlPage(msgspec.Struct, gc=False):
    flow: str
    """The flow is the visible text, with the source's white space and LINE_BREAK around blocks."""
    hidden_text: str
    links: list[tuple[str, str]]
    """Each link is a target with its label, in the order of the document."""
    tags: set[str]
    """These are the names of the page's elements."""

    def text(self) -> str:
        """Give the visible text, with one line for each paragraph."""
        lines = " ".join(self.flow.split()).split(LINE_BREAK)
        return "\n".join(filter(None, map(str.strip, lines)))


def walk(tree: LexborHTMLParser, cascade: Cascade | None) -> HtmlPage:  # noqa: C901
    """Read a tree. With no cascade, all its text is visible.

    An element is styled only once it turns out to hold a word, or could part two words on a line.
    It is one loop without recursion, since trees can be deep and calls are costly.
    """
    shown: list[str] = []
    hidden: list[str] = []
    links: list[tuple[str, str]] = []
    base = ""
    # Asking lexbor for a name costs more than looking up its number.
    names: dict[int, str] = {}
    # The open elements are those in `styled` and then those in `waiting`. A waiting one has its
    # name and its number among the links. A styled one also has its parent's look, its separator
    # and the place where its text begins.
    styled: list[tuple[LexborNode, str, int | None, Look, str, int]] = []
    waiting: list[tuple[LexborNode, str, int | None]] = []
    node, look, in_line = tree.root, PLAIN, False
    while True:
        if node is None:
            if waiting:
                node, name, _ = waiting.pop()
                if look.removed and name in SEPARATORS:
                    hidden.append(" ")
                node = node.next
                continue
            if not styled:
                break
            inner = look
            node, name, link, look, separator, start = styled.pop()
            if link is not None:
                label = "".join(shown[start : start + _LABEL_PIECES])
                links[link] = links[link][0], _one_line(label[:_LABEL_CHARS])
            if separator and in_line:
                shown.append(separator)
                in_line = separator != LINE_BREAK
            if inner.hidden and (not look.hidden or name in SEPARATORS or separator == LINE_BREAK):
                hidden.append(" ")
            node = node.next
            continue
        if (text := node.text_content) is not None:
            node = node.next
            if look.removed:
                hidden.append(text)
                continue
            if not in_line and text.isspace():
                continue
        else:
            if (tag_id := node.tag_id) not in names:
                names[tag_id] = node.tag or ""
            name, link = names[tag_id], None
            if name in LINKING and (target := target_of(name, node.attributes)):
                if name == "base":
                    base = base or target
                elif len(links) < MAX_LINKS:
                    link = len(links) if name == "a" else None
                    links.append((target, ""))
            child = node.first_child
            if name in UNREAD or (child is None and name not in SEPARATORS):
                node = node.next
                continue
            waiting.append((node, name, link))
            node = child
            if look.removed:
                if name in SEPARATORS:
                    hidden.append(" ")
                continue
            # A break at the start of a line matters only if something around it is indented.
            if not in_line and (name != "br" or (len(waiting) == 1 and not look.indent)):
                continue
        for element, name, link in waiting:
            if look.removed:
                own, separator = look, ""
            elif cascade:
                if look.indent and name == "br":  # Only a first line is indented.
                    look, _ = restyle(look, "p", ("text-indent:0",))
                own, separator = cascade.style(element, name, look)
            else:
                own, separator = look, SEPARATORS.get(name, "")
            if look.hidden:
                separator = "" if look.cropped else separator
                if name in SEPARATORS or separator == LINE_BREAK:
                    hidden.append(" ")
            if in_line and separator:
                shown.append(separator)
                in_line = separator != LINE_BREAK
            styled.append((element, name, link, look, separator, len(shown)))
            look = own
        waiting.clear()
        if text is None:
            continue
        in_line = True
        if not look.hidden:
            shown.append(text.replace("\n", LINE_BREAK) if look.keeps_lines else text)
        else:
            hidden.append(text)
            if look.takes_room and text != text.strip():
                shown.append(" ")
    if base:
        resolve(links, base)
    return HtmlPage("".join(shown), _ends("".join(hidden)), links, {*names.values()})


def _ends(text: str) -> str:
    """Give the first and last words. Hidden padding can be huge, and only its ends are kept."""
    words = text.split(maxsplit=_HIDDEN_WORDS)
    if len(words) > _HIDDEN_WORDS:
        words += words.pop().rsplit(maxsplit=_HIDDEN_WORDS)[-_HIDDEN_WORDS:]
    return " ".join(words)


def _one_line(text: str) -> str:
    return " ".join(text.replace(LINE_BREAK, " ").split())
