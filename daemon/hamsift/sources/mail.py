"""One stored message, taken out of whatever it was kept in."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from hamsift.core.content.headers import parse_date, received_at
from hamsift.sources import recognition
from hamsift.sources.skipped import DELETED
from hamsift.system.errors import UserError
from hamsift_filters.message import header_values
from hamsift_filters.message.mime import Splitter, root_part
from hamsift_filters.message.saved import open_saved

Kind = Literal["mail", "text"]

STANDARD_INPUT = "-"
_ENVELOPE_TIME = re.compile(rb" (\w{3} +\d+ \d+:\d\d:\d\d) (?:\S+ )?(\d{4})")
MAILDIR_TIME = re.compile(r"(?:^|/)(?:cur|new)/(\d{9,10})\.[^/]*$")

# Each server on the way may have wrapped the message in another report of SpamAssassin's.
MAX_WRAPPERS = 5
_REPORT_BYTES = 64 * 1024
# A person's forward may carry the same part along, but shows no sign of a scan.
_SCANNED = re.compile(rb"(?im)^X-[\w-]*Spam-(?:Flag|Status):\s*yes|with SpamAssassin")


class Mail(msgspec.Struct, frozen=True, gc=False):
    name: str
    """The name shown is the path, with `:3` for an mbox's third message or for IMAP's UID 3."""
    raw: bytes
    path: str = STANDARD_INPUT
    envelope: bytes = b""
    """The envelope is the `From ` line that came before the message."""
    flaw: str = ""
    """A flaw says why the message must not be learned. It can still be scored or purged."""
    wrapper: bytes = b""
    """The wrapper is the other filter's report, or Apple Mail's frame, that held the message."""
    owner: str = ""
    """The owner is the user whose account held the message, if known apart from its path."""

    @property
    def arrived(self) -> float:
        """Work out the best known time of arrival, in seconds since the epoch."""
        # Copying mail resets file times and senders forge Date, so those two come last.
        received = header_values(self.raw, "received")
        if received and (when := received_at(received[0])):
            return when
        if named := MAILDIR_TIME.search(self.path):
            return float(named[1])
        stamp = _ENVELOPE_TIME.search(self.envelope)
        dates = [b" ".join(stamp.groups()).decode()] if stamp else []
        for date in dates + header_values(self.raw, "date"):
            if when := parse_date(date):
                return when
        if self.path == STANDARD_INPUT:
            return datetime.now(UTC).timestamp()
        try:
            return Path(self.path).stat().st_mtime
        except OSError as error:
            raise cannot_read(self.path, error) from error


def opened(
    name: str, content: bytes, kind: Kind, path: str, flags: str | None, envelope: bytes = b""
) -> Mail:
    """Open a stored message. `flags` are the Maildir's, or None if the message holds its own."""
    if kind == "text":
        flaw = DELETED if "T" in (flags or "") else recognition.why_not_text(content)
        return Mail(name, content, path, envelope, flaw)
    saved = open_saved(content)
    raw = saved.raw
    if not_mail := recognition.why_not_mail(raw, path):
        return Mail(name, raw, path, envelope, not_mail)
    flaw = recognition.why_not_standing(saved, flags)
    original = _without_reports(raw)
    if original is raw:
        return Mail(name, raw, path, envelope, flaw, b"" if saved.properties is None else content)
    return Mail(name, original, path, envelope, flaw or recognition.why_not_mail(original), raw)


def cannot_read(path: str, error: OSError) -> UserError:
    return UserError(f"cannot read {path}: {error.strerror}")


def _without_reports(raw: bytes) -> bytes:
    """Take the original out of SpamAssassin's report, which would teach that filter's verdict.

    With `report_safe` 1 the original is a message/rfc822 part, and with 2 a text/plain one. Either
    has the parameter `x-spam-type=original`. A mail that is no report is given back itself.
    """
    for _ in range(MAX_WRAPPERS):
        if raw.find(b"x-spam-type", 0, _REPORT_BYTES) < 0 or not (inner := _reported_original(raw)):
            break
        raw = inner
    return raw


def _reported_original(raw: bytes) -> bytes | None:
    root = root_part(raw, set())
    if root.content_type != "multipart/mixed" or not _SCANNED.search(raw, 0, root.start):
        return None
    parts = Splitter(set(), max_parts=2).children(root)
    if len(parts) < 2 or parts[1].parameters.get("x-spam-type", "").lower() != "original":
        return None
    return parts[1].whole_content()
