"""docs/reference/metrics.md against a real scrape."""

import re
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hamsift.core.verdict import Deferral

MANUAL = (Path(__file__).parents[3] / "docs/reference/metrics.md").read_text()


def documented():
    """The labels of each name in the tables."""
    rows = (line.split("|") for line in MANUAL.splitlines() if line.startswith("| `hamsift_"))
    return {
        name: set(re.findall(r"`(\w+)`", labels))
        for _, names, labels, *_ in rows
        for name in re.findall(r"`(\w+)`", names)
    }


@pytest.mark.parametrize("workers", [1, 2])
def test_the_manual_lists_exactly_what_is_exported(site, workers):
    _, page = site.set({"workers": workers}).start().get("/metrics")
    exported = {
        family.name + "_total" * (family.type == "counter"): {
            label for sample in family.samples for label in sample.labels if label != "le"
        }
        for family in text_string_to_metric_families(page.decode())
        if not family.name.startswith("process_")
    }
    assert exported == documented()


def test_the_manual_lists_every_reason_to_defer():
    assert not [reason for reason in Deferral if f"`{reason}`" not in MANUAL]
