"""Bytes to text, by the charset labels that browsers accept."""

import re
from functools import lru_cache

import webencodings

_GB18030 = webencodings.lookup("gb18030")
# In these, bytes below 128 do not always stand for themselves.
_NOT_ASCII = frozenset(
    {"utf-16le", "utf-16be", "iso-2022-jp", "iso-2022-kr", "hz-gb-2312", "replacement"}
)
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")
# With entries for ASCII, since a character missing from the table is slow to translate.
_STRAY_AS_LATIN = {byte: chr(byte) for byte in range(128)} | {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)
}


@lru_cache(maxsize=256)
def find_charset(label: str) -> webencodings.Encoding | None:
    encoding = webencodings.lookup(label) if label.isascii() else None
    # Mail labelled gb2312 or gbk often uses the rest of their superset.
    return _GB18030 if encoding and encoding.name == "gbk" else encoding


def decode_text(data: bytes, charset: str | None = None) -> str:
    """Decode by the byte order mark, else `charset`, else UTF-8. Bad bytes become U+FFFD."""
    encoding = (charset and find_charset(charset)) or webencodings.UTF8
    if data.isascii() and encoding.name not in _NOT_ASCII:
        return data.decode()
    text: str = webencodings.decode(data, encoding)[0]
    return text


def decode_unlabelled(data: bytes) -> str:
    """UTF-8, with each stray byte read as Windows-1252.

    That may be the wrong alphabet, but equal words stay equal and different ones different.
    """
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return decode_text(data)
    text = data.decode("utf-8-sig", "surrogateescape")
    return text.translate(_STRAY_AS_LATIN) if _STRAY_BYTE.search(text) else text
