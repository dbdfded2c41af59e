"""Mail that no person wrote, and that anyone can provoke."""

import re

from hamsift.content.tagging import Raw
from hamsift_filters.message import header_values

_ANSWERS = {
    "auto-submitted": r"(\([^()]*\)\s*)*auto-(replied|notified)",
    "precedence": r"auto[_-]reply",
    "x-autoreply": "",
    "x-autorespond": "",
    "x-failed-recipients": "",
    "content-type": r'multipart/report.*report-type\s*=\s*"?(global-)?(delivery|disposition)',
    "from": r"(.*[\s<])?mailer-daemon\b",
}
# Scripts and mailbox rules write these too, whether they answer mail or pass it on.
GENERATED = {
    "auto-submitted": r"(?!no\b)",
    "precedence": r"bulk|junk",
    "x-ms-exchange-inbox-rules-loop": "",
}


def is_bounce_sender(address: str) -> bool:
    return address.lower().partition("@")[0] in ("", "mailer-daemon")


def is_bounce_or_automatic_reply(raw: Raw) -> bool:
    return has_any_header(raw, _ANSWERS)


def has_any_header(raw: Raw, patterns: dict[str, str]) -> bool:
    """Whether the value of one of these headers starts with its pattern."""
    return any(
        re.match(pattern, value[:1000], re.IGNORECASE)
        for name, pattern in patterns.items()
        for value in header_values(raw, name)
    )
