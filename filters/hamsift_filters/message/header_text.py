"""Decode header values: raw 8-bit text, encoded words (RFC 2047) and parameters (RFC 2231)."""

import binascii
import re
from itertools import groupby

from hamsift_filters.message.charsets import decode_text
from hamsift_filters.message.transfer import decode_base64

# A value has room for a 255-character file name, percent-encoded and continued.
MAX_VALUE_BYTES = 4096

_ENCODED_WORD = re.compile(r"=\?([^?\s*]{1,40})(?:\*[\w-]*)?\?([bBqQ])\?([^?]*+)\?=")
_PARAMETER = re.compile(
    r"""[; ]([\w.-]++)(?:\*([0-9]{1,3}))?(\*)? *+= *+(?:"([^"\\]*+(?:\\.[^"\\]*+)*+)|([^;]*+))"""
)
_ESCAPE = re.compile(r"\\(.)")


def decode_raw(value: str, charset: str = "") -> str:
    """With no charset, 8-bit headers are UTF-8 (RFC 6532)."""
    if not charset and value.isascii():
        return value
    return decode_text(value.encode("latin-1"), charset)


def decode_words(value: str, raw_charset: str = "") -> str:
    """Decode encoded words, and the raw text between them.

    Neighbours are joined as bytes, since senders split characters over them.
    """
    if "=?" not in value:
        return decode_raw(value, raw_charset)
    pieces = _ENCODED_WORD.split(value)
    chunks = [(raw_charset, pieces[0].encode("latin-1"))]
    for at in range(1, len(pieces), 4):
        charset, encoding, word, after = pieces[at : at + 4]
        if encoding in "bB":
            chunks.append((charset.lower(), decode_base64(word.encode("latin-1"), set())))
        else:
            chunks.append((charset.lower(), binascii.a2b_qp(word.encode("latin-1"), header=True)))
        if after.strip(" "):
            chunks.append((raw_charset, after.encode("latin-1")))
    return "".join(
        decode_text(b"".join(data for _, data in run), charset)
        for charset, run in groupby(chunks, key=lambda chunk: chunk[0])
    )


def parameters(value: str) -> dict[str, str]:
    """Read the parameters of a Content-Type or Content-Disposition, still a character a byte."""
    plain: dict[str, str] = {}
    extended: dict[str, list[tuple[int, bool, str]]] = {}
    for name, number, star, quoted, bare in _PARAMETER.findall(value, 0, MAX_VALUE_BYTES):
        text = _ESCAPE.sub(r"\1", quoted) if "\\" in quoted else quoted or bare.strip(" ")
        if number or star:
            extended.setdefault(name.lower(), []).append((int(number or 0), bool(star), text))
        else:
            plain.setdefault(name.lower(), text)
    for name, sections in extended.items():
        plain[name] = _join_sections(sorted(sections))
    return plain


def _join_sections(sections: list[tuple[int, bool, str]]) -> str:
    charset, data = "", b""
    for number, escaped, text in sections:
        if escaped and number == 0 and text.count("'") >= 2:
            charset, _, text = text.split("'", 2)
        section = text.encode("latin-1")
        if escaped:
            section = binascii.a2b_qp(section.replace(b"=", b"=3D").replace(b"%", b"="))
        data += section
    text = data.decode("latin-1")
    if not charset or (text.isascii() and text.isprintable()):
        return text
    # As an encoded word, it keeps its own charset.
    return f"=?{charset}?B?{binascii.b2a_base64(data, newline=False).decode()}?="
