"""The largest recent campaigns, one campaign with its copies, and labelling it."""

import time
from functools import partial

from hamsift.access.roles import Visitor
from hamsift.campaigns import queries
from hamsift.core.acts import Act, VersionReader
from hamsift.core.ids import DAY, HOUR, is_id
from hamsift.core.learning.lessons import effect_of_undoing
from hamsift.service import Service
from hamsift.web.actions import Done, Question, as_shown, unready
from hamsift.web.exchange import PAGE_ROWS, Fields, Page, PageError
from hamsift.web.notices import Notice, Offer

SPANS = {"1h": HOUR, "24h": DAY, "7d": 7 * DAY}
DOMAINS_NAMED = 3
UNKNOWN = "No campaign has this id. It may have expired, or been purged."


async def largest(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    span, after = fields.choice("span", SPANS, "24h"), fields.text("after")
    since = time.time() - SPANS[span]
    found = await service.read_campaigns(
        lambda view: queries.largest(view, since, PAGE_ROWS, after)
    )
    return Page("campaigns.html", {"found": found, "span": span, "spans": SPANS})


async def show(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    name, after = _name(fields), fields.text("after")
    if not (campaign := await service.read_campaigns(lambda view: queries.named(view, name))):
        raise PageError(UNKNOWN, 404)
    found = await service.read(lambda view: queries.copies_slice(view, campaign, after, PAGE_ROWS))
    return Page("campaign.html", {"campaign": campaign, "found": found})


async def label(service: Service, fields: Fields, visitor: Visitor) -> Page | Done:
    name, said = _name(fields), fields.choice("label", service.settings.label_names)
    if said in service.settings.junk and (warnings := await _good_mail_in(service, name)):
        question = Question(f"Label the whole campaign {said}?", f"All are {said}", warnings)
        if asking := question.unless_answered(fields):
            return asking

    async def give(act: Act) -> None:
        if not (done := await service.label_campaign(name, said, visitor.name, act)):
            raise PageError(UNKNOWN, 404)
        if done.lesson is None:
            raise PageError(f"Nothing was changed: {done.receipt.reason}.", 422)

    refusal = await as_shown(fields, visitor, _label_of(fields), said, give)
    return Done(refusal or Notice(f"Labelled the campaign {said}."), f"/campaigns/{name}")


async def undo(service: Service, fields: Fields, visitor: Visitor) -> Page | Done:
    name, said = _name(fields), fields.text("label")
    # Campaigns that have merged can have several labels, and the page showed the latest.
    standing = await service.read(partial(queries.lessons_on, name=name))
    shown = sorted(
        {*(n for n in standing if n < fields.number("version")), fields.number("version")}
    )
    if warnings := unready(await service.read(lambda view: effect_of_undoing(view, shown))):
        question = Question("Take back the campaign's label?", "Take it back", warnings)
        if asking := question.unless_answered(fields):
            return asking
    refusal = await as_shown(fields, visitor, _label_of(fields), "", partial(service.undo, shown))
    offer = Offer(f"Label it {said} again", f"/campaigns/{name}", {"label": said})
    notice = Notice("Took back the label, and what was learned from it.", offer=offer)
    return Done(refusal or notice, f"/campaigns/{name}")


async def _good_mail_in(service: Service, name: str) -> list[str]:
    if not (proved := await service.read(partial(queries.proved_good_senders, name=name))):
        return []
    domains = ", ".join(sorted(domain for domain, _ in proved.most_common(DOMAINS_NAMED)))
    return [
        f"Copies from {domains} passed as good mail, and the site's own checks proved who sent "
        "them. If they are wanted, this label will junk later ones for everyone."
    ]


def _label_of(fields: Fields) -> VersionReader:
    return partial(queries.label_version, name=_name(fields), seen=fields.number("version", 0))


def _name(fields: Fields) -> str:
    if not is_id(name := fields.text("id").strip().lower()):
        raise PageError(UNKNOWN, 404)
    return name
