"""HTML to text and links in linear time. No tree is built."""

import re

import msgspec

from hamsift_filters.message.entities import unescape_text
from hamsift_filters.message.hiding import apply_style_sheets, hidden_runs
from hamsift_filters.message.links import MAX_CANDIDATES
from hamsift_filters.message.marks import TOO_TANGLED
from hamsift_filters.message.tags import CUT_SHORT, LINE_BREAK, MAY_HIDE, STYLE_SHEET, Tag, read_tag

# Large newsletters have a few thousand.
MAX_TAGS = 20_000
_MAX_LABEL_TAGS = 30

# Every branch consumes what it scans, even if its end is missing, so nothing is scanned twice.
# Comments and unshown elements are swallowed whole, as if they were a long tag name.
_START = r"""(?:
    [a-rA-Ru-zU-Z/?]
  | !--(?!-?>)[^-]*+(?:-(?!-!?>)[^-]*+)*+
  | [sS](?i:tyle)(?![^\s/>])[^<]*+(?:<(?!/(?i:style))[^<]*+)*+
  | [sS](?i:cript)(?![^\s/>])[^<]*+(?:<(?!/(?i:script))[^<]*+)*+
  | [tT](?i:itle)>[^<]*+(?=</(?i:title))
  | [sStT!]
)"""
# The first is much faster, and right unless a quoted value holds a ">".
_PLAIN_TAG = re.compile(rf"<({_START}[^>]*+)>?", re.VERBOSE | re.ASCII)
_QUOTING_TAG = re.compile(
    rf"""<({_START}[^\s/>]*+[^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+'|)[^>=]*+)*+)>?""",
    re.VERBOSE | re.ASCII,
)


class Page(msgspec.Struct, gc=False):
    flow: str
    """Visible text, with the white space of the source."""
    hidden_text: str
    links: list[tuple[str, str]]
    tags: int

    def text(self) -> str:
        return " ".join(self.flow.split())

    def lines(self) -> str:
        lines = (" ".join(line.split()) for line in self.flow.split(LINE_BREAK))
        return "\n".join(filter(None, lines))


def read_html(html: str, marks: set[str], max_tags: int = MAX_TAGS) -> Page:
    for pattern in (_PLAIN_TAG, _QUOTING_TAG):
        # Text, then each tag and the text that follows it.
        pieces = pattern.split(html, max_tags)
        sources = pieces[1::2]
        tags = list(map(read_tag, sources))
        notes = {note for tag in tags for note in tag.notes}
        if CUT_SHORT not in notes:
            break
    if len(tags) == max_tags:
        marks.add(TOO_TANGLED)
        pieces[-1] = pieces[-1].partition("<")[0]
    pieces[1::2] = [tag.separator for tag in tags]
    marks |= notes - {CUT_SHORT, MAY_HIDE, STYLE_SHEET}
    hidden = ""
    if (STYLE_SHEET in notes and apply_style_sheets(tags, sources)) or MAY_HIDE in notes:
        hidden = _take_hidden(tags, pieces)
    return Page(unescape_text("".join(pieces)), hidden, _links(tags, pieces), len(tags))


def _take_hidden(tags: list[Tag], pieces: list[str]) -> str:
    hidden = []
    previous = -2
    for at in hidden_runs(tags):
        hidden += [pieces[2 * at + 1] if at == previous + 1 else " ", pieces[2 * at + 2]]
        pieces[2 * at + 2] = ""
        previous = at
    return " ".join(unescape_text("".join(hidden)).split())


def _links(tags: list[Tag], pieces: list[str]) -> list[tuple[str, str]]:
    links = []
    for at in [at for at, tag in enumerate(tags) if tag.target][:MAX_CANDIDATES]:
        label = ""
        if tags[at].name == "a":
            end = at + 1
            for inner in tags[end : at + _MAX_LABEL_TAGS]:
                if inner.name in ("/a", "a"):
                    break
                end += 1
            if label := "".join(pieces[2 * at + 2 : 2 * end + 1]):
                label = " ".join(unescape_text(label).split())
        links.append((tags[at].target, label))
    return links
