"""Mail to a trap address is spam. Anyone who knows the address can write to it, so it is sifted."""

from hamsift.campaigns import membership
from hamsift.core.content.headers import is_bounce_or_automatic_reply, is_bounce_sender
from hamsift.core.ids import DAY, key_of
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import reports, verdicts
from hamsift.core.message import MAIL_PATH, Incoming, Text
from hamsift.core.records import StoredVerdict
from hamsift.core.report import Rank, Reason, Reference, Report, Source
from hamsift.core.verdict import Note
from hamsift.senders.arrivals import latest_arrivals
from hamsift.senders.identity import sender_of, server_of
from hamsift.senders.outgoing import MAX_HEADER_BYTES
from hamsift.settings import Settings
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.message import Excerpt
from hamsift_filters.message.addresses import addresses_in, domain_of, plain

# These bound what a flood can teach in 24 hours.
DAILY_PER_CAMPAIGN = 3
DAILY_PER_DOMAIN = 50
DAILY_PER_SITE = 500

_VOUCHING = (Note.ALLOWED, Note.PERSONAL, Note.REPORTED, Note.REPLY, Note.CORRESPONDENT)
_TODAYS = (
    "FROM reports JOIN messages ON messages.id = reports.message "
    "LEFT JOIN copies ON copies.verdict = messages.name "
    f"WHERE reporter = '({Source.TRAP})' AND at > ? AND at < ?"
)


def is_trapped(incoming: Incoming, settings: Settings) -> bool:
    """A bounce is not trapped, since anyone can have a good server send one to a forged sender."""
    traps, envelope, raw = settings.feedback.trap_addresses, incoming.envelope, incoming.content
    if not traps or incoming.inlet not in MAIL_PATH or isinstance(raw, Text):
        return False
    # A trap may be one +tag of an address that is in use.
    written = {name for each in envelope.recipients for name in (each.lower(), plain(each))}
    return (
        any(trap.lower() in written for trap in traps)
        and not (envelope.sender is not None and is_bounce_sender(envelope.sender))
        and not is_bounce_or_automatic_reply(raw[:MAX_HEADER_BYTES])
    )


def report_for(begun: Transaction, verdict_id: str) -> Report | None:
    """Give the report that a trapped mail amounts to, unless a copy of it has given one."""
    if not (row := verdicts.get(begun.db, verdict_id)):
        return None
    content = key_of(Source.TRAP, row.fingerprint)
    if reports.was_delivered(begun.db, content):
        return None
    flaw = Reason.KNOWN_GOOD if _seems_good(begun, row) else None
    flaw = flaw or (Reason.ENOUGH if _is_one_too_many(begun, row) else None)
    return Report(
        "spam", Source.TRAP, Reference(row.id), rank=Rank.INFERRED, delivery=content, flaw=flaw
    )


def _seems_good(begun: Transaction, row: StoredVerdict) -> bool:
    """The score has no say here, because spam that scores as ham has the most to teach."""
    db, junk = begun.db, begun.settings.junk
    sender = sender_of(row.excerpt, server_of(row.excerpt))
    if sender.on_discussion_list or (row.note in _VOUCHING and row.label not in junk):
        return True
    if not sender.is_disproved and latest_arrivals(db, FactKind.VOICES, key_of(sender.address), 1):
        return True
    namesakes = verdicts.by_origin(db, row.origin) if row.origin is not None else []
    copies = [each.id for each in namesakes if each.fingerprint == row.fingerprint]
    taught = reports.taught_labels(db, reports.reported_among(db, copies))
    return not junk.issuperset(taught.values())


def _is_one_too_many(begun: Transaction, row: StoredVerdict) -> bool:
    db = begun.db
    todays = db.run(f"SELECT name, campaign {_TODAYS}", begun.now - DAY, begun.now + DAY)
    if len(todays) >= DAILY_PER_SITE:
        return True
    campaign = membership.of_verdicts(db, [row.id]).get(row.id)
    if campaign and sum(each == campaign for _, each in todays) >= DAILY_PER_CAMPAIGN:
        return True
    domains = [_domain(each.excerpt) for each in verdicts.with_ids(db, [n for n, _ in todays])]
    return domains.count(_domain(row.excerpt)) >= DAILY_PER_DOMAIN


def _domain(excerpt: Excerpt) -> str:
    return domain_of(next(iter(addresses_in(excerpt.header("from"))), ""))
