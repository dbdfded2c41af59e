"""When a message arrived."""

from datetime import UTC

from hamsift_filters.message import Excerpt


def arrival(excerpt: Excerpt) -> float | None:
    """Senders forge Date, so the last server's stamp comes first."""
    return received_at(excerpt.header("received")) or parse_date(excerpt.header("date"))


def received_at(received: str) -> float | None:
    return parse_date(received.rpartition(";")[2])


def parse_date(text: str) -> float | None:
    # Importing `email` takes as long as scoring a hundred messages.
    from email.utils import parsedate_to_datetime

    try:
        when = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
