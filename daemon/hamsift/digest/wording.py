"""The words of a digest, in which nothing that a sender wrote is markup or a link."""

import re
import unicodedata
from html import escape
from typing import NamedTuple

from hamsift.core.ids import DAY
from hamsift.core.times import format_moment
from hamsift.digest.drafts import Draft
from hamsift.digest.links import Link, Purpose
from hamsift.senders.identity import sender_of
from hamsift.settings.schema import Digest
from hamsift_filters.message import Excerpt

# A link outlasts the arrival of the next digest by this many days.
SPARE_DAYS = 7
SWITCH_DAYS = 365
NAME_CHARS, ADDRESS_CHARS, SUBJECT_CHARS = 40, 80, 100

# Mail programs make a link of whatever looks like a host, a scheme or a shared folder.
_LINKABLE = re.compile(r"(?<=\S)[.。．｡](?=[^\W\d_]{2}|\d+\.\d)|(?<=[A-Za-z]):(?=\S)|\\(?=\\)")
_ORDINARY_ADDRESS = re.compile(r"(?!.*www\.)[a-z0-9._=-]+@[a-z0-9.-]+")


class Heading(NamedTuple):
    """A heading is all that a user is shown of a mail."""

    name: str
    address: str
    subject: str


class Letter(NamedTuple):
    subject: str
    text: str
    html: str
    switch_url: str


def heading_of(excerpt: Excerpt) -> Heading:
    sender = sender_of(excerpt)
    return Heading(
        _one_line(sender.name, NAME_CHARS),
        _one_line(sender.address, ADDRESS_CHARS) or "(no sender)",
        _one_line(excerpt.header("subject"), SUBJECT_CHARS) or "(no subject)",
    )


def letter_for(draft: Draft, settings: Digest) -> Letter:
    user = draft.after

    def url(purpose: Purpose, days: float) -> str:
        link = Link(purpose, user.handle, user.digests, int(user.written_at + days * DAY))
        return f"{settings.url.rstrip('/')}/{link.token(draft.secret)}"

    page, switch = url(Purpose.LIST, settings.days + SPARE_DAYS), url(Purpose.SWITCH, SWITCH_DAYS)
    subject = f"{draft.total:,} {'message was' if draft.total == 1 else 'messages were'} junked"
    opening = f"{subject} for {user.address}. The most doubtful come first."
    rows = [
        (*_unlinked(heading_of(row.excerpt)), format_moment(row.at, seconds=False))
        for row in draft.shown
    ]
    more = draft.total - len(rows)
    closing = f"There are {more:,} more. " * (more > 1) + "There is one more. " * (more == 1)
    closing += "The link opens your own page, so please do not forward this mail."
    ask, stop = "Tell the filter whether any of it was good", "Stop these digests"
    lines = [f"* {sender} ({when})\n  {title}" for sender, title, when in rows]
    items = "\n".join(
        f'<li style="margin-bottom:.6em"><b><bdi>{escape(sender)}</bdi></b> ({when})<br>'
        f"<bdi>{escape(title)}</bdi></li>"
        for sender, title, when in rows
    )
    return Letter(
        subject,
        "\n\n".join([opening, f"{ask}:\n{page}", *lines, closing, f"{stop}:\n{switch}\n"]),
        '<!doctype html>\n<html lang="en"><head><meta name="viewport" content="width=device-width">'
        '<meta name="format-detection" content="telephone=no,email=no,address=no"></head>\n'
        f'<body style="font-family:sans-serif;overflow-wrap:anywhere"><p>{escape(opening)}</p>\n'
        f'<p><a href="{escape(page)}" rel="noreferrer"><b>{ask}</b></a></p>\n<ul>{items}</ul>\n'
        f'<p>{closing}</p>\n<p><a href="{escape(switch)}" rel="noreferrer">{stop}</a></p>'
        "</body></html>\n",
        switch,
    )


def _unlinked(heading: Heading) -> tuple[str, str]:
    """Give the sender and the subject, with brackets wherever a mail program would see a link."""
    name, address, subject = (_LINKABLE.sub(r"[\g<0>]", each) for each in heading)
    if _ORDINARY_ADDRESS.fullmatch(heading.address):
        address = heading.address
    return f"{name}, {address}" if name else address, subject


def _one_line(text: str, most: int) -> str:
    """Controls and invisible characters are dropped, since they could reorder or hide words."""
    spaced = " ".join(text[: 10 * most].split())
    line = "".join(each for each in spaced if unicodedata.category(each) not in ("Cc", "Cf", "Cs"))
    return line if len(line) <= most else f"{line[:most]}…"
