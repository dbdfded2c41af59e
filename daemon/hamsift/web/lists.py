"""The senders and authors that are allowed or blocked, and changing them."""

from collections.abc import Iterator
from functools import partial

from hamsift.access.roles import Visitor
from hamsift.core.acts import Act, ChangedError
from hamsift.core.author import Author
from hamsift.core.paging import slice_of
from hamsift.core.view import View
from hamsift.senders import lists
from hamsift.senders.lists import Listed
from hamsift.service import Service
from hamsift.settings.schema import SITE
from hamsift.web.actions import Done, Question, as_shown, what_befell
from hamsift.web.exchange import FORM_BYTES, PAGE_ROWS, Fields, Page, PageError, place_parts
from hamsift.web.notices import Notice, Offer
from hamsift_filters.message.addresses import parse_pattern, parse_patterns

NAMES_SHOWN = 5
PARTS_OF_AN_ENTRY = ("sender", "recipient", "author", "publisher")


async def show(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    # A form with a mistake is shown again over the list that it was sent from.
    view = Fields(place_parts(fields.text("back"))[1]) if fields.mistakes else fields
    words = view.parsed("q", str) or ""
    entries = [each for each in await service.read(lists.entries) if each.is_about(words)]
    found = slice_of(entries, lambda entry: entry.order, view.text("after"), PAGE_ROWS)
    return Page("lists.html", {"q": words, "found": found})


async def add(service: Service, fields: Fields, visitor: Visitor) -> Page | Done:
    action, chosen = fields.choice("action", ("allow", "block")), _typed(service, fields)
    if fields.mistakes:
        return await show(service, fields, visitor)
    read_version = partial(lists.joint_version, chosen=chosen)
    seen = await service.read(lambda view: read_version(view.db))
    warnings = await service.read(lambda view: list(_doubts(view, chosen, action, visitor)))
    question = Question(f"{action.title()} {_named(chosen)}?", action.title(), warnings)
    if warnings and (asking := question.unless_answered(fields)):
        return asking
    listings = [lists.listing_of(each, allow=action == "allow") for each in chosen]
    try:
        await service.add_listings(listings, Act(visitor.act.by, seen.number, read_version))
    except ChangedError:
        # Somebody else got there first, so there may now be a question to ask.
        return await add(service, fields, visitor)
    return Done(Notice(f"{action.title()}ed {_named(chosen)}."))


async def remove(service: Service, fields: Fields, visitor: Visitor) -> Done:
    chosen, action = _typed(service, fields), fields.choice("action", ("allow", "block"))
    if fields.mistakes or len(chosen) != 1:
        raise PageError("The form names no entry, so nothing was changed.")
    read_version = partial(lists.version_of, listed=chosen[0])
    refusal = await as_shown(fields, visitor, read_version, "", partial(service.unlist, chosen[0]))
    entry = {name: value for name in PARTS_OF_AN_ENTRY if (value := fields.text(name))}
    offer = Offer("Put it back", "/lists", entry | {"action": action})
    return Done(refusal or Notice(f"Removed {_named(chosen)}.", offer=offer))


def _typed(service: Service, fields: Fields) -> list[Listed]:
    """Reads the entries that a form names, or records its mistakes."""
    if "sender" not in fields.as_sent() and "author" in fields.as_sent():
        publisher = fields.parsed("publisher", str) or ""
        author = fields.parsed(
            "author", lambda name: Author.named(name, publisher, service.settings)
        )
        if not author:
            fields.mistakes.setdefault("author", "Give the author's name.")
        return [author] if author else []
    scope = fields.parsed("recipient", parse_pattern) or SITE
    if not (senders := fields.parsed("sender", parse_patterns, longest=FORM_BYTES)):
        fields.mistakes.setdefault("sender", "Give an address or an @domain.")
    return [(scope, sender) for sender in senders or ()]


def _doubts(view: View, chosen: list[Listed], action: str, visitor: Visitor) -> Iterator[str]:
    for listed in chosen:
        name, earlier = _named([listed]), lists.version_of(view.db, listed)
        if earlier.state not in ("", action):
            yield f"This replaces the entry of {name}: {what_befell(earlier, visitor)}."
        if isinstance(listed, Author):
            continue
        if lists.is_whole_ending(listed[1]):
            domain = listed[1].removeprefix("@")
            yield f"@{domain} is no single sender. It covers every address that ends in .{domain}."
        if action == "allow" and view.policy.settings.listings.get(listed) is False:
            yield f"The settings block {name}, and that wins until it is removed there."


def _named(chosen: list[Listed]) -> str:
    if isinstance(chosen[0], Author):
        return str(chosen[0])
    names = ", ".join(sender for _, sender in chosen[:NAMES_SHOWN])
    more = f" and {len(chosen) - NAMES_SHOWN:,} more" if chosen[NAMES_SHOWN:] else ""
    return f"{names}{more} for {chosen[0][0] or 'everyone'}"
