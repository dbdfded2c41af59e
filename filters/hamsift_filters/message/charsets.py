"""Decodes bytes to text, by the charset labels that browsers accept and mail programs write."""

import codecs
import re
from encodings.aliases import aliases
from functools import lru_cache

import webencodings

# Mail labelled with the first often uses the rest of the second.
_SUPERSETS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
_NOT_CHARSETS = re.compile(r".*_codec|rot_13|mbcs")
_MORE_ALIASES = {
    "ms950": "cp950",
    "windows932": "cp932",
    "windows936": "gbk",
    "cp874": "cp874",
    **{f"win{page}": f"cp{page}" for page in range(1250, 1259)},
    **dict.fromkeys(("cp50220", "cp50221"), "iso2022_jp"),
}
_NOT_PLAIN = re.compile("[^a-z0-9]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def _key(label: str) -> str:
    return _NOT_PLAIN.sub("", label.lower())


def _names_by_label() -> dict[str, str]:
    """Python's labels fill in for those that browsers refuse or lack, and never outrank them."""
    browsers = {
        _key(label): name for label, name in webencodings.LABELS.items() if name != "replacement"
    }
    pythons = {
        _key(label): browsers.get(_key(codec), codec)
        for alias, codec in (aliases | _MORE_ALIASES).items()
        for label in (alias, codec)
        if not _NOT_CHARSETS.fullmatch(codec)
    }
    return pythons | browsers


_NAMES = _names_by_label()


@lru_cache(maxsize=256)
def find_charset(label: str) -> webencodings.Encoding | None:
    if not (name := _NAMES.get(_key(label))):
        return None
    if name in webencodings.LABELS.values() and name not in _SUPERSETS:
        return webencodings.lookup(name)
    return webencodings.Encoding(name, codecs.lookup(_SUPERSETS.get(name, name)))


def decode_text(data: bytes, charset: str | None = None) -> str:
    """Decode by the byte order mark, else `charset`, else UTF-8. Bad bytes become U+FFFD."""
    encoding = (charset and find_charset(charset)) or webencodings.UTF8
    text: str = webencodings.decode(data, encoding)[0]
    # Only UTF-7 can spell half of a character.
    return _SURROGATE.sub("\ufffd", text) if encoding.name == "utf_7" else text


@lru_cache(maxsize=256)
def header_charset(of_text: str) -> str:
    """A raw header is in the charset of the message's text, if a header can be in that."""
    says_nothing = _key(of_text) in ("usascii", "ascii") or "utf" in of_text.lower()
    return "" if says_nothing else of_text
