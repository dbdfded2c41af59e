"""Mail that no person wrote, and that anyone can provoke."""

import re

from hamsift.content.tagging import Raw
from hamsift_filters.message import header_values

_ANSWERS = {
    "auto-submitted": r"auto-(replied|notified)",
    "precedence": r"auto[_-]reply",
    "x-autoreply": "",
    "x-autorespond": "",
    "x-failed-recipients": "",
    "content-type": r'multipart/report.*report-type\s*=\s*"?(global-)?(delivery|disposition)',
    "from": r"(.*[\s<])?mailer-daemon\b",
}


def is_bounce_or_automatic_reply(raw: Raw) -> bool:
    return has_any_header(raw, _ANSWERS)


def has_any_header(raw: Raw, patterns: dict[str, str]) -> bool:
    """Whether the value of one of these headers starts with its pattern."""
    return any(
        re.match(pattern, value[:1000], re.IGNORECASE)
        for name, pattern in patterns.items()
        for value in header_values(raw, name)
    )
