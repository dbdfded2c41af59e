"""Reads a large text or JSON body in little memory.

As Python objects, JSON can take forty times its size, and a text with one emoji four times. So only
the wanted fields are built, and a long text keeps its two ends, which is all that the reader reads.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from typing import Any

import msgspec

END_BYTES = 2 * 2**20
MAX_NUMBER_BYTES = 100

# In a JSON string: the start of an escape, or a place that is too far from one to be inside it.
_BETWEEN_ESCAPES = re.compile(rb"(?<=[^\\])\\|(?<=[^\\]{6})")
# msgspec cannot look for a key that JSON would escape.
_PLAIN_KEY = re.compile(r'[^"\\\x00-\x1f]*')


def both_ends(text: bytes) -> bytes:
    if len(text) <= 2 * END_BYTES:
        return text
    # An even cut keeps UTF-16 in step.
    return text[:END_BYTES] + text[(len(text) - END_BYTES) & ~1 :]


def wanted_fields(body: memoryview, paths: Iterable[str]) -> dict[str, Any]:
    """The JSON object with only these dotted paths. Any array in it is left empty."""
    inner: dict[str, list[str]] = {}
    for key, dot, rest in (path.partition(".") for path in paths):
        if _PLAIN_KEY.fullmatch(key):
            inner.setdefault(key, []).extend([rest] if dot else [])
    values = msgspec.structs.astuple(_decoder(tuple(inner)).decode(body))
    found = zip(inner, values, strict=True)
    return {key: _value(memoryview(raw), inner[key]) for key, raw in found if len(raw)}


def first_items(body: memoryview, count: int) -> list[memoryview]:
    """At most so many items of a JSON array, still encoded. The rest cost no memory."""
    items = msgspec.structs.astuple(_array_decoder(count).decode(body))
    return [memoryview(raw) for raw in takewhile(len, items)]


@lru_cache(maxsize=4)
def _array_decoder(count: int) -> msgspec.json.Decoder[Any]:
    fields = [(f"item{number}", msgspec.Raw, msgspec.Raw()) for number in range(count)]
    return msgspec.json.Decoder(msgspec.defstruct("Items", fields, array_like=True))


@lru_cache(maxsize=64)
def _decoder(keys: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    names = {f"field{number}": key for number, key in enumerate(keys)}
    fields = [(name, msgspec.Raw, msgspec.Raw()) for name in names]
    return msgspec.json.Decoder(msgspec.defstruct("Wanted", fields, rename=names))


def _value(raw: memoryview, paths: list[str]) -> Any:
    first = chr(raw[0])
    if first == "{":
        return wanted_fields(raw, paths) if paths else {}
    if first == '"':
        return msgspec.json.decode(raw) if len(raw) <= 2 * END_BYTES else _ends_of_string(raw)
    return [] if first == "[" or len(raw) > MAX_NUMBER_BYTES else msgspec.json.decode(raw)


def _ends_of_string(raw: memoryview) -> str:
    head, tail = bytes(raw[:END_BYTES]), bytes(raw[-END_BYTES:])
    if (escape := head.rfind(b"\\", -6)) >= 0:
        head = head[:escape].rstrip(b"\\")
    start = _BETWEEN_ESCAPES.search(tail, 0, len(tail) - 1)
    ends = head + b" " + (tail[start.start() :] if start else b'"')
    # Either cut may have halved a character.
    text: str = json.loads(ends.decode(errors="ignore"))
    return text.encode(errors="ignore").decode()
