"""Where an element leads, or what it loads."""

import contextlib
import re

from ada_url import join_url

from hamsift_filters.message.markup.elements import Attributes

# Resolving copies the base into each target.
_MAX_RESOLVED_CHARS = 1_000_000
_SOURCES = {
    **dict.fromkeys(("a", "area", "base", "image", "use"), "href"),
    **dict.fromkeys(("img", "iframe", "frame", "embed"), "src"),
    "form": "action",
    "meta": "content",
}
LINKING = frozenset(_SOURCES)
_REFRESH = re.compile(
    r"""\s*+[0-9.]++[\s;,]++(?:url\s*+=\s*+)?+(?:'([^']*)|"([^"]*)|(.*))""", re.I | re.S
)
_ABSOLUTE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*+://")


def target_of(name: str, attributes: Attributes) -> str:
    target = attributes.get(_SOURCES[name]) or attributes.get("xlink:href")
    if not target:
        return ""
    if name == "meta":
        is_refresh = (attributes.get("http-equiv") or "").lower() == "refresh"
        found = _REFRESH.match(target) if is_refresh else None
        target = found[found.lastindex or 0] if found else ""
    target = target.strip().replace("\n", "").replace("\t", "")
    if name == "use" and target.startswith("#"):
        return ""
    return target.partition(",")[0] if target.startswith("data:") else target


def resolve(links: list[tuple[str, str]], base: str) -> None:
    for at, (target, label) in enumerate(links[: _MAX_RESOLVED_CHARS // len(base)]):
        if not _ABSOLUTE.match(target):
            with contextlib.suppress(ValueError):
                links[at] = join_url(base, target), label
