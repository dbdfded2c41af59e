"""Reads links as a browser does, and keeps a bounded choice of them.

A redirector's target is read from its address. Nothing is fetched.
"""

import re
from urllib.parse import unquote

from hamsift_filters.message.charsets import decode_text
from hamsift_filters.message.excerpt import Link
from hamsift_filters.message.hosts import visited_host
from hamsift_filters.message.marks import DISGUISED_LINK, MANY_LINKS
from hamsift_filters.message.normalise import normalise
from hamsift_filters.message.transfer import decode_base64
from hamsift_filters.message.url_secrets import bare_target, kept_text, without_url_secrets

MAX_LINKS = 40
MAX_TARGET_CHARS = 200
MAX_LABEL_CHARS = 100
MAX_WRAPPERS = 4
# DNS allows 253, and each may be written as an escape.
_MAX_HOST_CHARS = 1000

# The scheme and the authority. A browser takes any number of either slash.
_SITE = re.compile(r"[\0- ]*+(?:(https?|ftp):[/\\]*+|[/\\]{2,}+)([^/\\?#]++)", re.I | re.ASCII)
# A browser leaves such a site as it is. One that ended in a number might be an IP address.
_AS_WRITTEN = re.compile(r"https?://(?:[a-z0-9-]++\.)++[a-z]++(?![^/?#])")

_SEARCHED_CHARS = 4000

_ESCAPED = re.compile(r"(?<=[=/?])https?(?:%3A|:%2F)[^&#]+", re.IGNORECASE)
# Proofpoint's third form ends its target with `__;`.
_PLAIN = re.compile(r"(?<=[=/?_])https?://?(?:(?!__;)[^&])+", re.IGNORECASE)
_PROOFPOINT_2 = re.compile(r"(?<==)https?-3A__[^&]+")
# `aHR0c` is "http" in Base64. Bing puts `a1` before it.
_BASE64 = re.compile(r"[=/](?:a1)?(aHR0c[\w+%-]{8,})", re.ASCII)
_AMP = re.compile(r"/amp/s/([\w-]+\.[^&]+)")

# A mail service or a gateway wraps every link in one of these. The author did not write it.
_PROTECTOR = re.compile(
    r"https?://(?:[\w.-]*\.)?"
    r"(?:safelinks\.protection|urldefense|linkprotect|clicktime|protect2?|google)\."
)


def choose_links(candidates: list[tuple[str, str]], marks: set[str]) -> tuple[Link, ...]:
    """Keep the distinct links, or those at the head and tail if there are too many."""
    followed: list[tuple[str, str]] = []
    for target, label in _ends(candidates, marks):
        # A link is followed by each that it carries. Its text goes with the one the author wrote.
        for _ in range(MAX_WRAPPERS):
            target = _as_visited(target, marks)
            if not (carried := _carried_target(target)):
                break
            protects = _PROTECTOR.match(target)
            followed.append((target, "" if protects else label))
            target, label = carried, label if protects else ""
        followed.append((target, label))
    kept = [_kept(target, label, marks) for target, label in _ends(followed, marks)]
    return tuple(dict.fromkeys(kept))


def _ends(links: list[tuple[str, str]], marks: set[str]) -> list[tuple[str, str]]:
    distinct = list(dict.fromkeys(links))
    if len(distinct) > MAX_LINKS:
        marks.add(MANY_LINKS)
        del distinct[MAX_LINKS * 2 // 3 : MAX_LINKS * 2 // 3 - MAX_LINKS]
    return distinct


def _as_visited(target: str, marks: set[str]) -> str:
    """Rewrite a link with the host that a browser visits, and no user name to hide that."""
    if not target.isprintable():
        target = target.replace("\t", "").replace("\n", "").replace("\r", "")
    if (_AS_WRITTEN.match(target) and "\\" not in target) or not (site := _SITE.match(target)):
        return target
    written, rest = site[2].rpartition("@")[2].rstrip(), target[site.end() :]
    if len(written) > _MAX_HOST_CHARS or not (host := visited_host(written)):
        return target
    if "@" in site[2] or (written.isascii() and host != written.lower().partition(":")[0]):
        marks.add(DISGUISED_LINK)
    return f"{(site[1] or 'https').lower()}://{host}{rest}".replace("\\", "/")


def _kept(target: str, label: str, marks: set[str]) -> Link:
    target = bare_target(target)
    target = _cut(target) if len(target) > MAX_TARGET_CHARS else target
    if len(label) <= MAX_LABEL_CHARS and (both := target + label).isascii() and both.isprintable():
        return Link(target.strip(), label and without_url_secrets(label))
    return Link(
        bare_target(normalise(target, MAX_TARGET_CHARS, marks)),
        label and kept_text(label, MAX_LABEL_CHARS, marks),
    )


def _cut(target: str) -> str:
    """A host too long to keep loses its start, since its end names its owner."""
    site = _SITE.match(target)
    if not site or site.end() <= MAX_TARGET_CHARS:
        return target[:MAX_TARGET_CHARS]
    return (target[: site.start(2)][-8:] + site[2][8 - MAX_TARGET_CHARS :].lstrip(".")).lstrip()


def _carried_target(url: str) -> str:
    """Give the target that a redirector carries in its own address, or an empty string."""
    rest = url[len("https:/") : _SEARCHED_CHARS]
    if "http" in rest or "HTTP" in rest:
        found = filter(None, (each.search(rest) for each in (_ESCAPED, _PLAIN, _PROOFPOINT_2)))
        if first := min(found, key=re.Match.start, default=None):
            return _unescaped(first)
    if "aHR0c" in rest and (encoded := _BASE64.search(rest)):
        digits = unquote(encoded[1]).replace("-", "+").replace("_", "/")
        target = decode_text(decode_base64(digits.encode(), set()))
        return target if target.startswith(("http://", "https://")) else ""
    if "/amp/s/" in rest and (page := _AMP.search(rest)):
        return f"https://{page[1]}"
    return ""


def _unescaped(found: re.Match[str]) -> str:
    if found.re is _PROOFPOINT_2:
        return unquote(found[0].replace("-", "%").replace("_", "/"))
    return unquote(found[0]) if found.re is _ESCAPED else found[0]
