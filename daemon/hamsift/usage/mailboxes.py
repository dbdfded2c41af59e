"""What users' mailboxes teach, night after night, without teaching our own verdicts back."""

import contextlib
import re
import struct
from collections.abc import Iterator
from functools import partial

from hamsift.core.content.tagging import issued_id
from hamsift.core.ids import key_of
from hamsift.core.learning.learner import Learner
from hamsift.core.learning.lookup import Finder
from hamsift.core.ledger import facts, reports
from hamsift.core.ledger.facts import Fact
from hamsift.core.records import NOT_STORED, StoredMessage
from hamsift.core.report import Rank, Reason, Reference, Report, Source
from hamsift.settings import Settings
from hamsift.sources.mail import Mail
from hamsift.sources.plan import Chosen, ImportPlan, LastRead
from hamsift.sources.roles import FolderRole
from hamsift.store import migrations, open_database
from hamsift.store.database import Database
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.message import header_values

OUR_JUNK = "in Junk on our own verdict"
UNREAD = "unread, so nobody has confirmed it"
TRAPPED = "kept, but sent to a trap address too"
FLAGGED = "flagged as spam, and nobody is known to have rescued it"

_TIME = struct.Struct("!d")
_OUR_JUNK_STATUS = re.compile(r"\s*Yes, score=\S+\s+probability=\S+\s+label=")


@contextlib.contextmanager
def last_readings(settings: Settings) -> Iterator[LastRead]:
    """The times are in the ledger, so a restored ledger learns again what it has lost."""
    with contextlib.closing(open_database(settings)) as db:
        is_current = migrations.version_if_made(db) == migrations.FORMAT
        yield partial(_last_read, db) if is_current else lambda _: 0.0


def _last_read(db: Database, folder: int) -> float:
    value = facts.value(db, FactKind.FOLDER_READ, folder)
    return _TIME.unpack(value)[0] if value else 0.0


def note_read(learner: Learner, plan: ImportPlan) -> None:
    """A folder that could not be read whole is left for the next run."""
    with learner.transaction() as begun:
        for folder in plan.folders:
            if folder.is_whole and folder.role not in (FolderRole.SKIP, FolderRole.OTHER):
                fact = Fact(
                    FactKind.FOLDER_READ, folder.key, _TIME.pack(plan.now), key_of(folder.user)
                )
                begun.set_fact(fact)


def report_on(learner: Learner, chosen: Chosen, mail: Mail, about: Reference) -> Report | str:
    """Give the report that a message's place amounts to, or the reason why it gives none.

    Mail from before hamsift was sorted without it, and so is an import.
    """
    role, raw = chosen.folder.role, mail.wrapper or mail.raw
    # A mail server that asks by the spamd protocol may write no header of ours.
    found = Finder(learner.db, [about]).find(about, Source.MAILBOX)
    said = found.said if isinstance(found, StoredMessage) else None
    is_judged = bool(said or issued_id(raw))
    we_junked = said in learner.settings.junk or any(
        map(_OUR_JUNK_STATUS.match, header_values(raw, "x-spam-status"))
    )
    taught_by = _source_of_lesson(learner.db, found)
    # Junk that an earlier run found rescued has been put back by its owner.
    if role is FolderRole.SPAM and we_junked and taught_by != Source.MAILBOX:
        return OUR_JUNK
    if role is FolderRole.HAM:
        if taught_by == Source.TRAP:
            return TRAPPED
        flags = header_values(raw, "x-spam-flag")
        is_flagged = we_junked or any(flag.strip().lower() == "yes" for flag in flags)
        # With no Junk folder, flagged mail was delivered to the inbox, and not moved there.
        if is_flagged and not (chosen.is_read and chosen.folder.has_junk_beside):
            return FLAGGED
        if is_judged and not chosen.is_read:
            return UNREAD
    if is_judged:
        return Report(role.value, Source.MAILBOX, about, rank=Rank.INFERRED)
    return Report(role.value, Source.IMPORT, about, is_routine=True)


def _source_of_lesson(db: Database, found: StoredMessage | Reason) -> str:
    if isinstance(found, Reason) or found.id == NOT_STORED:
        return ""
    return next((each.source for each in reports.about(db, found.id) if each.in_force), "")
