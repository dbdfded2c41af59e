"""Addresses in the one form in which they are compared, and the patterns that match them."""

import re
from functools import lru_cache

from hamsift_filters.message.hosts import ascii_host

_DOMAIN = r"[^\s@<>,;:\"()*/.]+(?:\.[^\s@<>,;:\"()*/.]+)*"
_PATTERN = re.compile(rf"[^\s@<>,;\"()*]*@{_DOMAIN}")

_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|\([^()]*+\)')
_QUOTED_NAME = re.compile(r'"(?:[^"\\]|\\.)*+"\s*+<')
ADDRESS = re.compile(r"(?<![^\s<,;:])[^\s<>,;:@]++@[^\s<>,;:@]++")
_CARRIED = re.compile(r"\+([^\s@=]++)=([\w-]++(?:\.[\w-]++)++)@")
# Forwarders rewrite the envelope sender by SRS, or as Gmail does.
_REWRITTEN = re.compile(r"^<?srs[01][=+-]|\+srs=|\+caf_=", re.IGNORECASE)


def plain(address: str) -> str:
    """The plain form has no capitals, quotes or +tag, since none makes another person."""
    local, at, domain = address.strip("<> ").replace('"', "").lower().rpartition("@")
    if not at:
        return domain.partition("+")[0] or domain
    domain = domain if domain.isascii() else ascii_host(domain)
    return f"{local.partition('+')[0] or local}@{domain.rstrip('.')}"


def distinct(address: str) -> str:
    """Give the plain form, but keep a +tag that holds an address, as in `a+ann=b.org@relay`."""
    bare = plain(address)
    tag = "=" in address and _CARRIED.search(address.replace('"', "").lower())
    return f"{bare.partition('@')[0]}{tag[0]}{domain_of(bare)}" if tag else bare


def carried_in(address: str) -> str:
    """Give the address that a relay wrote into this one's +tag, or an empty string."""
    found = "=" in address and _CARRIED.search(address)
    return plain(f"{found[1]}@{found[2]}") if found else ""


def is_forwarders(envelope_sender: str) -> bool:
    """Say whether a forwarder has put its own domain in place of the envelope sender's."""
    return bool(_REWRITTEN.search(envelope_sender))


def patterns_for(address: str) -> list[str]:
    """List an address, then @domain for its domain and each above it, the nearest first."""
    if "@" not in address:
        return [address] if address else []
    untagged = [plain(address)] if "+" in address else []
    return [address, *untagged, *_domain_patterns(domain_of(address))]


@lru_cache(maxsize=1024)
def _domain_patterns(domain: str) -> tuple[str, ...]:
    labels = domain.split(".")[-8:]
    return tuple(f"@{'.'.join(labels[start:])}" for start in range(len(labels)))


def parse_patterns(text: str) -> list[str]:
    """Read several, as a header or a column holds them. Anything else raises ValueError."""
    found = []
    for piece in re.findall(r"[^,;<]*+<[^<>]*+>|[^,;]++", _QUOTED_NAME.sub("<", text)):
        name, bracket, rest = piece.partition("<")
        # What stands before a bracket is a display name, unless it is another address.
        found += [word for word in name.split() if "@" in word or not bracket]
        found += [bracket + rest] if bracket else []
    return list(dict.fromkeys(map(_pattern_in, found)))


def parse_pattern(text: str) -> str:
    """Read an address or @domain as people type or paste it. Anything else raises ValueError."""
    if len(found := parse_patterns(text)) != 1:
        raise ValueError(f"expected one address or @domain, got {text[:100]!r}")
    return found[0]


def _pattern_in(text: str) -> str:
    bare = text.removeprefix("<").removesuffix(">").strip()
    bare = bare.removeprefix("mailto:").removeprefix("*")
    pattern = distinct(bare if "@" in bare or "." not in bare else f"@{bare.lstrip('.')}")
    if not (len(pattern) <= 254 and pattern.isprintable() and _PATTERN.fullmatch(pattern)):
        raise ValueError(f"expected an address or @domain, got {text[:100]!r}")
    return pattern


def written_addresses(header: str) -> list[str]:
    """List a header's addresses as they are written. Quotes and comments are only display names."""
    return ADDRESS.findall(_QUOTED_OR_COMMENT.sub(" ", header))


def addresses_in(header: str) -> list[str]:
    """List a header's addresses in their plain form."""
    return list(map(plain, written_addresses(header)))


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]
