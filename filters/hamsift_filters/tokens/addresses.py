"""Hosts and domains in links and mail addresses."""

import re

_LINK_HOST = re.compile(r"\s*(?:[a-z]{3,6}:)?//(?:[^/?#@\\\s]*@)?([\w.-]+)|(www\.[\w.-]+)", re.I)


def link_host(target: str) -> str:
    """The host that a browser would visit, or an empty string."""
    found = _LINK_HOST.match(target)
    return (found[1] or found[2]).lower() if found else ""
