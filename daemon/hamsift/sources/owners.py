"""Whose mailbox a stored message lay in. Its own headers need not name them, as after a Bcc."""

from pathlib import Path

from hamsift.sources.accounts import user_of_folder
from hamsift.sources.folders import MAILDIR_FOLDERS
from hamsift.sources.mail import Mail
from hamsift_filters.message import header_values
from hamsift_filters.message.addresses import addresses_in

DELIVERY_HEADERS = ("delivered-to", "x-original-to", "envelope-to", "x-hamsift-envelope-to")
MOST_DELIVERIES = 20


def owners_of(mail: Mail) -> tuple[str, ...]:
    """Name a mail's owners by where it was found, and by what the server wrote on delivery."""
    raw, folder = mail.wrapper or mail.raw, Path(mail.path).parent
    delivered = header_values(raw, *DELIVERY_HEADERS)
    owner = mail.owner or (user_of_folder(folder.parent) if folder.name in MAILDIR_FOLDERS else "")
    return tuple(filter(None, [owner, *addresses_in(", ".join(delivered))[:MOST_DELIVERIES]]))
