"""The API's routes for campaigns."""

import time
from collections.abc import Awaitable, Callable

from aiohttp import web

from hamsift.access.roles import Permission
from hamsift.domain.campaigns import UNKNOWN_CAMPAIGN
from hamsift.domain.ids import HOUR, is_id
from hamsift.inlets.http.bearers import Bearers
from hamsift.inlets.http.parameters import refuse_unknown
from hamsift.inlets.shared.payloads import PayloadError
from hamsift.queries import campaigns
from hamsift.service import Service

Handler = Callable[[web.Request], Awaitable[web.Response]]

MOST_ROWS = 1000
MOST_HOURS = 24 * 366


class CampaignRoutes:
    def __init__(self, service: Service, bearers: Bearers) -> None:
        self._service = service
        self._bearers = bearers

    def routes(self, guarded: Callable[[Permission, Handler], Handler]) -> list[web.RouteDef]:
        seeing, labelling = Permission.SEE_VERDICTS, Permission.LABEL_CAMPAIGNS
        return [
            web.get("/v1/campaigns", guarded(seeing, self._largest)),
            web.get("/v1/campaigns/{id}", guarded(seeing, self._one)),
            web.put("/v1/campaigns/{id}/label/{label}", guarded(labelling, self._label)),
            web.delete("/v1/campaigns/{id}/label", guarded(labelling, self._undo)),
        ]

    async def _largest(self, request: web.Request) -> web.Response:
        refuse_unknown(request, "hours", "limit")
        since = time.time() - _number(request, "hours", 24, MOST_HOURS) * HOUR
        limit = _number(request, "limit", 20, MOST_ROWS)
        found = await self._service.read_campaigns(
            lambda view: campaigns.largest(view, since, limit)
        )
        visitor = await self._bearers.require(Permission.SEE_VERDICTS, request)
        return web.json_response([campaign.as_json() for campaign in visitor.shown(found)])

    async def _one(self, request: web.Request) -> web.Response:
        refuse_unknown(request, "limit", "before")
        name, limit = _name(request), _number(request, "limit", 20, MOST_ROWS)
        if (before := request.query.get("before", "").lower()) and not is_id(before):
            raise PayloadError("before", "must be the id of a verdict")
        if not (
            campaign := await self._service.read_campaigns(lambda view: campaigns.named(view, name))
        ):
            raise PayloadError("id", UNKNOWN_CAMPAIGN, 404)
        copies = await self._service.read(
            lambda view: [
                *map(campaigns.copy_as_json, campaigns.copies(view, campaign.id, limit, before))
            ]
        )
        visitor = await self._bearers.require(Permission.SEE_VERDICTS, request)
        return web.json_response(visitor.shown(campaign).as_json() | {"copies": copies})

    async def _label(self, request: web.Request) -> web.Response:
        refuse_unknown(request)
        label, labels = request.match_info["label"].lower(), self._service.settings.label_names
        if label not in labels:
            raise PayloadError("label", f"must be one of {', '.join(labels)}")
        visitor = await self._bearers.require(Permission.LABEL_CAMPAIGNS, request)
        if not (done := await self._service.label_campaign(_name(request), label, visitor.name)):
            raise PayloadError("id", UNKNOWN_CAMPAIGN, 404)
        if done.lesson is None:
            raise PayloadError("label", done.receipt.reason, 422)
        return web.json_response(done.as_json())

    async def _undo(self, request: web.Request) -> web.Response:
        refuse_unknown(request)
        if not (undone := await self._service.unlabel_campaign(_name(request))):
            raise PayloadError("id", "no labelled campaign has this id", 404)
        return web.json_response({"undone": undone})


def _name(request: web.Request) -> str:
    return request.match_info["id"].strip().lower()


def _number(request: web.Request, name: str, default: int, most: int) -> int:
    text = request.query.get(name, "").strip() or str(default)
    if not (text.isdecimal() and len(text) <= len(str(most)) and 1 <= int(text) <= most):
        raise PayloadError(name, f"must be a whole number from 1 to {most}")
    return int(text)
