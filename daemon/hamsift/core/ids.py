"""Verdict ids, which sort by time, and the units that time is counted in."""

import hashlib
import re
import secrets

MINUTE, HOUR, DAY = 60, 3600, 86400

ID_PATTERN = "[0-9a-f]{32}"
AFTER_EVERY_ID = "f" * 33


def minute(at: float) -> int:
    return int(at // MINUTE) * MINUTE


def new_id(at: float) -> str:
    """An id has 48 bits of milliseconds, then 80 that cannot be guessed."""
    return first_id(at) + secrets.token_hex(10)


def first_id(at: float) -> str:
    return f"{max(0, int(at * 1000)):012x}"


def is_id(text: str) -> bool:
    return bool(re.fullmatch(ID_PATTERN, text))


def issued_at(verdict_id: str) -> float | None:
    return int(verdict_id[:12], 16) / 1000 if is_id(verdict_id) else None


def digest(name: str | bytes) -> int:
    """A digest is a small, fixed-size stand-in for a name of the sender's choosing."""
    if isinstance(name, str):
        name = name.strip("<> \t").encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(name, digest_size=8).digest(), signed=True)


def key_of(*parts: object) -> int:
    return digest("\0".join(map(str, parts)).encode(errors="backslashreplace"))
