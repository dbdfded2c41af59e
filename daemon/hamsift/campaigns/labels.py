"""Labelling a whole campaign.

One copy is taught, by a reviewer's report like any other. The sketches of a few varied copies are
stored with that report, and become a fact by which every worker knows later copies. The fact lasts
only while the report stands, so whatever takes the report back takes the label back too.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from hamsift.campaigns import examples, membership
from hamsift.campaigns.examples import Example
from hamsift.campaigns.grouping import sender_key
from hamsift.campaigns.rule import origin_key
from hamsift.core.ids import DAY, key_of
from hamsift.core.learning.learner import Learner
from hamsift.core.learning.transaction import Pending, Transaction
from hamsift.core.ledger import messages, reports, selections, verdicts
from hamsift.core.ledger.facts import Fact
from hamsift.core.records import DAMAGED, StoredVerdict
from hamsift.core.report import (
    Outcome,
    Rank,
    Receipt,
    ReceiptJson,
    Reference,
    Report,
    Selection,
    Source,
)
from hamsift.senders.identity import sender_of
from hamsift.settings import Settings
from hamsift.store.database import Database
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.copies import sketch, spread

COPIES_READ = 300
EXAMPLES = 24
# Further examples are kept so that this many of the senders' domains have one.
DOMAINS = 8
# Past this, the oldest labels lapse. Each takes up to 8 KB in every worker.
MOST_LABELS = 500


class LabelledJson(ReceiptJson):
    """The receipt for the one copy of a campaign that was taught."""

    campaign: str
    lesson: int | None


class Labelled(NamedTuple):
    """This is what came of labelling a campaign."""

    campaign: str
    receipt: Receipt
    """The receipt is for the one copy that was taught."""
    lesson: int | None
    """The lesson is None if the report was refused."""

    def as_json(self) -> LabelledJson:
        return {"campaign": self.campaign, "lesson": self.lesson, **self.receipt.as_json()}


class LabelChanges(Pending):
    def __init__(self, transaction: Transaction) -> None:
        super().__init__(transaction)
        self._outdated: set[int] = set()

    def note_report(self, report_id: int) -> None:
        if examples.has_examples(self.transaction.db, report_id):
            self._outdated.add(report_id)

    def finish(self) -> None:
        for report_id in self._outdated:
            label = examples.of_report(self.transaction.db, report_id)
            value = msgspec.msgpack.encode(label) if label else None
            self.transaction.set_fact(Fact(FactKind.CAMPAIGN, report_id, value))


def label_campaign(learner: Learner, name: str, label: str, reporter: str = "") -> Labelled | None:
    """Returns None if there is no such campaign."""
    with learner.transaction() as begun:
        return _label(learner, begun, name, label, reporter)


def _label(
    learner: Learner, transaction: Transaction, name: str, said: str, reporter: str
) -> Labelled | None:
    db = transaction.db
    campaign = membership.named(db, name)
    if not (campaign and (copies := _latest_copies(db, campaign))):
        return None
    # A change of mind replaces the earlier lesson, and adds no second one.
    earlier = tuple(each.lesson for each in examples.standing(db).get(campaign, ()))
    taught = _taught_copy(db, earlier[-1]) if earlier else copies[0].id
    report = Report(said, Source.CAMPAIGN, Reference(taught), reporter, rank=Rank.REVIEWER)
    (receipt,) = learner.teach(transaction, [report])
    if receipt.outcome is Outcome.REFUSED:
        return Labelled(campaign, receipt, None)
    message = messages.named(transaction.db, taught)
    assert message
    lesson = max(
        each.id
        for each in reports.about(db, message.id)
        if each.stands and each.source == Source.CAMPAIGN
    )
    # A replaced label must not return when the new one is undone.
    for replaced in selections.selected(db, Selection(earlier)):
        if replaced.id != lesson:
            transaction.undo(replaced)
    server = transaction.settings.model.authserv_id
    examples.replace_examples(db, lesson, _examples(lesson, campaign, copies, server))
    transaction.pending(LabelChanges).note_report(lesson)
    return Labelled(campaign, receipt, lesson)


def expire_labels(transaction: Transaction, settings: Settings, limit: int) -> int:
    """A label's examples are kept no longer than verdicts are. Its lesson stays."""
    db, before = transaction.db, transaction.now - settings.ledger.verdict_days * DAY
    times = examples.report_times(db)
    kept = set([report for report, at in times if at is not None and at >= before][:MOST_LABELS])
    lapsed = [report for report, _ in times if report not in kept][:limit]
    for report in lapsed:
        transaction.pending(LabelChanges).note_report(report)
        examples.replace_examples(db, report, [])
    return len(lapsed)


def purge_examples(transaction: Transaction, names: Sequence[str], user: str) -> int:
    """Erases examples of the verdicts, the sender and purged reports. Counts the sender's."""
    db, purged, senders = transaction.db, set(names), {key_of(user)} if user else set()
    count = 0
    for report, verdict, sender, report_is_gone in examples.traces(db):
        if report_is_gone or verdict in purged or sender in senders:
            transaction.pending(LabelChanges).note_report(report)
            examples.delete_example(db, report, verdict)
            count += sender in senders and verdict not in purged
    return count


def _latest_copies(db: Database, campaign: str) -> list[StoredVerdict]:
    rows = verdicts.with_ids(db, membership.latest(db, campaign, COPIES_READ))
    return sorted((row for row in rows if row.excerpt != DAMAGED), reverse=True)


def _taught_copy(db: Database, lesson: int) -> str:
    (report,) = reports.select(db, "WHERE id = ?", lesson)
    return messages.of_report(db, report.message).name


def _examples(
    lesson: int, campaign: str, copies: list[StoredVerdict], server: str
) -> list[Example]:
    excerpts = [row.excerpt for row in copies]
    senders = [sender_of(each, server) for each in excerpts]
    sketches = sketch(excerpts)
    domains = [origin_key(sender.domain, sender.checks.claim) for sender in senders]
    by_domain = [domains.index(domain) for domain, _ in Counter(domains).most_common(DOMAINS)]
    return [
        Example(
            lesson,
            copies[place].id,
            campaign,
            sender_key(excerpts[place]),
            domains[place],
            sketches[place].tobytes(),
        )
        for place in {0, *spread(sketches, EXAMPLES), *by_domain}
    ]
