"""Numbers, times and titles as the pages print them."""

import math
import time

from hamsift.core.records import StoredReport
from hamsift.core.report import FORGET, NOBODY, PUBLIC, Source
from hamsift.quality.claims import as_percent
from hamsift_filters.message import Excerpt

NOTHING = "–"
TITLE_CHARS = 120
_UNNAMED_REPORTERS = {
    PUBLIC: "an unknown sender",
    NOBODY: "an erased user",
    f"({Source.IMPORT})": "an import",
    f"({Source.COMMAND})": "a command",
    f"({Source.WEB})": "an administrator",
    f"({Source.REVIEW})": "a reviewer",
    f"({Source.CHOSEN})": "a reviewer",
    f"({Source.CAMPAIGN})": "an administrator",
    f"({Source.API})": "a program",
    f"({Source.QUEUE})": "a program",
    f"({Source.SPAMD})": "a mail server",
    f"({Source.RSPAMD})": "a mail server",
    f"({Source.SILENCE})": "hamsift itself",
    f"({Source.REPLY})": "a user’s answer",
    f"({Source.TRAP})": "a trap address",
    f"({Source.MAILBOX})": "the reading of mailboxes",
}


def percent(share: float | None, digits: int = 1) -> str:
    if share is None or math.isnan(share):
        return NOTHING
    return f"{as_percent(share, digits):.{digits}f}\N{NARROW NO-BREAK SPACE}%"


def share(budget: float) -> str:
    """Formats a setting as a percentage, with as many digits as it has."""
    return f"{100 * budget:g}\N{NARROW NO-BREAK SPACE}%"


def count(amount: float, noun: str = "", plural: str = "") -> str:
    whole = round(amount)
    return f"{whole:,} {noun if whole == 1 else plural or noun + 's'}" if noun else f"{whole:,}"


def signed(score: float) -> str:
    return f"{score:+.2f}".replace("-", "\N{MINUS SIGN}")


def moment(at: float, layout: str = "%Y-%m-%d %H:%M UTC") -> str:
    return time.strftime(layout, time.gmtime(at))


def subject(excerpt: Excerpt) -> str:
    files = ", ".join(each.name or each.content_type for each in excerpt.attachments)
    title = excerpt.header("subject") or excerpt.text or f"(no subject) {files}".strip()
    return title if len(title) <= TITLE_CHARS else f"{title[:TITLE_CHARS]}…"


def sender(excerpt: Excerpt) -> str:
    return excerpt.header("from") or excerpt.header("author")


def reporter(name: str) -> str:
    """A sentence cannot use the names in brackets under which hamsift files unnamed reporters."""
    return _UNNAMED_REPORTERS.get(name, name)


def state(report: StoredReport) -> str:
    if not report.stands:
        return "forgotten" if report.withdrawn_by else "taken back"
    if not report.weight:
        return "refused"
    return "in force" if report.in_force or report.label == FORGET else "superseded"
