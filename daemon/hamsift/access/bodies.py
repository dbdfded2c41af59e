"""Takes the bodies of messages out of whatever a query found.

A body is the text, the hidden text, the links and the attachments. Headers stay, except those
that describe the body, and so does the weight of each deciding passage.
"""

import dataclasses
import operator
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from hamsift.core.records import StoredVerdict
from hamsift_filters.message import Excerpt
from hamsift_filters.models import Clue

# A mail that is one attached file has the name of that file in these headers.
BODY_HEADERS = ("content-type", "content-disposition")
BODY_FIELDS = ("text", "hidden text", "link", "attachment", *BODY_HEADERS)


def without_bodies(value: Any) -> Any:
    """Cuts down every excerpt, stored verdict and clue, however deep. The rest is left as it is."""
    match value:
        case Excerpt():
            headers = tuple(each for each in value.headers if each[0] not in BODY_HEADERS)
            return Excerpt(value.fingerprint, headers, marks=value.marks, reader=value.reader)
        case Clue():
            return _unquoted(value)
        case StoredVerdict():
            return value._replace(excerpt=without_bodies(value.excerpt))
        case Mapping() if changes := _changes(value.items()):
            return {**value, **changes}
        case list() | tuple():
            parts = list(map(without_bodies, value))
            if any(map(operator.is_not, parts, value)):
                return getattr(value, "_make", type(value))(parts)
        case msgspec.Struct() if changes := _changes(msgspec.structs.asdict(value).items()):
            return msgspec.structs.replace(value, **changes)
        case _ if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = [each.name for each in dataclasses.fields(value)]
            if changes := _changes((name, getattr(value, name)) for name in names):
                return dataclasses.replace(value, **changes)
    return value


def _changes(parts: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    return {key: cut for key, part in parts if (cut := without_bodies(part)) is not part}


def _unquoted(clue: Clue) -> Clue:
    if clue.names_link:
        return Clue("link", "", clue.pull)
    return Clue(clue.field, "", clue.pull) if clue.field in BODY_FIELDS else clue
