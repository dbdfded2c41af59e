"""The addresses of the pages."""

from importlib.resources import files

from aiohttp import web

from hamsift.access.tokens import Tokens
from hamsift.service import Service
from hamsift.web import lessons, lists, message, overview, review, search, what_if
from hamsift.web.gate import Gate, sign_out

ASSETS = {"style.css": "text/css", "keys.js": "text/javascript", "icon.svg": "image/svg+xml"}


def web_routes(service: Service, tokens: Tokens) -> list[web.AbstractRouteDef]:
    gate = Gate(service, tokens)
    return [
        web.get("/sign-in", gate.public(gate.sign_in)),
        web.post("/sign-in", gate.public(gate.sign_in)),
        web.post("/sign-out", gate.private(sign_out)),
        web.get("/", gate.private(overview.show)),
        web.get("/what-if", gate.private(what_if.show)),
        web.get("/review", gate.private(review.show)),
        web.post("/review", gate.private(review.answer)),
        web.post("/review/undo", gate.private(review.undo)),
        web.get("/verdicts", gate.private(search.show)),
        web.get("/verdicts/{id}", gate.private(message.show)),
        web.post("/verdicts/{id}", gate.private(message.correct)),
        web.get("/lists", gate.private(lists.show)),
        web.post("/lists", gate.private(lists.change)),
        web.get("/lessons", gate.private(lessons.everyone)),
        web.get("/lessons/by", gate.private(lessons.of_reporter)),
        web.post("/lessons/undo", gate.private(lessons.undo_one)),
        web.get("/lessons/undo-all", gate.private(lessons.confirm_undo_all)),
        web.post("/lessons/undo-all", gate.private(lessons.undo_all)),
        *(_asset(name, content_type) for name, content_type in ASSETS.items()),
    ]


def _asset(name: str, content_type: str) -> web.RouteDef:
    body = files("hamsift.web").joinpath("static", name).read_bytes()
    # Briefly, so that an upgrade soon shows.
    headers = {"Cache-Control": "max-age=300", "X-Content-Type-Options": "nosniff"}

    async def serve(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8", headers=headers)

    return web.get(f"/static/{name}", serve)
