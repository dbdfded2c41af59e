"""Split a message into its leaf parts: by offsets, without recursion, within limits."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache

import msgspec

from hamsift_filters.message.fields import Buffer, envelope_span, split_header, top_header
from hamsift_filters.message.header_text import MAX_VALUE_BYTES, decode_words, parameters
from hamsift_filters.message.marks import (
    NO_BOUNDARY,
    OTHER_PART,
    PARTS,
    TOO_TANGLED,
    UNCLOSED_MULTIPART,
)
from hamsift_filters.message.saved import open_saved
from hamsift_filters.message.transfer import decode_transfer

MAX_DEPTH = 20
MAX_PARTS = 200
# Each level searches its own content, so depth multiplies size.
_MAX_SEARCHED_BYTES = 112 * 1024 * 1024
# Part headers, encoded messages and false boundaries cost far more a byte than searching does.
_MAX_PARSED_BYTES = 2 * 1024 * 1024
_FALSE_BOUNDARY_COST = 100

_MEDIA_TYPE = re.compile(r'(?i) *"?([\w.+-]{1,40}/[\w.+*-]{1,80}|multipart)', re.ASCII)
_DELIMITER_END = re.compile(rb"(--)?[ \t\r]{0,1000}+(?:\n|\Z)")


class Kind(Enum):
    """A part's kind says how a reader's program would open it."""

    TEXT = auto()
    MARKUP = auto()
    CALENDAR = auto()
    MESSAGE = auto()
    PDF = auto()
    OTHER = auto()


_KINDS_BY_TYPE = {
    **dict.fromkeys(("text/html", "application/xhtml+xml", "image/svg+xml"), Kind.MARKUP),
    **dict.fromkeys(("text/calendar", "text/x-vcalendar", "application/ics"), Kind.CALENDAR),
    **dict.fromkeys(("message/rfc822", "message/global"), Kind.MESSAGE),
    **dict.fromkeys(("message/delivery-status", "message/disposition-notification"), Kind.TEXT),
    **dict.fromkeys(("application/pdf", "application/x-pdf"), Kind.PDF),
}
_KINDS_BY_EXTENSION = {
    **dict.fromkeys(("html", "htm", "shtml", "shtm", "xhtml", "xht", "svg"), Kind.MARKUP),
    **dict.fromkeys(("ics", "vcs"), Kind.CALENDAR),
    **dict.fromkeys(("eml", "mht", "mhtml"), Kind.MESSAGE),
    "pdf": Kind.PDF,
}


class Part(msgspec.Struct, gc=False):
    source: Buffer
    start: int
    end: int
    content_type: str
    parameters: Mapping[str, str]
    encoding: str
    filename: str
    """The file name is still undecoded, and is empty if the part has none."""
    kind: Kind
    depth: int = 0
    alternative: int = 0
    """The parts of one multipart/alternative share this number. It is 0 outside any."""

    def extension(self) -> str:
        return _extension(self.filename)

    def content(self, limit: int, marks: set[str]) -> bytes:
        """Decode the first `limit` bytes of the body, not counting CRs."""
        body = self.source[self.start : min(self.end, self.start + 2 * limit)].replace(b"\r", b"")
        if len(body) > limit or self.end - self.start > 2 * limit:
            marks.add(TOO_TANGLED)
        return decode_transfer(bytes(body[:limit]), self.encoding, marks)

    def whole_content(self) -> bytes:
        """Decode the whole body, however large it is."""
        content = bytes(memoryview(self.source)[self.start : self.end])
        if self.encoding in ("base64", "quoted-printable"):
            # It may be 50 MB, so each copy takes the place of the last.
            content = content.translate(None, b"\r\n" if self.encoding == "base64" else b"\r")
        return decode_transfer(content, self.encoding, set())

    def size(self) -> int:
        """Estimate the decoded size, in a way that gives the same for either kind of line end."""
        source, start, end = self.source, self.start, self.end
        tail = source[max(start, end - 64) : end]
        end -= len(tail) - len(tail.rstrip(b"\r\n="))
        size = end - start
        if source.find(b"\r", start, end) >= 0:
            size -= source.count(b"\r", start, end)
        if self.encoding == "base64":
            return (size - source.count(b"\n", start, end)) * 3 // 4
        return size


def describe(
    source: Buffer, start: int, end: int, fields: dict[str, str], default_type: str = "text/plain"
) -> Part:
    """Make the part whose body is source[start:end]."""
    content_type, named, filename, kind = _form(
        fields.get("content-type", "")[:MAX_VALUE_BYTES],
        fields.get("content-disposition", "")[:MAX_VALUE_BYTES],
        default_type,
    )
    encoding = fields.get("content-transfer-encoding", "").strip(' ";').lower()
    return Part(source, start, end, content_type, named, encoding, filename, kind)


def root_part(raw: Buffer, marks: set[str]) -> Part:
    header, body_start = top_header(raw, marks)
    return describe(raw, body_start, len(raw), content_fields(header))


@lru_cache(maxsize=256)
def _form(
    declared: str, disposition: str, default_type: str
) -> tuple[str, Mapping[str, str], str, Kind]:
    """Give a part's type, parameters, file name and kind. Most parts are declared alike."""
    media_type, named = _MEDIA_TYPE.match(declared), parameters(declared)
    content_type = media_type[1].lower() if media_type else default_type
    filename = (disposition and parameters(disposition).get("filename")) or named.get("name", "")
    # A file is opened by its name, whatever type its sender declared.
    kind = _KINDS_BY_TYPE.get(content_type)
    if filename and kind in (None, Kind.PDF):
        kind = _KINDS_BY_EXTENSION.get(_extension(filename), kind)
    # Text that is only named as a PDF is still shown as text.
    if content_type.startswith("text/") and kind in (None, Kind.PDF):
        kind = Kind.TEXT
    return content_type, named, filename, kind or Kind.OTHER


def _extension(filename: str) -> str:
    return decode_words(filename).rstrip(" .").rpartition(".")[2].lower()


def content_fields(header: str) -> dict[str, str]:
    fields: dict[str, str] = {}
    for line in header.split("\n"):
        name, _, value = line.partition(":")
        fields.setdefault(name.lower().rstrip(), value)
    return fields


class Splitter:
    """A splitter serves one message. On reaching a limit it keeps what it has and adds a mark."""

    def __init__(self, marks: set[str], max_parts: int = MAX_PARTS) -> None:
        self._marks = marks
        self._parts_left = max_parts
        self._search_left = _MAX_SEARCHED_BYTES
        self._parse_left = _MAX_PARSED_BYTES

    def leaves(self, root: Part, open_messages: bool = True) -> list[Part]:
        leaves: list[Part] = []
        pending = [root]
        alternatives = 0
        while pending:
            part = pending.pop()
            self._marks.add(PARTS.get(part.content_type, OTHER_PART))
            is_multipart = part.content_type.startswith("multipart")
            is_message = open_messages and not is_multipart and part.kind is Kind.MESSAGE
            if not (is_message or is_multipart):
                leaves.append(part)
                continue
            children: list[Part] = []
            if part.depth >= MAX_DEPTH or self._exhausted():
                self._marks.add(TOO_TANGLED)
            else:
                children = [self._enclosed(part)] if is_message else self.children(part)
            if not children:
                # What cannot be split is still read, as text.
                part.content_type, part.filename, part.kind = "text/plain", "", Kind.TEXT
                part.parameters = {"charset": part.parameters.get("charset", "")}
                leaves.append(part)
            elif part.content_type == "multipart/alternative" and not part.alternative:
                part.alternative = alternatives = alternatives + 1
            for child in reversed(children):
                child.depth, child.alternative = part.depth + 1, part.alternative
                pending.append(child)
        return leaves

    def _exhausted(self) -> bool:
        return self._parts_left <= 0 or self._search_left <= 0 or self._parse_left <= 0

    def _part(self, source: Buffer, start: int, end: int, default_type: str) -> Part:
        header, body = split_header(source, start, end, self._marks)
        self._parts_left -= 1
        self._parse_left -= body - start
        return describe(source, body, end, content_fields(header), default_type)

    def _enclosed(self, part: Part) -> Part:
        if part.encoding not in ("base64", "quoted-printable"):
            return self._part(part.source, part.start, part.end, "text/plain")
        message = open_saved(part.content(self._parse_left // 2, self._marks)).raw
        self._parse_left -= len(message)
        return self._part(message, envelope_span(message)[1], len(message), "text/plain")

    def children(self, part: Part) -> list[Part]:
        """List the parts directly inside a multipart."""
        default_type = "message/rfc822" if part.content_type == "multipart/digest" else "text/plain"
        self._search_left -= part.end - part.start
        children = [self._part(part.source, *span, default_type) for span in self._spans(part)]
        if not children:
            self._marks.add(NO_BOUNDARY)
        return children

    def _spans(self, part: Part) -> Iterator[tuple[int, int]]:
        boundary = part.parameters.get("boundary", "").rstrip(" ")
        if not boundary:
            return
        source, end = part.source, part.end
        delimiter = b"\n--" + boundary.encode("latin-1")
        # The line end before the body doubles as the start of the first delimiter.
        at, opened = max(part.start - 1, 0), -1
        while (found := source.find(delimiter, at, end)) >= 0:
            if self._parts_left <= 0 or self._parse_left <= 0:
                self._marks.add(TOO_TANGLED)
                return
            at = found + len(delimiter)
            line_end = _DELIMITER_END.match(source, at, end)
            if not line_end:
                self._parse_left -= _FALSE_BOUNDARY_COST
                continue
            if opened >= 0:
                yield opened, max(opened, found - (source[found - 1] == 13))
            if line_end[1]:
                return
            opened = line_end.end()
            at = opened - 1
        if opened >= 0:
            self._marks.add(UNCLOSED_MULTIPART)
            yield opened, end
