"""Takes a message out of the form that a program saved it in.

This is for files only: imports, uploads and attachments. Mail in transit never has these forms.
"""

import codecs
import re
from dataclasses import dataclass
from typing import Generic, TypeVar

from hamsift_filters.message.charsets import decode_text

# Fingerprints cover only this much of a converted file, so the limit must not change.
_MAX_CONVERTED_BYTES = 4 * 1024 * 1024

# Apple Mail's .emlx has a line with the message's length, the message, and a property list.
_EMLX_LENGTH = re.compile(rb"(?:\xef\xbb\xbf)?(\d{1,12})[ \t]*\r?\n(?=[!-9;-~]+:|From )")
_EMLX_PROPERTIES = re.compile(rb"<\?xml[^>]*>\s*(?:<!DOCTYPE[^>]*>\s*)?<plist")

File = TypeVar("File", bound=bytes | bytearray)


@dataclass(frozen=True, slots=True)
class Saved(Generic[File]):
    raw: File | bytes
    properties: bytes | None = None
    """An .emlx file has a property list. It is None for a file in any other form."""
    is_cut_short: bool = False


def open_saved(file: File) -> Saved[File]:
    """Undo UTF-16, bare CR line ends and the .emlx frame. Any other content stays as it is."""
    raw: File | bytes = file
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = decode_text(bytes(raw[:_MAX_CONVERTED_BYTES])).encode()
    if raw.find(b"\n", 0, _MAX_CONVERTED_BYTES) < 0 <= raw.find(b"\r", 0, 1000):
        raw = bytes(raw[:_MAX_CONVERTED_BYTES]).replace(b"\r", b"\n")
    if not (length := _EMLX_LENGTH.match(raw)):
        return Saved(raw)
    # The length no longer holds once a copy has changed the line ends.
    end = raw.rfind(b"<?xml")
    if end < 0 or not _EMLX_PROPERTIES.match(raw, end):
        end = length.end() + int(length[1])
    return Saved(bytes(raw[length.end() : end]), bytes(raw[end:]), end > len(raw))
