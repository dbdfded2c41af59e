"""Peak memory and CPU time of importing a large table, and of exporting it again.

python -m tests.bench.tables 100000 1000000
"""

import csv
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.site import HAMSIFT, Site

VOCABULARY = {"spam": range(30_000), "ham": range(10_000, 40_000)}


def write_table(path, rows):
    """Distinct comments of 12 words, a fifth of them spam, sorted by label."""
    chance = random.Random(0)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["author", "text", "label"])
        for number in range(rows):
            label = "spam" if number < rows // 5 else "ham"
            text = " ".join(f"w{word:x}" for word in chance.choices(VOCABULARY[label], k=12))
            table.writerow([f"user{chance.randrange(rows)}", text, label])


def measure(site, rows, *arguments):
    command = [HAMSIFT, *map(str, arguments)]
    process = subprocess.Popen(command, env=site.environment(), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"{rows:9,} rows  {arguments[0]:6} {megabytes:4.0f} MB {seconds:6.1f} CPU-s", flush=True)


def main():
    for rows in map(int, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            site = Site(Path(folder))
            write_table(table := site.folder / "comments.csv", rows)
            measure(site, rows, "train", "--table", table)
            assert site.sql("SELECT count(*) FROM reports WHERE in_force = 1") == [(rows,)]
            measure(site, rows, "export", "lessons", "--format", "csv")
            print(f"{rows:9,} rows  ledger {site.ledger_bytes() / 2**20:4.0f} MB", flush=True)


if __name__ == "__main__":
    main()
