"""Decodes a payload's JSON, and finds its fields by their dotted paths."""

import codecs
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec

from hamsift.inlets.shared.payloads import CLOUD_EVENT, JSON, PayloadError

T = TypeVar("T")
# This matches the escape for one half of a surrogate pair, without the other half.
_HALF_CHARACTER = re.compile(
    rb"\\u(d[89ab]\w\w(?!\\ud[c-f])|(?<!\\ud[89ab]\w\w\\u)d[c-f]\w\w)", re.IGNORECASE
)

Document = dict[str, Any]
_decode_object = msgspec.json.Decoder(Document).decode
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


def unused_paths(document: Document, used: list[str]) -> Iterable[str]:
    for key, value in document.items():
        if value is None or key in used:
            continue
        inner = [path.removeprefix(f"{key}.") for path in used if path.startswith(f"{key}.")]
        if inner and isinstance(value, dict):
            yield from (f"{key}.{path}" for path in unused_paths(value, inner))
        else:
            yield key


def document_in(body: bytes | bytearray, media_type: str = JSON) -> Document:
    document = _decoded(body, _decode_object, "object")
    if media_type == CLOUD_EVENT and isinstance(data := document.get("data"), dict):
        # The event's own `id` and `subject` are not the message's. A path may leave out `data.`.
        return {"data": data} | data
    return document


def _decoded(body: bytes | bytearray, decode: Callable[[memoryview], T], shape: str) -> T:
    start = len(codecs.BOM_UTF8) * body.startswith(codecs.BOM_UTF8)
    try:
        try:
            return decode(memoryview(body)[start:])
        except msgspec.DecodeError:
            if not _HALF_CHARACTER.search(body):
                raise
            return decode(memoryview(_with_whole_characters(body))[start:])
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise PayloadError("body", f"not a JSON {shape} in UTF-8 ({error})") from None


def _with_whole_characters(body: bytes | bytearray) -> bytearray:
    """JavaScript and Java halve an emoji when they cut a text to length. msgspec refuses that."""
    mended = bytearray(body)
    # An escaped backslash starts no escape.
    for half in _HALF_CHARACTER.finditer(body.replace(b"\\\\", b"  ")):
        mended[half.start() : half.end()] = rb"\ufffd"
    return mended


def is_null(document: Document, path: str) -> bool:
    key, _, rest = path.partition(".")
    value = document.get(key, "")
    return value is None or (bool(rest) and isinstance(value, dict) and is_null(value, rest))


def text_at(document: Document, path: str) -> str | None:
    value = value_at(document, path)
    if value is None or isinstance(value, str) or type(value) is int:
        return None if value is None else str(value)
    raise PayloadError(path, "must be a string")


def value_at(document: Document, path: str) -> Any:
    value: Any = document
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
