"""Query parameters. One that a route does not know is never passed over in silence."""

import difflib
from urllib.parse import quote

from aiohttp import web

from hamsift.inlets.shared.payloads import PayloadError

IGNORED_HEADER = "X-Hamsift-Ignored"
SHOWN_NAMES, SHOWN_CHARS = 10, 64
YES, NO = {"", "1", "true", "yes", "on"}, {"0", "false", "no", "off"}


def refuse_unknown(request: web.Request, *known: str) -> None:
    if unknown := _unknown(request, known):
        raise _refusal(unknown[0], known)


def warn_of_unknown(request: web.Request, *known: str) -> dict[str, str]:
    """For the routes of release 1.0, which took any parameter. Gives headers for the answer.

    A dry run that is misspelt, or that the route lacks, is refused: going on would do the very
    thing that the caller asked us not to.
    """
    unknown = _unknown(request, known)
    for name in unknown:
        if difflib.get_close_matches(name.lower(), ["dry_run", "dry"], cutoff=0.8):
            raise _refusal(name, known)
    return {IGNORED_HEADER: ", ".join(map(quote, unknown[:SHOWN_NAMES]))} if unknown else {}


def is_dry_run(request: web.Request) -> bool:
    given = {value.strip().lower() for value in request.query.getall("dry_run", ["0"])}
    if not (given <= YES or given <= NO):
        raise PayloadError("dry_run", "must be 1 or 0")
    return given <= YES


def _unknown(request: web.Request, known: tuple[str, ...]) -> list[str]:
    return [name[:SHOWN_CHARS] for name in dict.fromkeys(request.query) if name not in known]


def _refusal(name: str, known: tuple[str, ...]) -> PayloadError:
    """The field goes in the log, so it is not the caller's text."""
    takes = ", ".join(known) or "no parameters"
    return PayloadError("query", f"unknown parameter {name!r}; this route takes {takes}")
