"""Runs blocking ledger work off the event loop, and tracks whether the ledger works."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from hamsift.system import log
from hamsift.system.errors import LedgerError, UserError

T = TypeVar("T")


class LedgerThread:
    def __init__(self, on_failure: Callable[[], None]) -> None:
        self._executor = ThreadPoolExecutor(1, "ledger")
        self._on_failure = on_failure
        self._failing: set[str] = set()
        self.recovered_at = 0.0

    @property
    def healthy(self) -> bool:
        return not self._failing

    def is_failing(self, job: str) -> bool:
        return job in self._failing

    async def run(self, job: str, work: Callable[[], T]) -> T:
        """Raises LedgerError on any failure. A kind of `job` fails until one of its kind works."""
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._executor, work)
        except UserError as error:
            self._failed(job, str(error))
            raise LedgerError(str(error)) from error
        except Exception as error:
            log.fault("ledger_fault", error)
            self._on_failure()
            raise LedgerError("a fault in hamsift; see the log") from error
        if job in self._failing:
            self._failing.remove(job)
            self.recovered_at = time.time()
            if self.healthy:
                log.info("ledger_recovered")
        return result

    def _failed(self, job: str, cause: str) -> None:
        self._on_failure()
        if self.healthy:
            log.warning("ledger_failing", cause=cause, effect="mail goes on; reports wait")
        self._failing.add(job)

    async def close(self, last_work: Callable[[], None]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._executor, last_work)
        self._executor.shutdown()
