"""Reads a route's parameters into the struct that declares them, and refuses any others."""

import re
from functools import cache
from typing import Annotated, cast

import msgspec
from aiohttp import web
from msgspec import Meta, inspect

from hamsift.core.ids import is_id
from hamsift.core.times import parse_moment
from hamsift.inlets.shared.payloads import PayloadError

SHOWN_CHARS = 64
YES, NO = {"", "1", "true", "yes", "on"}, {"0", "false", "no", "off"}

Limit = Annotated[int, Meta(ge=1, le=1000, description="The most rows to give.")]
Moment = Annotated[
    str,
    Meta(
        description="A time: ISO 8601, `2026-03-01 14:00 UTC`, seconds since 1970, or an age such "
        "as `2h` or `7d`. One with no zone is the daemon's local time."
    ),
]


@cache
def fields_of(declared: type[msgspec.Struct]) -> dict[str, inspect.Field]:
    """The fields are keyed by the names that a client uses."""
    fields = cast(inspect.StructType, inspect.type_info(declared)).fields
    return {field.encode_name: field for field in fields}


def read(request: web.Request, declared: type[msgspec.Struct]) -> msgspec.Struct:
    fields, in_path = fields_of(declared), request.match_info
    values: dict[str, object] = {fields[name].name: text.strip() for name, text in in_path.items()}
    for name in dict.fromkeys(request.query):
        if name not in fields or name in in_path:
            takes = ", ".join(each for each in fields if each not in in_path) or "no parameters"
            # The field goes in the log, so it must not be the caller's text.
            problem = f"unknown parameter {name[:SHOWN_CHARS]!r}; this route takes {takes}"
            raise PayloadError("query", problem)
        if (value := _value(fields[name], request.query.getall(name))) is not None:
            values[fields[name].name] = value
    for name, field in fields.items():
        if field.required and field.name not in values:
            raise PayloadError(name, "is required")
    return declared(**values)


def moment(name: str, given: str) -> float | None:
    try:
        return parse_moment(given) if given else None
    except ValueError as error:
        raise PayloadError(name, str(error)) from None


def before(given: str) -> str:
    """Gives the id of the verdict at which a page starts, or an empty string."""
    if given and not is_id(given.lower()):
        raise PayloadError("before", "must be a verdict id")
    return given.lower()


def _value(field: inspect.Field, texts: list[str]) -> object:
    """A parameter that is blank counts as absent, unless it is a flag."""
    name, text = field.encode_name, texts[0].strip()
    match field.type.type if isinstance(field.type, inspect.Metadata) else field.type:
        case inspect.BoolType():
            given = {each.strip().lower() for each in texts}
            if not (given <= YES or given <= NO):
                raise PayloadError(name, "must be 1 or 0")
            return given <= YES
        case inspect.IntType(ge=int(least), le=int(most)) if text:
            if not (re.fullmatch("[0-9]{1,9}", text) and least <= int(text) <= most):
                raise PayloadError(name, f"must be a whole number from {least} to {most}")
            return int(text)
        case inspect.LiteralType(values=choices) if text and text not in choices:
            raise PayloadError(name, f"must be {' or '.join(map(str, choices))}")
    return text or None
