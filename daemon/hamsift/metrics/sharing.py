"""With several workers, metrics live in files, so that any worker can answer for all."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterable, Iterator

from prometheus_client import Counter, Metric, multiprocess, values

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
RESTARTS = ("hamsift_worker_restarts", "Workers that died and were replaced.")


class SharedMetrics:
    def __init__(self, folder: str) -> None:
        os.environ[FOLDER_VARIABLE] = folder
        self.join("supervisor")
        self._restarts = Counter(*RESTARTS, registry=None)

    def join(self, name: int | str) -> None:
        """By slot and not by pid: a new worker takes over the files, so they never pile up."""
        values.ValueClass = values.MultiProcessValue(lambda: name)  # type: ignore[no-untyped-call]

    def note_death(self, slot: int) -> None:
        self._restarts.inc()
        multiprocess.mark_process_dead(slot)  # type: ignore[no-untyped-call]


@contextlib.contextmanager
def shared_metrics() -> Iterator[SharedMetrics]:
    # Not in data_dir: a write to a mapped file on a full disk kills the process.
    with tempfile.TemporaryDirectory(prefix="hamsift-", ignore_cleanup_errors=True) as folder:
        # systemd-tmpfiles leaves a locked folder alone, however old.
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)
        yield SharedMetrics(folder)


def collect_shared() -> Iterable[Metric]:
    collector = multiprocess.MultiProcessCollector(None)  # type: ignore[no-untyped-call]
    families: Iterable[Metric] = collector.collect()  # type: ignore[no-untyped-call]
    return families
