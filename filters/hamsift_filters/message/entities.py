"""HTML character references."""

import re
from functools import lru_cache
from html import unescape

_ENTITY = re.compile(r"(&(?:#[0-9]{1,32}|#[xX][0-9a-fA-F]{1,32}|[a-zA-Z][a-zA-Z0-9]{1,31});?)")
# In a URL, "&copy=1" is a parameter.
_URL_ENTITY = re.compile(r"(&(?:#[0-9]{1,32};?|#[xX][0-9a-fA-F]{1,32};?|[a-zA-Z]{2,31};))")


def unescape_text(text: str) -> str:
    return _replace(_ENTITY, text.replace("&nbsp;", " ")) if "&" in text else text


def unescape_url(url: str) -> str:
    return _replace(_URL_ENTITY, url) if "&" in url else url


def _replace(pattern: re.Pattern[str], text: str) -> str:
    pieces = pattern.split(text)
    pieces[1::2] = map(_character, pieces[1::2])
    return "".join(pieces)


_character = lru_cache(maxsize=1024)(unescape)
