"""Mail that a user answers is ham."""

import re
from typing import NamedTuple

from hamsift.core.content.headers import FORWARD_PREFIXES, REPLY_PREFIXES
from hamsift.core.content.tagging import Raw
from hamsift.core.ids import DAY, key_of
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import reports, verdicts
from hamsift.core.message import Envelope, origin_for
from hamsift.core.records import StoredVerdict
from hamsift.core.report import Rank, Reason, Reference, Report, Source
from hamsift.core.verdict import Fate
from hamsift.senders.outgoing import MAX_HEADER_BYTES, SentMail
from hamsift_filters.message import Excerpt, header_values
from hamsift_filters.message.addresses import addresses_in, plain

# These bound what a stolen account, or several, can teach in 24 hours.
DAILY_PER_USER = 20
DAILY_PER_SITE = 1000

_CITED = re.compile(r"<[^<>]+>")
_FORWARD = re.compile(rf"\W*({FORWARD_PREFIXES})\s*[:\uff1a]", re.IGNORECASE)
_REPLY = re.compile(rf"\W*({REPLY_PREFIXES})\s*[:\uff1a]", re.IGNORECASE)
_REBUFF = re.compile(
    r"\W*(?:please\W+)?stop(?:\W+(?:it|this|now|please))*\W*$"
    r"|.*\b(?:unsubscribe|opt[ -]?out|(?:remove|take) (?:me|us|my e?-?mail|my address) (?:from|off)"
    r"|remove(?: me)?\W*$|(?:stop|do not|don.t) (?:spam|e-?mail|mail|send|writ|contact)"
    r"|not interested|spam|scam|phishing|abmelden|austragen|désinscri|désabonn|darme de baja)",
    re.IGNORECASE,
)
# A rebuff comes at once. Further down, the words may be those of the quoted mail.
_OPENING_CHARS = 120


class Answer(NamedTuple):
    """An answer is an outgoing mail that cites another."""

    sent: SentMail
    account: str
    """The account is the login or, failing that, the envelope sender."""
    beginning: bytes


def answer_in(raw: Raw, envelope: Envelope, sent: SentMail) -> Answer | None:
    """This reads only one header, since the mail is waiting. The rest is read behind it."""
    beginning = bytes(raw[:MAX_HEADER_BYTES])
    if not header_values(beginning, "in-reply-to"):
        return None
    return Answer(sent, plain(envelope.login or envelope.sender or ""), beginning)


def report_for(begun: Transaction, answer: Answer, excerpt: Excerpt) -> Report | None:
    """Give the report that an answer amounts to, if it answers a mail that its author received."""
    if not (_is_written_back(begun, excerpt) and (copies := _answered(begun, answer, excerpt))):
        return None
    own = next(row for row in copies if _was_delivered_to(row, answer.sent.users))
    # All the copies share one lesson, so that a report on any of them outranks it.
    name = next(iter(reports.reported_among(begun.db, [row.id for row in copies])), own.id)
    account = key_of(Source.REPLY, answer.account)
    flaw = _why_not(begun, own, excerpt, account)
    return Report(
        "ham", Source.REPLY, Reference(name), rank=Rank.INFERRED, delivery=account, flaw=flaw
    )


def _is_written_back(begun: Transaction, excerpt: Excerpt) -> bool:
    """Many mail programs write In-Reply-To in a forward too, and so do mailing lists."""
    named = addresses_in(f"{excerpt.header('to')}, {excerpt.header('cc')}")
    return not (
        _FORWARD.match(excerpt.header("subject"))
        or excerpt.header("list-id")
        or any(map(begun.settings.label_reported_to, named))
    )


def _answered(begun: Transaction, answer: Answer, excerpt: Excerpt) -> list[StoredVerdict]:
    """Give the verdicts on the answered mail, whichever of the site's users they were for."""
    if not (cited := _CITED.search(excerpt.header("in-reply-to"))):
        return []
    namesakes = verdicts.by_origin(begun.db, origin_for(cited[0]))
    fingerprints = {
        row.fingerprint
        for row in namesakes
        if _was_delivered_to(row, answer.sent.users) and _goes_back(answer.sent, row.excerpt)
    }
    # A spammer can borrow the Message-ID of good mail, and then nothing tells which was answered.
    if len(fingerprints) != 1:
        return []
    return [row for row in namesakes if row.fingerprint in fingerprints]


def _was_delivered_to(row: StoredVerdict, users: set[str]) -> bool:
    return row.fate == Fate.PASSED and not users.isdisjoint(map(plain, row.envelope.recipients))


def _goes_back(sent: SentMail, original: Excerpt) -> bool:
    """A mail to anyone else is about the original, as "Is this real?" to a helpdesk is."""
    ways_back = ", ".join(map(original.header, ("from", "reply-to", "list-post")))
    return not set(addresses_in(ways_back)).isdisjoint(map(plain, sent.recipients))


def _why_not(
    begun: Transaction, original: StoredVerdict, answer: Excerpt, account: int
) -> Reason | None:
    junk, since = begun.settings.junk, begun.now - DAY
    if _is_rebuff(answer):
        return Reason.REBUFF
    ruled_junk = original.note and original.label in junk
    if ruled_junk or begun.counts.remembered.get(original.fingerprint) in junk:
        return Reason.KNOWN_JUNK
    if (
        reports.count_deliveries(begun.db, account, since) >= DAILY_PER_USER
        or reports.count_since(begun.db, f"({Source.REPLY})", since) >= DAILY_PER_SITE
    ):
        return Reason.ENOUGH
    return None


def _is_rebuff(answer: Excerpt) -> bool:
    """Say whether the user asks to be left alone, in the first line or in a new subject."""
    opening = answer.text.strip().partition("\n")[0].partition(">")[0]
    subject = answer.header("subject")
    own_words = [opening] if _REPLY.match(subject) else [opening, subject]
    return any(_REBUFF.match(words[:_OPENING_CHARS]) for words in own_words)
