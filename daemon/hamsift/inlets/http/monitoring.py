"""Metrics and health. They hold no mail, and need no token."""

from collections.abc import Callable, Mapping

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from hamsift.engine.service import Engine
from hamsift.metrics.scrape import scrape

Checks = Mapping[str, Callable[[], bool]]


def monitoring_routes(engine: Engine, checks: Checks) -> list[web.RouteDef]:
    async def metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        return web.Response(body=await scrape(engine), headers=headers)

    async def healthz(_: web.Request) -> web.Response:
        return web.json_response({"alive": True})

    async def readyz(_: web.Request) -> web.Response:
        results = {name: check() for name, check in checks.items()}
        ready = all(results.values())
        # An untrained model is no reason to hold mail back, so it is shown but not checked.
        body = {"ready": ready, **results, "lessons_needed": engine.judge.lessons_needed()}
        return web.json_response(body, status=200 if ready else 503)

    return [web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)]
