"""Hosts and domains in links and mail addresses."""

import re
from functools import lru_cache

_LINK_HOST = re.compile(
    r"(?:[a-z]{3,6}:)?//(?:[^/?#@\\\s]*+@)?([\w.-]++)|(www\.[\w.-]++)", re.IGNORECASE
)
_MAIL_HOST = re.compile(r"[\w.-]*+")
# Under a country code, these are registries (co.uk, com.cn) and not anybody's own domain.
_REGISTRIES = frozenset({"ac", "co", "com", "edu", "gov", "ne", "net", "or", "org"})


def link_host(target: str) -> str:
    """The host that a browser would visit, or an empty string."""
    found = _LINK_HOST.match(target)
    return (found[1] or found[2]).lower() if found else ""


def link_domain(target: str) -> str:
    # Without the path, links repeat enough to be worth remembering.
    end = target.find("/", len("https://") + 1)
    return _site_domain(target[:end] if end > 0 else target)


def mail_domain(mailbox: str) -> str:
    """The domain of the last address in a header: a display name may hold a false one."""
    _, at, rest = mailbox.rpartition("@")
    return at and _leading_domain(rest)


@lru_cache(maxsize=1024)
def _site_domain(site: str) -> str:
    return domain(link_host(site))


@lru_cache(maxsize=1024)
def _leading_domain(text: str) -> str:
    found = _MAIL_HOST.match(text)
    return domain(found[0].lower()) if found else ""


def domain(host: str) -> str:
    """The part of a host name that its owner registered, near enough without the suffix list."""
    labels = host.rstrip(".").rsplit(".", 3)
    under_registry = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _REGISTRIES
    return ".".join(labels[-3 if under_registry else -2 :])
