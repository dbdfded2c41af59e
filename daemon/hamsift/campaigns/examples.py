"""The examples by which the copies of a labelled campaign are known. They belong to a report."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from hamsift.campaigns import membership
from hamsift.store.database import Database

_WITH_REPORTS = "campaign_examples AS examples JOIN reports ON reports.id = report"
_STANDS = "withdrawn_at IS NULL"


class CampaignLabel(msgspec.Struct, frozen=True, array_like=True):
    """A person gave a campaign this label. Its copies are known by the examples."""

    label: str
    lesson: int
    campaign: str
    sketches: bytes
    domains: frozenset[int]
    """The examples came from these origins, each a domain with the state of its claim."""


class LabelInForce(NamedTuple):
    label: str
    lesson: int
    at: float
    by: str


class Example(NamedTuple):
    report: int
    verdict: str
    campaign: str
    """The campaign had this id when it was labelled."""
    sender: int | None
    domain: int
    sketch: bytes


def replace_examples(db: Database, report_id: int, examples: Sequence[Example]) -> None:
    db.run("DELETE FROM campaign_examples WHERE report = ?", report_id)
    db.insert("campaign_examples", examples)


def has_examples(db: Database, report_id: int) -> bool:
    return bool(db.run("SELECT 1 FROM campaign_examples WHERE report = ? LIMIT 1", report_id))


def of_report(db: Database, report_id: int) -> CampaignLabel | None:
    """Returns the label that the report gave a campaign, or None unless the report stands."""
    sql = f"SELECT label, campaign, sketch, domain FROM {_WITH_REPORTS} WHERE report = ?"
    if not (rows := db.run(f"{sql} AND {_STANDS}", report_id)):
        return None
    labels, names, sketches, domains = zip(*rows, strict=True)
    return CampaignLabel(labels[0], report_id, names[0], b"".join(sketches), frozenset(domains))


def standing(db: Database) -> dict[str, list[LabelInForce]]:
    """Returns each campaign's labels under the id that it has today, with the latest last."""
    rows = db.run(
        "SELECT DISTINCT coalesce(copies.campaign, examples.campaign), reports.label, report, at, "
        f"reporter FROM {_WITH_REPORTS} LEFT JOIN copies ON copies.verdict = examples.verdict "
        f"WHERE {_STANDS} ORDER BY report"
    )
    labels: dict[str, list[LabelInForce]] = {}
    for campaign, *label in rows:
        labels.setdefault(campaign, []).append(LabelInForce(*label))
    return labels


def covering(db: Database, verdict_ids: Sequence[str]) -> set[str]:
    """Returns those of the verdicts that are in a labelled campaign."""
    placed = membership.of_verdicts(db, verdict_ids)
    labelled = standing(db) if placed else {}
    return {verdict for verdict, campaign in placed.items() if campaign in labelled}


def report_times(db: Database) -> list[tuple[int, float | None]]:
    """Lists the reports that have examples, newest first. An undone or purged one has no time."""
    return db.run(
        "SELECT DISTINCT report, at FROM campaign_examples LEFT JOIN reports "
        f"ON reports.id = report AND ({_STANDS} OR withdrawn_by IS NOT NULL) ORDER BY report DESC"
    )


def traces(db: Database) -> list[tuple[int, str, int | None, bool]]:
    """Returns each example's report, verdict and sender, and whether the report is gone."""
    return db.run(
        "SELECT report, verdict, sender, reports.id IS NULL "
        "FROM campaign_examples LEFT JOIN reports ON reports.id = report"
    )


def delete_example(db: Database, report_id: int, verdict_id: str) -> None:
    db.run("DELETE FROM campaign_examples WHERE report = ? AND verdict = ?", report_id, verdict_id)
