"""The mbox format: messages one after another, each under a `From ` line."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

# A line starts a message only if it has the envelope's time of day and a header follows it.
# Prose that begins with "From " has neither.
_SEPARATOR = re.compile(
    rb"\nFrom (?=[^\n]{0,400}?\d:\d\d)[^\n]{0,500}+\n(?=>?From |[!-9;-~]{1,100}+[ \t]?:)"
)
_SEPARATOR_REACH = 1024
_QUOTED_FROM = re.compile(rb"\n>(>*+From )")
STARTS = (b"From ", codecs.BOM_UTF8 + b"From ")


def split(head: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
    """Each message with its `From ` line. Holds one message at a time."""
    pending, ends_lines_with_cr = bytearray(), b"\n" not in head
    for chunk in chain([head], rest):
        searched = max(len(pending) - _SEPARATOR_REACH, 0)
        pending += chunk.replace(b"\r", b"\n") if ends_lines_with_cr else chunk
        while separator := _SEPARATOR.search(pending, searched):
            yield bytes(pending[: separator.start() + 1])
            del pending[: separator.start() + 1]
            searched = 0
    yield bytes(pending)


def is_one_entry(content: bytes) -> bool:
    """Then it needs no splitting, as with most files of a corpus."""
    return b"\n" in content and not _SEPARATOR.search(content)


def open_entry(entry: bytes) -> tuple[bytes, bytes]:
    """The `From ` line, and the message as it was before it was stored."""
    envelope, _, raw = entry.partition(b"\n")
    if envelope.startswith(b"From :"):  # The obsolete spelling of the From header.
        return b"", entry
    # The blank line that ends an entry belongs to the mbox.
    if raw.endswith(b"\n\n"):
        raw = raw[:-1]
    elif raw.endswith(b"\r\n\r\n"):
        raw = raw[:-2]
    return envelope, _QUOTED_FROM.sub(rb"\n\1", raw)
