"""Entries of the lists, as programs send them."""

from hamsift.inlets.shared.documents import Document, document_in, text_at
from hamsift.inlets.shared.erasures import named_author
from hamsift.inlets.shared.payloads import Payload, PayloadError
from hamsift.senders.lists import AnyListing, Listed, listing_of
from hamsift.settings import Settings
from hamsift.settings.schema import SITE
from hamsift_filters.message.addresses import parse_pattern


def read_listing(payload: Payload, settings: Settings) -> AnyListing:
    document = document_in(payload.body)
    action = (text_at(document, "action") or "").lower()
    if action not in ("allow", "block"):
        raise PayloadError("action", "must be allow or block")
    return listing_of(listed_in(document, settings), allow=action == "allow")


def listed_in(document: Document, settings: Settings) -> Listed:
    def text(field: str) -> str:
        return text_at(document, field) or ""

    def pattern(field: str) -> str:
        try:
            return parse_pattern(text(field))
        except ValueError as error:
            raise PayloadError(field, str(error)) from None

    if text("author"):
        if text("sender") or text("recipient"):
            raise PayloadError("author", "goes with a publisher, and not a sender or recipient")
        return named_author(text("author"), text("publisher"), settings)
    if text("publisher"):
        raise PayloadError("publisher", "goes with an author")
    return pattern("recipient") if text("recipient") else SITE, pattern("sender")
