"""The API's routes for campaigns."""

import time
from typing import Annotated, TypedDict

import msgspec
from msgspec import Meta

from hamsift.access.roles import Permission
from hamsift.campaigns import queries
from hamsift.campaigns.labels import LabelledJson
from hamsift.campaigns.membership import UNKNOWN_CAMPAIGN
from hamsift.campaigns.queries import CampaignJson, CopyJson
from hamsift.core.ids import HOUR
from hamsift.core.view import View
from hamsift.inlets.http import parameters
from hamsift.inlets.http.parameters import Limit
from hamsift.inlets.http.route import Call, route
from hamsift.inlets.shared.payloads import PayloadError, one_of

DEFAULT_ROWS = 20


class PeriodParameters(msgspec.Struct):
    hours: Annotated[int, Meta(ge=1, le=24 * 366, description="How far back to count.")] = 24
    limit: Limit = DEFAULT_ROWS


class CampaignParameters(msgspec.Struct):
    id: Annotated[str, Meta(description="The id of the campaign, or of any of its copies.")]


class CopiesParameters(CampaignParameters):
    limit: Limit = DEFAULT_ROWS
    before: Annotated[str, Meta(description="The id of the last copy on the previous page.")] = ""


class LabelParameters(CampaignParameters):
    label: str


class CampaignWithCopiesJson(CampaignJson):
    """A campaign and a page of its copies, newest first."""

    copies: list[CopyJson]


class UndoneJson(TypedDict):
    """How many reports were taken back."""

    undone: int


@route("GET", "/v1/campaigns", Permission.SEE_VERDICTS)
async def get_campaigns(call: Call, asked: PeriodParameters) -> list[CampaignJson]:
    """Gives the campaigns that had the most copies in the last hours."""
    since, limit = time.time() - asked.hours * HOUR, asked.limit
    found = await call.service.read_campaigns(lambda view: queries.largest(view, since, limit))
    return [campaign.as_json() for campaign in call.visitor.shown(found.rows)]


@route("GET", "/v1/campaigns/{id}", Permission.SEE_VERDICTS)
async def get_campaign(call: Call, asked: CopiesParameters) -> CampaignWithCopiesJson:
    """Gives one campaign, with its copies."""
    name, before = asked.id.lower(), parameters.before(asked.before)
    campaign = await call.service.read_campaigns(lambda view: queries.named(view, name))
    if not campaign:
        raise PayloadError("id", UNKNOWN_CAMPAIGN, 404)

    def read_copies(view: View) -> list[CopyJson]:
        rows = queries.copies(view, campaign.id, asked.limit, before)
        return [queries.copy_as_json(row) for row in rows]

    copies = await call.service.read(read_copies)
    return {**call.visitor.shown(campaign).as_json(), "copies": copies}


@route("PUT", "/v1/campaigns/{id}/label/{label}", Permission.LABEL_CAMPAIGNS)
async def label_campaign(call: Call, asked: LabelParameters) -> LabelledJson:
    """Labels a campaign, and so its later copies."""
    label = one_of(call.service.settings.label_names, "label", asked.label)
    name, visitor = asked.id.lower(), call.visitor
    if not (done := await call.service.label_campaign(name, label, visitor.name, visitor.act)):
        raise PayloadError("id", UNKNOWN_CAMPAIGN, 404)
    if done.lesson is None:
        raise PayloadError("label", done.receipt.reason, 422)
    return done.as_json()


@route("DELETE", "/v1/campaigns/{id}/label", Permission.LABEL_CAMPAIGNS)
async def unlabel_campaign(call: Call, asked: CampaignParameters) -> UndoneJson:
    """Takes back a campaign's label and its lesson."""
    lessons = await call.service.read(lambda view: queries.lessons_on(view, asked.id.lower()))
    if not (undone := await call.service.undo(lessons, call.visitor.act)):
        raise PayloadError("id", "no labelled campaign has this id", 404)
    return {"undone": undone}


ROUTES = (get_campaigns, get_campaign, label_campaign, unlabel_campaign)
