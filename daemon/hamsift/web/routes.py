"""The addresses of the pages."""

from importlib.resources import files
from importlib.resources.abc import Traversable

from aiohttp import web

from hamsift.access.roles import Permission
from hamsift.access.tokens import Tokens
from hamsift.service import Service
from hamsift.web import (
    campaigns,
    lessons,
    lists,
    message,
    overview,
    review,
    search,
    shadow,
    what_if,
)
from hamsift.web.gate import Gate
from hamsift.web.signing_in import Door

ASSET_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
ANY_OTHER_PAGE = "/{other:(?!v1/).+}"


def web_routes(service: Service, tokens: Tokens) -> list[web.AbstractRouteDef]:
    gate = Gate(service, tokens)
    door, private = Door(service, tokens, gate), gate.private
    return [
        web.get("/sign-in", gate.public(door.show)),
        web.post("/sign-in", gate.public(door.sign_in)),
        web.post("/sign-out", gate.public(door.sign_out)),
        web.get("/", private(Permission.SEE_FIGURES, overview.show)),
        web.get("/what-if", private(Permission.SEE_FIGURES, what_if.show)),
        web.get("/shadow", private(Permission.SEE_FIGURES, shadow.show)),
        web.get("/review", private(Permission.REVIEW, review.show)),
        web.post("/review", private(Permission.REVIEW, review.answer)),
        web.post("/review/skip", private(Permission.REVIEW, review.skip)),
        web.post("/review/undo", private(Permission.REVIEW, review.undo)),
        web.post("/review/again", private(Permission.REVIEW, review.start_again)),
        web.get("/verdicts", private(Permission.SEE_VERDICTS, search.show)),
        web.get("/verdicts/{id}", private(Permission.SEE_VERDICTS, message.show)),
        web.post("/verdicts/{id}", private(Permission.CORRECT, message.correct)),
        web.get("/campaigns", private(Permission.SEE_VERDICTS, campaigns.largest)),
        web.get("/campaigns/{id}", private(Permission.SEE_VERDICTS, campaigns.show)),
        web.post("/campaigns/{id}", private(Permission.LABEL_CAMPAIGNS, campaigns.label)),
        web.post("/campaigns/{id}/undo", private(Permission.LABEL_CAMPAIGNS, campaigns.undo)),
        web.get("/lists", private(Permission.SEE_LISTS, lists.show)),
        web.post("/lists", private(Permission.CHANGE_LISTS, lists.add)),
        web.post("/lists/remove", private(Permission.CHANGE_LISTS, lists.remove)),
        web.get("/lessons", private(Permission.SEE_LESSONS, lessons.everyone)),
        web.get("/lessons/by", private(Permission.SEE_LESSONS, lessons.of_reporter)),
        web.post("/lessons/undo", private(Permission.UNDO, lessons.undo_one)),
        web.get("/lessons/imports", private(Permission.SEE_LESSONS, lessons.imports)),
        web.get("/lessons/imports/{number}", private(Permission.SEE_LESSONS, lessons.of_import)),
        web.post("/lessons/imports/{number}/undo", private(Permission.UNDO, lessons.undo_import)),
        web.post("/lessons/undo-all", private(Permission.UNDO, lessons.undo_all)),
        *map(_asset, files("hamsift.web").joinpath("static").iterdir()),
        web.get(ANY_OTHER_PAGE, gate.public(gate.not_found)),
    ]


def _asset(file: Traversable) -> web.RouteDef:
    body, content_type = file.read_bytes(), ASSET_TYPES.get(file.name.rpartition(".")[2])
    # Briefly, so that an upgrade soon shows.
    headers = {"Cache-Control": "max-age=300", "X-Content-Type-Options": "nosniff"}

    async def serve(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8", headers=headers)

    return web.get(f"/static/{file.name}", serve)
