"""HTML and SVG as a reader sees them. docs/internals/reading.md says what counts as visible.

lexbor builds the tree, and `page` walks it once. For each element that holds a word, `cascade`
gathers the declarations from `sheets` and its attributes, and `looks` works out from them and the
parent's look whether its text can be seen. A source that takes too much work is stripped of its
structure and styles by `source`, and all its text is read.
"""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, SelectolaxError

from hamsift_filters.message.marks import TAGS, TOO_TANGLED
from hamsift_filters.message.markup.cascade import Cascade
from hamsift_filters.message.markup.limits import Deadline, TooTangledError, check_safe_to_parse
from hamsift_filters.message.markup.page import HtmlPage, walk
from hamsift_filters.message.markup.source import flatten, has_quirks

__all__ = ["Deadline", "HtmlPage", "read_html"]

# The parser supplies these elements where the sender wrote none.
_IMPLIED = {name: re.compile(rf"<(?i:{name})[\s/>]") for name in ("head", "body")}
# With events, each <option> searches its whole <select>.
_NO_EVENTS = LexborDocumentOptions.WO_EVENTS.value


def read_html(html: str, marks: set[str], deadline: Deadline | None = None) -> HtmlPage:
    """Read a page without ever raising. The parts of one message share a deadline."""
    deadline = deadline or Deadline()
    source = html.encode(errors="replace")
    try:
        deadline.check()
        check_safe_to_parse(source)
        tree = LexborHTMLParser(source, options=_NO_EVENTS)
        page = walk(tree, Cascade(tree, has_quirks(html), deadline))
    except (TooTangledError, SelectolaxError):  # lexbor fails only for want of memory.
        marks.add(TOO_TANGLED)
        page = walk(LexborHTMLParser(flatten(html), options=_NO_EVENTS), None)
    for name, written in _IMPLIED.items():
        if not written.search(html):
            page.tags.discard(name)
    marks.update(filter(None, map(TAGS.get, page.tags)))
    return page
