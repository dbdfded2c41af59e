"""Builds the page at /metrics."""

import asyncio
import contextlib
from collections.abc import Iterable

from prometheus_client import Metric, disable_created_metrics, generate_latest
from prometheus_client.registry import Collector

from hamsift.engine.service import Engine
from hamsift.errors import UserError
from hamsift.metrics.sharing import collect_shared
from hamsift.metrics.site import ledger_metrics, model_gauges

LEDGER_SECONDS = 3

disable_created_metrics()  # type: ignore[no-untyped-call]


class _Collected(Collector):
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> Iterable[Metric]:
        return self._families


async def scrape(engine: Engine) -> bytes:
    from_ledger: list[Metric] = []
    # Without the ledger the quality gauges are absent, rather than stale.
    with contextlib.suppress(UserError, TimeoutError):
        async with asyncio.timeout(LEDGER_SECONDS):
            from_ledger = await engine.read(lambda db: ledger_metrics(db, engine.settings))

    def render() -> bytes:
        alone = engine.settings.workers == 1
        events = engine.counters.registry.collect() if alone else collect_shared()
        return generate_latest(_Collected([*events, *model_gauges(engine.judge), *from_ledger]))

    return await asyncio.to_thread(render)
