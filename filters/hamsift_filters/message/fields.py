"""Where a header ends, and the undecoded fields in it.

Header text is Latin-1 here, one character a byte, until `header_text` decodes it.
"""

import re

from hamsift_filters.message.header_text import decode_raw
from hamsift_filters.message.marks import BROKEN_HEADER, TOO_TANGLED

Buffer = bytes | bytearray

# Postfix cuts one field at 100 KB; whole real headers stay under 50 KB.
MAX_HEADER_BYTES = 256 * 1024

# The obsolete spelling `From :` is a header field, and no envelope.
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]{0,64}((?:>?From (?![ \t]*:).{0,1000}\n)?)")
_FIELD_LINES = re.compile(rb"(?:[!-9;-~]++[ \t]*+:.*+\n?(?:[ \t].*+\n?)*+)*+")
_BLANK_LINE = re.compile(rb"\n\r*+\n")
_LINE_END = re.compile(rb"\r{0,8}\n")
_FOLD = re.compile(rb"\n ")
_TELLTALE_FIELD = re.compile(rb"\n(?:from|subject|message-id|content-type):", re.IGNORECASE)


def envelope_span(raw: Buffer) -> tuple[int, int]:
    """Find the mbox `From ` line, past any byte order mark and blank lines.

    Delivery agents such as procmail pass that line on with live mail. Without one the span is
    empty. Either way, the header starts where the span ends.
    """
    preamble = _PREAMBLE.match(raw)
    return preamble.span(1) if preamble else (0, 0)


def top_header(raw: Buffer, marks: set[str]) -> tuple[str, int]:
    """Give the unfolded header of a whole message, and the offset of its body."""
    return split_header(raw, envelope_span(raw)[1], len(raw), marks)


def split_header(raw: Buffer, start: int, end: int, marks: set[str]) -> tuple[str, int]:
    """Give the unfolded header of raw[start:end], a field a line, and the offset of the body."""
    window = min(end, start + MAX_HEADER_BYTES)
    fields = _FIELD_LINES.match(raw, start, window)
    stop = body = fields.end() if fields else start
    if stop == window < end:
        marks.add(TOO_TANGLED)
        return _split_huge_header(raw, start, end)
    if blank := _LINE_END.match(raw, stop, end):
        body = blank.end()
    elif stop < end:
        # A stray line starts the body, unless the header plainly goes on after it.
        blank = _BLANK_LINE.search(raw, stop, window)
        if blank and _TELLTALE_FIELD.search(raw, stop, blank.start()):
            stop, body = blank.span()
        marks.add(BROKEN_HEADER)
    return _unfold(raw[start:stop]), body


def _split_huge_header(raw: Buffer, start: int, end: int) -> tuple[str, int]:
    """Keep both ends of the header, since padding may come before or after the real fields."""
    stop = body = end
    for blank in (b"\n\n", b"\n\r\n"):
        if (found := raw.find(blank, start, stop)) >= 0:
            stop, body = found, found + len(blank)
    middle = min(stop, start + MAX_HEADER_BYTES // 2)
    tail = raw[max(middle, stop - MAX_HEADER_BYTES // 2) : stop]
    return _unfold(raw[start:middle] + b"\n" + tail.partition(b"\n")[2]), body


def _unfold(header: Buffer) -> str:
    return _FOLD.sub(b" ", header.replace(b"\r", b"").replace(b"\t", b" ")).decode("latin-1")


def header_values(raw: Buffer, *names: str) -> list[str]:
    """List the unfolded values of top-level headers: by name, and then topmost first.

    Encoded words stay encoded.
    """
    header = "\n" + top_header(raw, set())[0]
    return [
        decode_raw(value).replace("\0", "").strip()
        for name in names
        for value in re.findall(rf"\n(?i:{re.escape(name)}) *:(.*)", header)
    ]
