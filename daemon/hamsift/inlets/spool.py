"""Learns the reports that deploy/dovecot/hamsift-report leaves in `feedback.spool_dir`.

A report is a file: a line with the label, a line with the user, then the message. Names sort in
the order of the reports, and start with a dot until the file is whole.
"""

import asyncio
import contextlib
import errno
import os
import stat
import time
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from hamsift.core.content.reading import reference_to
from hamsift.core.ids import DAY, HOUR, digest
from hamsift.core.report import FORGET, Reference, Report, Source
from hamsift.service import Service
from hamsift.system import log
from hamsift.system.batches import batched
from hamsift.system.disk import Disk
from hamsift.system.errors import LedgerError, UnreadableError

POLL_SECONDS = 0.2
DISK_SECONDS = 30
# One commit serves a batch, and other reports wait for one batch at most.
BATCH = 50
LINE_BYTES = 1024
# A message that was just within the limit has gained headers since.
GROWTH_BYTES = 16 * 1024
SET_ASIDE = ".bad"
# Set-aside and unfinished files are people's mail, so they are not kept for ever.
LEFTOVER_SECONDS = 7 * DAY
SWEEP_SECONDS = HOUR
# These errors are temporary, and say nothing about the file.
SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class BadReportError(Exception):
    pass


class Spool:
    """Only one process may watch a folder, or reports could be learned out of order."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._folder = Path(service.settings.feedback.spool_dir)
        self._stuck: set[str] = set()
        """These files are dealt with, but could not be removed or renamed."""
        self._trouble = ""
        self._swept_at = 0.0
        self._disk = Disk(DISK_SECONDS)

    @property
    def healthy(self) -> bool:
        return not self._trouble

    async def watch(self) -> None:
        while True:
            try:
                await self.drain()
                self._trouble = ""
            except LedgerError:
                await asyncio.sleep(1)  # The service has logged the failure.
            except OSError as error:
                if self._trouble != (cause := str(error)):
                    log.warning("spool_failing", cause=cause, effect="reports wait")
                self._trouble = cause
            await asyncio.sleep(POLL_SECONDS)

    async def drain(self) -> None:
        """Learns the waiting files. After an error, what is not yet learned is still there."""
        names = await self._disk.run(self._waiting)
        for some in batched(names, BATCH):
            reports = {}
            for name in some:
                if report := await self._read_or_set_aside(name):
                    reports[name] = report
            if reports:
                await self._learn(reports)

    async def _learn(self, reports: dict[str, Report]) -> None:
        try:
            await self._service.learn(list(reports.values()))
        except LedgerError:
            raise
        except Exception as error:
            if len(reports) > 1:
                for name, report in reports.items():
                    await self._learn({name: report})
            else:
                log.fault("spool_fault", error)
                await self._disk.run(partial(self._set_aside, min(reports), "a fault in hamsift"))
        else:
            await self._disk.run(partial(self._remove, list(reports)))

    def _waiting(self) -> list[str]:
        names = set(os.listdir(self._folder))  # noqa: PTH208  A backlog needs no Path objects.
        leftovers = {name for name in names if name.startswith(".") or name.endswith(SET_ASIDE)}
        if time.time() > self._swept_at + SWEEP_SECONDS:
            self._sweep(leftovers)
        self._stuck &= names
        return sorted(names - leftovers - self._stuck)

    def _sweep(self, names: set[str]) -> None:
        self._swept_at = time.time()
        for path in map(self._folder.joinpath, names):
            with contextlib.suppress(OSError):
                if path.lstat().st_ctime < self._swept_at - LEFTOVER_SECONDS:
                    path.unlink()

    async def _read_or_set_aside(self, name: str) -> Report | None:
        try:
            report, raw = await self._disk.run(partial(self._read, name))
            about = await self._service.parse(reference_to, raw, size=len(raw))
            return replace(report, about=about)
        except FileNotFoundError:
            return None
        except (BadReportError, UnreadableError) as error:
            cause = str(error)
        except OSError as error:
            if isinstance(error, TimeoutError) or error.errno in SHORTAGES:
                raise
            cause = str(error)
        except Exception as error:
            log.fault("spool_fault", error)
            cause = "a fault in hamsift"
        await self._disk.run(partial(self._set_aside, name, cause))
        return None

    def _read(self, name: str) -> tuple[Report, bytes]:
        """Gives the report, which does not yet say what it is about, and the message."""
        path, settings = self._folder / name, self._service.settings
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            raise BadReportError("not a regular file")
        if status.st_size > settings.limits.message_bytes + GROWTH_BYTES:
            raise BadReportError("larger than limits.message_bytes")
        # The file's owner could have put a link or a pipe in its place since.
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            lines = [file.readline(LINE_BYTES) for _ in range(2)]
            raw = file.read(status.st_size)
        if not (raw and all(line.endswith(b"\n") for line in lines)):
            raise BadReportError("expected a label, a user and a message")
        label, user = (line.decode(errors="replace").strip() for line in lines)
        if label not in (*settings.label_names, FORGET):
            raise BadReportError("the first line is not a label")
        report = Report(
            label,
            Source.SPOOL,
            Reference(),
            user,
            # A file outlives its lesson if the daemon stops in between.
            delivery=digest(f"spool {name!a} {status.st_mtime_ns}"),
            redelivered=True,
        )
        return report, raw

    def _set_aside(self, name: str, cause: str) -> None:
        log.warning("spool_set_aside", file=name + SET_ASIDE, cause=cause)
        try:
            (self._folder / name).rename(self._folder / (name + SET_ASIDE))
        except OSError as error:
            self._pass_over(name, error)

    def _remove(self, names: list[str]) -> None:
        for name in names:
            try:
                (self._folder / name).unlink(missing_ok=True)
            except OSError as error:
                self._pass_over(name, error)

    def _pass_over(self, name: str, error: OSError) -> None:
        self._stuck.add(name)
        log.warning("spool_file_stuck", file=name, cause=error.strerror)
