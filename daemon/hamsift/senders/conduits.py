"""Finds the author of a mail that a form, a list or a relay has sent under its own address."""

import re

from hamsift_filters.message.addresses import (
    addresses_in,
    plain,
)
from hamsift_filters.message.hosts import mail_owner

# A list that puts its own address in From moves the author's to one of these.
_AUTHOR_HEADERS = ("x-original-from", "x-original-sender")
# A service adds to its user's name, as in "Ann via Sales", "Ann (Tracker)" or "Ann (@ann)".
_VIA = re.compile(r"[ (\[]via ", re.IGNORECASE)
_ADDITION = re.compile(r"\S ++[(\[](@?+)([^()\[\]]++)[)\]]$")
# BATV signs an envelope sender with a tag that changes from day to day.
_BATV_TAG = re.compile(r"^prvs=\w++=")


def plain_envelope_sender(address: str) -> str:
    return _BATV_TAG.sub("", plain(address))


def names_a_service(headers: dict[str, str], name: str, address: str) -> bool:
    """Say whether a display name is a user's, with their handle or the service's name added."""
    if _VIA.search(name):
        return True
    # People add their employers and nicknames in the same way, but only to mail that they write.
    added = ("auto-submitted" in headers or "precedence" in headers) and _ADDITION.search(name)
    return bool(added and (added[1] or added[2].lower() in address.partition("@")[0]))


def named_author(headers: dict[str, str], name: str, address: str, is_discussion: bool) -> str:
    """Give the author that the mail names, unless that is the address in From."""
    named = [each for header in _AUTHOR_HEADERS for each in addresses_in(headers.get(header, ""))]
    # A relay that takes all answers at one address has only the display name for the author.
    if via := _VIA.search(name):
        named += addresses_in(name[: via.start()].strip("'"))
    if named:
        return "" if named[0] == address else named[0]
    # Bulk mail takes answers wherever its mailing service likes, often at ever new addresses.
    is_bulk = not is_discussion and ("list-unsubscribe" in headers or "list-id" in headers)
    if is_bulk or "reply-to" not in headers:
        return ""
    # A list that leaves From alone may still ask for answers to go to the list.
    lists = addresses_in(f"{headers.get('list-post', '')} {headers.get('x-beenthere', '')}")
    # A form that mails its owner from their own mailbox has visitors at the same provider.
    is_to_itself = address in addresses_in(headers.get("to", "")) and not is_discussion
    others = [
        each
        for each in addresses_in(headers["reply-to"])
        if each not in (address, *lists)
        and (is_to_itself or mail_owner(each) != mail_owner(address))
    ]
    return others[0] if others else ""


def first_sender(headers: dict[str, str], address: str) -> str:
    """Give the envelope sender that Mailman noted, which stands in for an author that it hid."""
    noted = plain_envelope_sender("".join(addresses_in(headers.get("x-mailfrom", ""))[:1]))
    return "" if noted == address else noted
