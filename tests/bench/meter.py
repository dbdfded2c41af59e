"""CPU time and memory of a process with all its children. Linux only."""

import contextlib
import functools
import os
import re
import resource
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SAMPLE_SECONDS = 0.5

_PRIVATE_OR_SHARED = re.compile(r"^Pss_(?:Anon|Shmem): +(\d+)", re.MULTILINE)
_MAPPED_FILE = re.compile(
    r"^\S+ \S+ (\w+) \S+ \d+ +(/(?!dev/).*)\n(?s:.*?)^Rss: +(\d+)(?s:.*?)^Anonymous: +(\d+)",
    re.MULTILINE,
)


def _of_one_family(measure):
    """A helper may end between being listed and being read, and then all are read again."""

    @functools.wraps(measure)
    def steady(pid, *arguments):
        while True:
            try:
                return measure(pid, *arguments)
            except (FileNotFoundError, ProcessLookupError):
                os.kill(pid, 0)

    return steady


def family(pid):
    children = Path(f"/proc/{pid}/task").glob("*/children")
    return [
        pid,
        *(p for f in children for child in f.read_text().split() for p in family(int(child))),
    ]


@_of_one_family
def cpu_seconds(pid):
    """A helper that has ended still counts, since its time passes to its parent."""
    stats = (Path(f"/proc/{p}/stat").read_text().rpartition(")")[2].split() for p in family(pid))
    return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")


@_of_one_family
def megabytes(pid, field="VmRSS"):
    """Of the largest process. VmHWM gives the peak."""
    lines = (
        line for p in family(pid) for line in Path(f"/proc/{p}/status").read_text().splitlines()
    )
    return max(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


@_of_one_family
def megabytes_together(pid):
    """Of all the processes, by PSS, so that a page that they share counts once.

    PSS would also share out the libraries among other programs, so mapped files count in full.
    """
    kilobytes, files = 0, Counter()
    for process in (Path(f"/proc/{p}") for p in family(pid)):
        if not (mappings := (process / "smaps").read_text()):
            continue  # It has ended, and has not yet been waited for.
        kilobytes += sum(
            map(int, _PRIVATE_OR_SHARED.findall((process / "smaps_rollup").read_text()))
        )
        for offset, path, resident, changed in _MAPPED_FILE.findall(mappings):
            files[path, offset] = max(files[path, offset], int(resident) - int(changed))
    return (kilobytes + files.total()) / 1024


@contextlib.contextmanager
def sampling_memory(pid):
    """Gives a list that fills with `megabytes_together`, for which the kernel keeps no peak."""
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(SAMPLE_SECONDS):
            samples.append(megabytes_together(pid))
        samples.append(megabytes_together(pid))

    with ThreadPoolExecutor(1) as pool:
        sampling = pool.submit(sample)
        try:
            yield samples
        finally:
            done.set()
        sampling.result()


def cpu_of(command, statuses=(0,), **options):
    """CPU seconds of a command, start-up included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    assert result.returncode in statuses, command[:2]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def milliseconds(latencies):
    ordered = sorted(1000 * seconds for seconds in latencies)
    middle, p99 = (ordered[int(share * len(ordered))] for share in (0.5, 0.99))
    return f"median {middle:.1f} ms, p99 {p99:.1f} ms, worst {ordered[-1]:.0f} ms"


def show(name, figures):
    print(f"  {name:24} {figures}", flush=True)
