"""What a page's handler is given, and what it gives back."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlencode

from aiohttp import web

T = TypeVar("T")

PAGE_ROWS = 50
# The longest form holds a pasted list of senders.
FORM_BYTES = 64 * 1024
FORM_SECONDS = 10
FIELD_CHARS = 1000
# Any number of this many digits fits a BIGINT, even when multiplied by a page's length.
NUMBER_DIGITS = 15


class PageError(Exception):
    """The visitor is shown this error's advice in place of the page."""

    def __init__(self, advice: str, status: int = 400) -> None:
        super().__init__(advice)
        self.status = status


class Page(NamedTuple):
    template: str
    context: Mapping[str, object]
    status: int = 200


class Fields:
    """Fields are the values of a path, query or form, which are checked as they are read."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self.mistakes: dict[str, str] = {}
        """The page shows each of these beside its field."""

    def as_sent(self) -> Mapping[str, str]:
        return self._values

    def parsed(
        self, name: str, parse: Callable[[str], T], *, longest: int = FIELD_CHARS
    ) -> T | None:
        """Reads what a person typed. A ValueError from `parse` becomes the field's mistake.

        Gives None for an empty field, and for one with a mistake.
        """
        typed = _printable(self._values.get(name, "")).strip()
        try:
            if len(typed) > longest:
                raise ValueError(f"This is longer than {longest:,} characters")
            return parse(typed) if typed else None
        except ValueError as error:
            sentence = str(error).rstrip(".")
            self.mistakes[name] = f"{sentence[:1].upper()}{sentence[1:]}."
            return None

    def text(self, name: str) -> str:
        """This method and those below read what our own links and hidden fields have set."""
        value = self._values.get(name, "")
        if len(value) > FIELD_CHARS:
            raise PageError(f"“{name}” is longer than {FIELD_CHARS:,} characters.")
        return _printable(value)

    def number(self, name: str, default: int | None = None) -> int:
        value = self.text(name)
        if not value and default is not None:
            return default
        if not (value.isdecimal() and len(value) <= NUMBER_DIGITS):
            raise PageError(f"“{name}” must be a whole number, 0 or more.")
        return int(value)

    def choice(self, name: str, choices: Collection[str], default: str | None = None) -> str:
        value = self.text(name)
        if not value and default is not None:
            return default
        if value not in choices:
            raise PageError(f"“{name}” must be one of {', '.join(choices)}.")
        return value


def _printable(value: str) -> str:
    """Databases refuse NUL and lone surrogates, and pasted text often has tabs."""
    return "".join(letter if letter.isprintable() else " " for letter in value)


async def read_fields(request: web.Request) -> Fields:
    if request.method != "POST":
        return Fields({**request.query, **request.match_info})
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise PageError("A form must not be compressed.", 415)
    try:
        async with asyncio.timeout(FORM_SECONDS):
            body = await request.clone(client_max_size=FORM_BYTES).read()
    except web.HTTPRequestEntityTooLarge:
        raise PageError("The form is too large.", 413) from None
    except (TimeoutError, web.RequestPayloadError, ConnectionError):
        raise PageError("The form did not arrive whole. Send it again.") from None
    return Fields(dict(parse_qsl(body.decode(errors="replace"))) | request.match_info)


def place_parts(place: str) -> tuple[str, dict[str, str]]:
    path, _, query = place.partition("?")
    return path, dict(parse_qsl(query))


def link(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def redirect(path: str, **query: object) -> web.Response:
    return web.Response(status=303, headers={"Location": link(path, **query)})
