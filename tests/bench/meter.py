"""CPU time and memory of a process with all its children. Linux only."""

import os
import resource
import subprocess
from pathlib import Path


def family(pid):
    children = Path(f"/proc/{pid}/task").glob("*/children")
    return [
        pid,
        *(p for f in children for child in f.read_text().split() for p in family(int(child))),
    ]


def cpu_seconds(pid):
    stats = (Path(f"/proc/{p}/stat").read_text().rpartition(")")[2].split() for p in family(pid))
    return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")


def megabytes(pid, field="VmRSS"):
    """Of the largest process. VmHWM gives the peak."""
    lines = (
        line for p in family(pid) for line in Path(f"/proc/{p}/status").read_text().splitlines()
    )
    return max(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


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
