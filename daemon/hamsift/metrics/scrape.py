"""Builds the page at /metrics."""

import asyncio
import contextlib
from collections.abc import Iterable

from prometheus_client import Metric, ProcessCollector, disable_created_metrics, generate_latest
from prometheus_client.registry import Collector

from hamsift.engine.service import Engine
from hamsift.errors import UserError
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
        families = [
            *engine.counters.registry.collect(),
            *ProcessCollector(registry=None).collect(),
            *model_gauges(engine.judge),
            *from_ledger,
        ]
        return generate_latest(_Collected(families))

    return await asyncio.to_thread(render)
