"""Gather what a reader would see from the leaf parts of a message."""

import re

from hamsift_filters.message.charsets import decode_text, find_charset
from hamsift_filters.message.excerpt import Attachment
from hamsift_filters.message.headers import decode_value
from hamsift_filters.message.links import find_links
from hamsift_filters.message.marks import (
    BASE64_TEXT,
    EMPTY_HTML,
    HTML_ONLY,
    QUOTED_TEXT,
    TOO_TANGLED,
    UNKNOWN_CHARSET,
    UNLABELLED_TEXT,
)
from hamsift_filters.message.markup import MAX_TAGS, read_html
from hamsift_filters.message.mime import Part

# Of all text parts together, before decoding. Mail services clip HTML at about 100 KB.
MAX_SOURCE_BYTES = 512 * 1024
MAX_ATTACHMENTS = 20

_ENCODING_MARKS = {"base64": BASE64_TEXT, "quoted-printable": QUOTED_TEXT}
_REPORT_TYPES = ("message/delivery-status", "message/disposition-notification")
_META_CHARSET = re.compile(rb"""charset=["']?([\w-]{1,40})""", re.IGNORECASE)


class Body:
    def __init__(self, marks: set[str], keep_lines: bool = False) -> None:
        self.texts: list[str] = []
        self.hidden_texts: list[str] = []
        self.links: list[tuple[str, str]] = []
        self.attachments: list[Attachment] = []
        self._marks = marks
        self._keep_lines = keep_lines
        self._bytes_left = MAX_SOURCE_BYTES
        self._tags_left = MAX_TAGS

    def read(self, parts: list[Part]) -> None:
        if len(parts) == 1 and parts[0].content_type == "text/plain" and not parts[0].filename():
            self._add_plain(parts[0])
        else:
            self._read_mixed(parts)

    def _read_mixed(self, parts: list[Part]) -> None:
        with_html = {part.alternative for part in parts if part.content_type == "text/html"}
        if with_html and all(part.content_type != "text/plain" for part in parts):
            self._marks.add(HTML_ONLY)
        shown: set[int] = set()
        unseen = []
        for part in parts:
            is_text = part.content_type.startswith("text/") or part.content_type in _REPORT_TYPES
            name = part.filename()
            if (name or not is_text) and len(self.attachments) < MAX_ATTACHMENTS:
                name = name and decode_value(name, self._marks)
                self.attachments.append(Attachment(name, part.content_type, part.size()))
            if part.content_type == "text/html":
                if self._add_html(part):
                    shown.add(part.alternative)
            elif is_text and part.alternative and part.alternative in with_html:
                unseen.append(part)
            elif is_text:
                self._add_plain(part)
        for part in unseen:
            if part.alternative not in shown:
                self._marks.add(EMPTY_HTML)
                self._add_plain(part)

    def _add_plain(self, part: Part) -> None:
        text = self._decode(part)
        self.texts.append(text)
        self.links += find_links(text)

    def _add_html(self, part: Part) -> bool:
        """Whether the part shows anything."""
        if self._tags_left <= 0:
            self._marks.add(TOO_TANGLED)
            return False
        page = read_html(self._decode(part), self._marks, self._tags_left)
        self._tags_left -= page.tags
        text = page.lines() if self._keep_lines else page.text()
        self.texts.append(text)
        if page.hidden_text:
            self.hidden_texts.append(page.hidden_text)
        self.links += page.links or find_links(text)
        return bool(text or page.links)

    def _decode(self, part: Part) -> str:
        # No part gets all that is left, so one huge part cannot hide the next.
        content = part.content(self._bytes_left * 3 // 4, self._marks)
        self._bytes_left -= len(content)
        if part.encoding in _ENCODING_MARKS:
            self._marks.add(_ENCODING_MARKS[part.encoding])
        charset = part.parameters.get("charset")
        if charset and not find_charset(charset):
            self._marks.add(UNKNOWN_CHARSET)
        if not charset and part.content_type == "text/html" and not content.isascii():
            meta = _META_CHARSET.search(content, 0, 1024)
            charset = meta[1].decode() if meta else None
        if not (content.isascii() or (charset and find_charset(charset))):
            self._marks.add(UNLABELLED_TEXT)
        return decode_text(content, charset).replace("\r", "")
