"""Apple Mail's .emlx: a line with the message's length, the message, then a property list."""

import re

from hamsift.sources.skipped import CUT_SHORT, DELETED

_LENGTH = re.compile(rb"(?:\xef\xbb\xbf)?(\d{1,12})[ \t]*\r?\n(?=[!-9;-~]+:|From )")
_PROPERTIES = re.compile(rb"<\?xml[^>]*>\s*(?:<!DOCTYPE[^>]*>\s*)?<plist")
_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_DELETED_BIT = 2


def unframe(content: bytes) -> tuple[bytes, str]:
    """The message, and any cause to skip it. Other content is given back as it is."""
    if not (length := _LENGTH.match(content)):
        return content, ""
    # The length no longer holds once a copy has changed the line ends.
    end = content.rfind(b"<?xml")
    if end < 0 or not _PROPERTIES.match(content, end):
        end = length.end() + int(length[1])
    raw = content[length.end() : end]
    if end > len(content):
        return raw, CUT_SHORT
    flags = _FLAGS.search(content, end)
    return raw, DELETED if flags and int(flags[1]) & _DELETED_BIT else ""
