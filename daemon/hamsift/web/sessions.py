"""Signed cookies. Nothing is stored, so any process with the same token honours them."""

import hmac
import secrets

COOKIE = "hamsift_session"
# A working day.
LIFETIME_SECONDS = 12 * 3600


class Sessions:
    def __init__(self, administrator_token: str) -> None:
        self._key = administrator_token.encode()

    def open(self, now: float) -> str:
        claim = f"{int(now) + LIFETIME_SECONDS}.{secrets.token_hex(12)}"
        return f"{claim}.{self._sign('session', claim)}"

    def is_open(self, session: str, now: float) -> bool:
        claim, _, signature = session.rpartition(".")
        return self._signed("session", claim, signature) and now < int(claim.partition(".")[0])

    def form_key(self, session: str) -> str:
        """Goes in every form. Another site can make a browser post, but cannot read this."""
        return self._sign("form", session)

    def accepts_form(self, session: str, form_key: str) -> bool:
        return self._signed("form", session, form_key)

    def _sign(self, purpose: str, text: str) -> str:
        message = f"hamsift {purpose} {text}".encode(errors="replace")
        return hmac.digest(self._key, message, "sha256").hex()

    def _signed(self, purpose: str, text: str, signature: str) -> bool:
        return signature.isascii() and hmac.compare_digest(signature, self._sign(purpose, text))
