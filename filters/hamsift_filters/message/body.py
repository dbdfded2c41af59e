"""Gather what a reader would see from the leaf parts of a message."""

import re
from collections.abc import Sequence

from hamsift_filters.message.bare_links import find_links
from hamsift_filters.message.charsets import decode_text, find_charset
from hamsift_filters.message.excerpt import Attachment
from hamsift_filters.message.headers import decode_value
from hamsift_filters.message.marks import (
    BASE64_TEXT,
    EMPTY_HTML,
    HTML_ONLY,
    PGP_BLOCKS,
    QUOTED_TEXT,
    TOO_TANGLED,
    UNKNOWN_CHARSET,
    UNLABELLED_TEXT,
)
from hamsift_filters.message.markup import Deadline, read_html
from hamsift_filters.message.markup.limits import HTML_SECONDS
from hamsift_filters.message.mime import Kind, Part
from hamsift_filters.message.pdf import read_pdf

# All text parts share this limit, before decoding. Mail services clip HTML at about 100 KB.
MAX_SOURCE_BYTES = 512 * 1024
MAX_ATTACHMENTS = 20
# A mail with no more letters than a cover note has its message in its PDFs.
COVER_NOTE_LETTERS = 500
MAX_PDFS = 3
MAX_PDF_BYTES = 10 * 2**20

_ENCODING_MARKS = {"base64": BASE64_TEXT, "quoted-printable": QUOTED_TEXT}
_META_CHARSET = re.compile(rb"""(?:charset|encoding)=["']?([\w-]{1,40})""", re.IGNORECASE)
# Only what is shaped like ciphertext goes, so that the armour cannot hide words.
_PGP_BLOCK = re.compile(
    r"-----BEGIN PGP (MESSAGE|SIGNATURE|PUBLIC KEY BLOCK)-----"
    r"((?:\n[> ]*+(?:Version|Comment|Charset): .*+){0,5}+)"
    r"(?:[\s>]*+[A-Za-z0-9+/]{40,}+=*+)++"
    r"(?:(?:[\s>]++[A-Za-z0-9+/=]++){0,2}+[\s>]*+-----END PGP \1-----)?"
)

_CALENDAR_FOLD = re.compile(r"\n[ \t]")
_CALENDAR_SHOWN = re.compile(
    r'^(?:SUMMARY|DESCRIPTION|LOCATION|URL|COMMENT)(?:;(?:[^:"\n]++|"[^"\n]*+")*+)?:(.*)',
    re.IGNORECASE | re.MULTILINE,
)
_CALENDAR_ESCAPE = re.compile(r"\\([\\,;nN])")


class Body:
    """A body decodes its parts when it is made, and `read` then gathers what they show."""

    def __init__(self, parts: list[Part], marks: set[str], charset: str = "") -> None:
        """`charset` applies to the raw text in headers, such as an attachment's name."""
        self.texts: list[str] = []
        self.hidden_texts: list[str] = []
        self.attachments: list[Attachment] = []
        self._marks = marks
        self._charset = charset
        self._bytes_left = MAX_SOURCE_BYTES
        self._decoded: list[tuple[Part, str]] = []
        self._alternatives: list[Part] = []
        """These plain parts are read only if the HTML beside them shows nothing."""
        self._pdfs: list[Part] = []
        self._linking: list[tuple[Sequence[tuple[str, str]], str]] = []
        """Each part has its marked links here, and the text in which others may be written."""
        self._open(parts)

    def read(self, html_seconds: float = HTML_SECONDS) -> None:
        deadline, shown = None, set()
        for part, source in self._decoded:
            if part.kind is not Kind.MARKUP:
                self._add_text(source)
            elif self._add_markup(source, deadline := deadline or Deadline(html_seconds)):
                shown.add(part.alternative)
        for part in self._alternatives:
            if part.alternative not in shown:
                self._marks.add(EMPTY_HTML)
                self._add_text(self._decode(part))
        if self._pdfs and sum(map(str.isalnum, "".join(self.texts))) <= COVER_NOTE_LETTERS:
            deadline = deadline or Deadline(html_seconds)
            for part in self._pdfs[:MAX_PDFS]:
                self._add_pdf(part, deadline)

    def links(self) -> list[tuple[str, str]]:
        """List the targets with their labels. A URL in a label leads where the label does."""
        links: list[tuple[str, str]] = []
        for marked, text in self._linking:
            links += marked
            if written := find_links(text):
                labels = " ".join([label for _, label in marked if "." in label])
                links += [
                    each for each in written if each[0].removeprefix("https://") not in labels
                ]
        return links

    def _open(self, parts: list[Part]) -> None:
        with_html = {part.alternative for part in parts if part.content_type == "text/html"}
        if with_html and "text/plain" not in [part.content_type for part in parts]:
            self._marks.add(HTML_ONLY)
        for part in parts:
            kind = part.kind
            if part.filename or not (kind is Kind.TEXT or part.content_type.startswith("text/")):
                self._note_attachment(part)
            if kind is Kind.TEXT and part.alternative and part.alternative in with_html:
                self._alternatives.append(part)
            elif kind in (Kind.TEXT, Kind.MARKUP):
                self._decoded.append((part, self._decode(part)))
            elif kind is Kind.CALENDAR:
                self._decoded.append((part, _invitation_text(self._decode(part))))
            elif kind is Kind.PDF:
                self._pdfs.append(part)

    def _add_pdf(self, part: Part, deadline: Deadline) -> None:
        if deadline.has_passed():
            self._marks.add(TOO_TANGLED)
        elif part.size() <= MAX_PDF_BYTES:
            for page in read_pdf(part.whole_content(), deadline):
                self._add_text(page.text, [(target, "") for target in page.targets])

    def _note_attachment(self, part: Part) -> None:
        if len(self.attachments) < MAX_ATTACHMENTS:
            name = part.filename and decode_value(part.filename, self._marks, self._charset)
            self.attachments.append(Attachment(name, part.content_type, part.size()))

    def _add_text(self, text: str, marked: Sequence[tuple[str, str]] = ()) -> None:
        if "-----BEGIN PGP " in text:
            text = _PGP_BLOCK.sub(self._without_ciphertext, text)
        # An invitation often comes twice, inline and as a file.
        if is_new := text not in self.texts:
            self.texts.append(text)
        self._linking.append((marked, text if is_new else ""))

    def _without_ciphertext(self, block: re.Match[str]) -> str:
        self._marks.add(PGP_BLOCKS[block[1]])
        return block[2]

    def _add_markup(self, source: str, deadline: Deadline) -> bool:
        """Add an HTML part's text and links, and say whether it shows any words."""
        page = read_html(source, self._marks, deadline)
        if page.hidden_text:
            self.hidden_texts.append(page.hidden_text)
        text = page.text()
        self._add_text(text, page.links)
        return any(map(str.isalnum, text))

    def _decode(self, part: Part) -> str:
        # No part gets all that is left, so one huge part cannot hide the next.
        content = part.content(self._bytes_left * 3 // 4, self._marks)
        self._bytes_left -= len(content)
        if part.encoding in _ENCODING_MARKS:
            self._marks.add(_ENCODING_MARKS[part.encoding])
        charset = part.parameters.get("charset")
        if charset and not find_charset(charset):
            self._marks.add(UNKNOWN_CHARSET)
        if not charset and part.kind is Kind.MARKUP and not content.isascii():
            meta = _META_CHARSET.search(content, 0, 1024)
            charset = meta[1].decode() if meta else None
        if not (content.isascii() or (charset and find_charset(charset))):
            self._marks.add(UNLABELLED_TEXT)
        return decode_text(content, charset).replace("\r", "")


def _invitation_text(calendar: str) -> str:
    """Give what a calendar program shows of an invitation (RFC 5545)."""
    values = dict.fromkeys(_CALENDAR_SHOWN.findall(_CALENDAR_FOLD.sub("", calendar)))
    return _CALENDAR_ESCAPE.sub(
        lambda found: "\n" if found[1] in "nN" else found[1], "\n".join(values)
    )
