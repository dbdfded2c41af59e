"""Bytes to text, by the charset labels that browsers accept."""

from functools import lru_cache

import webencodings

_GB18030 = webencodings.lookup("gb18030")


@lru_cache(maxsize=256)
def find_charset(label: str) -> webencodings.Encoding | None:
    encoding = webencodings.lookup(label) if label.isascii() else None
    # Mail labelled gb2312 or gbk often uses the rest of their superset.
    return _GB18030 if encoding and encoding.name == "gbk" else encoding


def decode_text(data: bytes, charset: str | None = None) -> str:
    """Decode by the byte order mark, else `charset`, else UTF-8. Bad bytes become U+FFFD."""
    encoding = (charset and find_charset(charset)) or webencodings.UTF8
    text: str = webencodings.decode(data, encoding)[0]
    return text
