"""The API's routes for the allowed and blocked senders."""

from typing import Annotated, Literal, NotRequired, TypedDict

import msgspec
from msgspec import Meta

from hamsift.access.roles import Permission
from hamsift.inlets.http.route import Call, NoParameters, RemovedJson, route
from hamsift.inlets.shared import listings
from hamsift.inlets.shared.payloads import JSON, PayloadError
from hamsift.senders.lists import entries_as_json, stored_as_json

Pattern = Annotated[str, Meta(description="An address or an @domain.")]


class NewListingJson(TypedDict):
    """A sender or an author to allow or block. With no recipient, a sender's is for the site."""

    action: Literal["allow", "block"]
    sender: NotRequired[Pattern | None]
    recipient: NotRequired[Pattern | None]
    author: NotRequired[str | int | None]
    publisher: NotRequired[str | int | None]


class ListingJson(TypedDict):
    """An entry of the lists. An author's has no sender, and one for the site has no recipient."""

    action: Literal["allow", "block"]
    sender: Pattern | None
    recipient: Pattern | None
    author: NotRequired[str]
    publisher: NotRequired[str | None]
    source: Literal["settings", "ledger"]


class ListingParameters(msgspec.Struct):
    sender: Pattern = ""
    recipient: Pattern = ""
    author: Annotated[str, Meta(description="The author of texts, in place of a sender.")] = ""
    publisher: Annotated[str, Meta(description="Whose author it is.")] = ""


@route("GET", "/v1/lists", Permission.SEE_LISTS)
async def get_listings(call: Call, _: NoParameters) -> list[ListingJson]:
    """Gives the allowed and blocked senders and authors, from the settings and from the ledger."""
    return msgspec.convert(await call.service.read(entries_as_json), list[ListingJson])


@route("POST", "/v1/lists", Permission.CHANGE_LISTS, body={JSON: NewListingJson})
async def add_listing(call: Call, _: NoParameters) -> ListingJson:
    """Allows or blocks a sender or an author, in place of any earlier entry for them."""
    with call.intake() as intake:
        payload = await call.payload(intake)
        listing = await call.service.parse(listings.read_listing, payload, size=payload.size)
    await call.service.add_listings([listing], call.visitor.act)
    return msgspec.convert(stored_as_json(listing), ListingJson)


@route("DELETE", "/v1/lists", Permission.CHANGE_LISTS)
async def remove_listing(call: Call, asked: ListingParameters) -> RemovedJson:
    """Removes an entry from the ledger's lists."""
    listed = listings.listed_in(msgspec.structs.asdict(asked), call.service.settings)
    if not await call.service.unlist(listed, call.visitor.act):
        field, scope = ("author", "publisher") if asked.author else ("sender", "recipient")
        raise PayloadError(field, f"the ledger has no such entry for this {scope}", 404)
    return {"removed": True}


ROUTES = (get_listings, add_listing, remove_listing)
