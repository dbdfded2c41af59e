"""The site's own Authentication-Results (RFC 8601), which say if a sender is who they claim."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from hamsift_filters.message.header_text import decode_words

# This stands for the authserv_id where a site's server writes none, as in Microsoft 365.
NO_ID = "-"

_MAX_SOURCE_CHARS = 16 * 1024
_MAX_DOMAIN_CHARS = 100
# If the results do not all fit in an excerpt, these come first.
_FIRST_METHODS = ("dmarc", "spf", "arc", "dkim")

_TOKEN = re.compile(r'\\.|[()"]|[^()"\\]+', re.DOTALL)
_SIMPLE_COMMENT = re.compile(r'\([^()"\\]*+\)')
_PLAIN_VALUE = re.compile(r"[\w.@/+-]*")
_RESULT = re.compile(r"\s*+([a-z][a-z0-9-]{0,20}+)\s*+(?:/\s*+\d++\s*+)?=\s*+([a-z]{1,20}+)")
_PROPERTY = re.compile(r"\s((?:header|smtp)\.[a-z]++)\s*+=\s*+(\S++)")
_DOMAIN = re.compile(r"[a-z0-9_.-]*+")
# Each method names the domain that it checked in these properties, the best first.
_DOMAIN_PROPERTIES = {
    "dmarc": ("header.from",),
    "dkim": ("header.d", "header.i"),
    "spf": ("smtp.mailfrom", "smtp.helo"),
}


class Result(NamedTuple):
    method: str
    outcome: str
    domain: str = ""

    def __str__(self) -> str:
        checked = f" {_DOMAIN_PROPERTIES[self.method][0]}={self.domain}" if self.domain else ""
        return f"{self.method}={self.outcome}{checked}"


def parse_results(header: str) -> tuple[str, list[Result]]:
    """Give the server that wrote the header, and its results. Comments count for nothing."""
    parts = _without_comments(header[:_MAX_SOURCE_CHARS].lower()).split(";")
    first_words = parts[0].split()
    # OpenDKIM and OpenDMARC can add the queue id, as host/JOBID.
    server = NO_ID if "=" in parts[0] or not first_words else first_words[0].partition("/")[0]
    results = []
    for part in parts:
        if found := _RESULT.match(part):
            results.append(Result(found[1], found[2], _checked_domain(found[1], part)))
    return server, results


def _checked_domain(method: str, result: str) -> str:
    if method not in _DOMAIN_PROPERTIES:
        return ""
    properties = dict(reversed(_PROPERTY.findall(result)))
    for name in _DOMAIN_PROPERTIES[method]:
        if name in properties and (host := _DOMAIN.match(properties[name].rpartition("@")[2])):
            # Microsoft 365 writes header.d=none for mail with no signature.
            return "" if host[0] == "none" else host[0][-_MAX_DOMAIN_CHARS:]
    return ""


def own_results(headers: Iterable[str], authserv_id: str | None, max_chars: int) -> str:
    """Join the site's own results into one short header. The sender can write any others.

    With no `authserv_id`, the site's server is the one that wrote the topmost.
    """
    own, found = authserv_id and authserv_id.lower(), False
    kept: list[Result] = []
    for header in headers:
        # Microsoft 365 encodes the whole of one that is not ASCII.
        is_encoded = header.lstrip().startswith("=?")
        server, results = parse_results(decode_words(header) if is_encoded else header)
        own = own or server
        if server == own:
            # A lower header cannot improve on what a higher one found.
            known = {result.method for result in kept}
            kept += [result for result in dict.fromkeys(results) if result.method not in known]
            found = True
            # Such a header is a server's whole report, so any below it came with the message.
            if own == NO_ID or len({each.method for each in results} & {*_DOMAIN_PROPERTIES}) > 1:
                break
    if not (own and found):
        return ""
    text = own[:_MAX_DOMAIN_CHARS].encode("ascii", "replace").decode()
    for result in sorted(kept, key=_importance):
        if len(longer := f"{text}; {result}") <= max_chars:
            text = longer
    return text


def _importance(result: Result) -> tuple[int, bool]:
    known = result.method in _FIRST_METHODS
    place = _FIRST_METHODS.index(result.method) if known else len(_FIRST_METHODS)
    return place, result.outcome != "pass"


def _without_comments(header: str) -> str:
    """Drop comments, and quoted text that is no plain name: a sender chooses what is quoted."""
    if "(" not in header and '"' not in header:
        return header
    # Most comments hold no quotes, escapes or other comments.
    bare = _SIMPLE_COMMENT.sub("  ", header)
    if not any(map(bare.__contains__, '()"\\')):
        return bare
    kept: list[str] = []
    quoted, depth = None, 0
    for token in _TOKEN.findall(header):
        if quoted is not None:
            if token == '"':
                kept.append(_defused(quoted))
            quoted = None if token == '"' else quoted + token
        elif token in "()":
            depth = depth + 1 if token == "(" else max(0, depth - 1)
            kept.append(" ")
        elif token == '"' and not depth:
            quoted = ""
        elif not depth:
            kept.append(token)
    return "".join(kept)


def _defused(quoted: str) -> str:
    """An address is often quoted whole for the sake of an `=` in it. Its domain still counts."""
    _, at, last = quoted.rpartition("@")
    return f"{at and '_@'}{last}" if _PLAIN_VALUE.fullmatch(last) else "_"
