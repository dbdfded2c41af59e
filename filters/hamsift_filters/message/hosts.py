"""The hosts in links and mail addresses, and who owns them.

The Public Suffix List changes, and the features of a stored excerpt must not. So features use a
fixed rule of thumb, and an excerpt stores the owners of those hosts for which the list differs.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from ada_url import idna, parse_url
from publicsuffixlist import PublicSuffixList

from hamsift_filters.message.excerpt import Link

_LINK_HOST = re.compile(
    r"(?:[a-z]{3,6}:)?//(?:[^/?#@\\\s]*+@)?([\w.-]++)|(www\.[\w.-]++)", re.IGNORECASE
)
_MAIL_HOST = re.compile(r"[\w.-]*+")
_SHOWN_HOST = re.compile(r"(?:https?://)?((?:[\w-]++\.)++[a-z]{2,}+)(?:/|$)")
# Under a country code, these are registries (co.uk, com.cn) and not anybody's own domain.
_REGISTRIES = frozenset({"ac", "co", "com", "edu", "gov", "ne", "net", "or", "org"})
_ADDRESS_HEADERS = frozenset({"from", "reply-to", "return-path", "message-id"})


def link_host(target: str) -> str:
    """Give the host of a link in an excerpt, or an empty string."""
    found = _LINK_HOST.match(target)
    return (found[1] or found[2]).lower() if found else ""


def mail_host(mailbox: str) -> str:
    """Give the host of a header's last address, since a display name may hold a false one."""
    _, at, rest = mailbox.rpartition("@")
    found = _MAIL_HOST.match(rest)
    return found[0].lower() if at and found else ""


def shown_host(label: str) -> str:
    """Give the host that a link's text claims to lead to, or an empty string."""
    found = "." in label and _SHOWN_HOST.match(label.lower())
    return found[1] if found else ""


@lru_cache(maxsize=1024)
def visited_host(written: str) -> str:
    """Spell a host as a browser looks it up. What is no host gives an empty string."""
    try:
        return parse_url(f"http://{written}", ["hostname"])["hostname"]
    except ValueError:
        return ""


def ascii_host(host: str) -> str:
    """Spell a host as a browser looks it up. What is no host stays as it is."""
    return visited_host(host) or host


@lru_cache(maxsize=4096)
def owner(host: str) -> str:
    """Give the part of a host that its owner registered, in ASCII. An IP address owns itself."""
    host = (host if host.isascii() else ascii_host(host)).lower().rstrip(".")
    if host.count(".") < 2 or host.rpartition(".")[2].isdigit():
        return host
    return _look_up(_suffixes().privatesuffix, host) or host


def public_suffix(host: str) -> str:
    """Give the ending under which a host is registered, or an empty string if there is none."""
    return _look_up(_suffixes().publicsuffix, host, accept_unknown=False)


def link_owner(target: str) -> str:
    return owner(link_host(target))


def mail_owner(mailbox: str) -> str:
    return owner(mail_host(mailbox))


@lru_cache(maxsize=4096)
def rough_owner(host: str) -> str:
    """Guess a host's owner by a rule of thumb. Stored lessons depend on it, so it is fixed."""
    labels = host.rstrip(".").rsplit(".", 3)
    under_registry = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _REGISTRIES
    return ".".join(labels[-3 if under_registry else -2 :])


def unusual_owners(
    headers: Iterable[tuple[str, str]], links: Iterable[Link]
) -> tuple[tuple[str, str], ...]:
    hosts = set()
    for name, value in headers:
        if name in _ADDRESS_HEADERS:
            hosts.add(mail_host(value))
        elif name == "dkim-signature":
            hosts.add(value.removeprefix("d=").lower())
    for link in links:
        hosts.add(link_host(link.target))
        if "." in link.text:
            hosts.add(shown_host(link.text))
    unusual = [(host, owner(host)) for host in hosts if owner(host) != rough_owner(host)]
    return tuple(sorted(unusual))


def _look_up(ending_of: Callable[..., str | None], host: str, accept_unknown: bool = True) -> str:
    """Give an ending as the host spells it. The list spells its names in Unicode."""
    if "xn--" not in (host := host.lower()):
        return ending_of(host, accept_unknown) or ""
    labels = host.removesuffix(".").split(".")
    ending = ending_of(".".join(map(_in_unicode, labels)), accept_unknown)
    return ".".join(labels[-1 - ending.count(".") :]) if ending else ""


def _in_unicode(label: str) -> str:
    return idna.decode(label) if label.isascii() else label


@cache
def _suffixes() -> PublicSuffixList:
    # Encoding every name in the list would take most of the time that it needs to load.
    return PublicSuffixList(accept_encoded_idn=False)
