"""What the maker of the format 1 fixture and the tests of it share."""

import json
import subprocess
import sys
from pathlib import Path

ARCHIVE = Path(__file__).with_name("ledger_1.tar.xz")
ANSWERS = Path(__file__).with_name("ledger_1.json")

# The fixture ages, and nothing in it may expire. Tallies are kept while they may still settle.
DECADES = 20_000
SETTINGS = {
    "labels.phishing.junk": True,
    "thresholds.spam": 0.98,
    "ledger.verdict_days": DECADES,
    "ledger.lesson_days": DECADES,
    "quality.settle_hours": DECADES * 24,
}


def lines(site, *arguments):
    return [json.loads(line) for line in site.run(*arguments, "--json").stdout.splitlines()]


def imports(mail):
    """The arguments of each `train` whose lessons all still stand."""
    return [
        ["--spam", mail / "spam", "--ham", mail / "ham", "--label", "phishing", mail / "phishing"],
        ["--kind", "text", "--spam", mail / "spam-texts", "--ham", mail / "ham-texts"],
    ]


def run_patched(site, patch, *arguments, python=sys.executable, env=None):
    """Runs a command in a process that has first run the code `patch`."""
    code = f"{patch}\nimport runpy\nrunpy.run_module('hamsift', run_name='__main__')"
    command = [python, "-c", code, *map(str, arguments)]
    return subprocess.run(
        command, env=site.environment(env), capture_output=True, text=True, timeout=120
    )


def quality_at(site, moment, python=sys.executable):
    """The confusion matrices of `stats` at that time, since later the windows are empty.

    The audited basis is left out: it is an estimate, which a release may improve.
    """
    clock, settled = f"import time; time.time = lambda: {moment}", "HAMSIFT_QUALITY__SETTLE_HOURS"
    result = run_patched(site, clock, "stats", "--json", python=python, env={settled: "0"})
    assert result.returncode == 0, result.stderr
    cells = ("true_positives", "false_positives", "false_negatives", "true_negatives")
    return {
        f"{row['window']} {row['basis']}": [row[cell] for cell in cells]
        for row in json.loads(result.stdout)["quality"]
        if row["basis"] in ("labelled", "assumed") and row["window"] in ("1h", "24h", "7d", "30d")
    }
