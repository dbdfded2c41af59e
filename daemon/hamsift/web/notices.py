"""A notice says what an action did, once, on the page that follows it.

It travels in a cookie that the next page removes. An address would keep it in the browser's
history, where Back would show it again after it had stopped being true.
"""

import base64
import hmac
import zlib

import msgspec

COOKIE = "hamsift_notice"
LIFETIME_SECONDS = 30
# Browsers drop a cookie of over 4,096 bytes.
COOKIE_CHARS = 3900
TEXT_CHARS = 600


class Offer(msgspec.Struct, frozen=True, array_like=True):
    """An offer is a button beside the notice, which takes the action back."""

    button: str
    action: str
    fields: dict[str, str]


class Notice(msgspec.Struct, frozen=True, array_like=True):
    text: str
    is_warning: bool = False
    offer: Offer | None = None


def sealed(notice: Notice, key: str) -> str:
    """The seal keeps a neighbouring host from planting a button on our page."""
    notice = msgspec.structs.replace(notice, text=notice.text[:TEXT_CHARS])
    packed = base64.b32encode(zlib.compress(msgspec.msgpack.encode(notice))).decode()
    cookie = f"{_seal(packed, key)}.{packed}"
    if len(cookie) > COOKIE_CHARS and notice.offer:
        return sealed(msgspec.structs.replace(notice, offer=None), key)
    return cookie


def opened(cookie: str, key: str) -> Notice | None:
    seal, _, packed = cookie.partition(".")
    if not (cookie.isascii() and hmac.compare_digest(seal, _seal(packed, key))):
        return None
    # Before signing in there is no key, so anybody could have made the seal.
    try:
        content = zlib.decompressobj().decompress(base64.b32decode(packed), 16 * COOKIE_CHARS)
        return msgspec.msgpack.decode(content, type=Notice)
    except (ValueError, zlib.error):
        return None


def _seal(packed: str, key: str) -> str:
    return hmac.digest(key.encode(), f"notice {packed}".encode(), "sha256").hex()
