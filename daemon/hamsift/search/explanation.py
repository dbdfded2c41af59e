"""One message: the verdict it got and why, what people said since, and what decides it now."""

from dataclasses import dataclass
from itertools import chain
from typing import Annotated, TypedDict

from msgspec import Meta

from hamsift.campaigns import membership
from hamsift.core.author import Author
from hamsift.core.learning import following, lookup
from hamsift.core.learning.history import History
from hamsift.core.ledger import provenance, verdicts
from hamsift.core.message import Envelope
from hamsift.core.records import NO_AUDIENCE, StoredMessage, StoredReport, StoredVerdict
from hamsift.core.report import Reason, Reference, Source
from hamsift.core.verdict import (
    Fate,
    FateName,
    Note,
    PassedOver,
    ScoringJson,
    Seconds,
    Verdict,
    VerdictJson,
    finite,
    verdict_json,
)
from hamsift.core.view import View
from hamsift.search import story, wording
from hamsift.senders.identity import author_of, sender_of
from hamsift_filters.message import Excerpt
from hamsift_filters.message.addresses import patterns_for, plain
from hamsift_filters.models import Clue

SCOPES_OFFERED = 20


class ClueJson(TypedDict):
    """A passage of a message, and its pull on the score."""

    field: str
    passage: Annotated[str, Meta(description="A passage of the body is empty for a helpdesk.")]
    says: Annotated[str, Meta(description="The clue is put for people. Its wording may change.")]
    pull: Annotated[float | None, Meta(description="A positive pull is toward junk.")]


class ExplanationJson(VerdictJson):
    """A verdict as it was given, and as it would be now."""

    grounds: Annotated[str | None, Meta(description="What the deciding rule rested on.")]
    passed_over: Annotated[
        tuple[PassedOver, ...], Meta(description="The entries and lessons that did not apply.")
    ]
    time: Seconds | None
    inlet: str | None
    fate: FateName
    action: Annotated[str | None, Meta(description="hamsift chose `pass`, `tag` or `reject`.")]
    shadowed: Annotated[bool | None, Meta(description="Whether it was given in shadow mode.")]
    attempts: Annotated[
        list[story.AttemptJson], Meta(description="This verdict and its retries, oldest first.")
    ]
    decided_by: Annotated[
        story.SaidJson | None, Meta(description="The report that decided this verdict.")
    ]
    reports: Annotated[list[story.SaidJson], Meta(description="The newest report comes first.")]
    campaign: str | None
    envelope: Envelope | None
    reported: Annotated[str | None, Meta(description="The label of the lesson in force.")]
    now: ScoringJson
    clues: list[ClueJson]
    clues_then: Annotated[
        list[ClueJson] | None, Meta(description="The clues at the time, if they are still known.")
    ]


@dataclass(frozen=True, slots=True)
class Explanation:
    name: str
    excerpt: Excerpt
    given: StoredVerdict | None
    """This is the verdict at the time, if there was one and it has not expired."""
    clues_then: list[Clue] | None
    """The clues are None if the model as it was then cannot be worked out any more."""
    attempts: list[story.Attempt]
    """The attempts are this verdict and those on its retries, oldest first."""
    decided_by: story.Said | None
    reports: list[story.Said]
    """The reports are on the message and on its copies, newest first."""
    campaign: str | None
    lesson: StoredReport | None
    now: Verdict
    clues: list[Clue]
    text_author: Author | None
    """A text can be listed by this author. A mail has senders instead."""

    @property
    def settled(self) -> story.Attempt | None:
        """Give this attempt or, if it was deferred, the one that says where the message is now."""
        since = [each for each in self.attempts if each.id >= self.name]
        return next(
            (each for each in since if each.fate != Fate.DEFERRED), since[-1] if since else None
        )

    @property
    def decides_now(self) -> StoredReport | None:
        """The report that would decide it today, if that is on this very message and no copy."""
        now, lesson = self.now, self.lesson
        if now.note not in (Note.REPORTED, Note.PERSONAL):
            return None
        if now.lesson:
            own = (said.report for said in self.reports if said.about == self.name)
            return next((report for report in own if report.id == now.lesson), None)
        is_heard = lesson and lesson.label == now.label and lesson.audience != NO_AUDIENCE
        return lesson if is_heard else None

    @property
    def passed_over(self) -> tuple[PassedOver, ...]:
        return self.given.entries_passed_over if self.given else self.now.passed_over

    @property
    def author(self) -> str:
        """The sender's other messages are found by this name, which may be empty."""
        return author_of(self.excerpt) or (self.given and self.given.envelope.sender) or ""

    @property
    def senders(self) -> list[str]:
        """The message's sender can be listed by these patterns."""
        sender = sender_of(self.excerpt)
        patterns = patterns_for(sender.tagged)
        domain = next((each for each in patterns if each.startswith("@")), "")
        return list(filter(None, dict.fromkeys((sender.author, sender.tagged, domain))))

    @property
    def recipients(self) -> list[str]:
        """The message's sender can be listed for these scopes, besides the whole site."""
        addresses = self.given.envelope.recipients[:SCOPES_OFFERED] if self.given else ()
        scopes = [patterns_for(plain(each))[:2] for each in addresses if "@" in each]
        return list(dict.fromkeys(chain.from_iterable(scopes)))

    def as_json(self) -> ExplanationJson:
        given, now, then = self.given, self.now, self.clues_then
        verdict = given or now
        return {
            "id": given.id if given else None,
            **verdict_json(verdict.label, verdict.score, verdict.note, verdict.threshold),
            "grounds": verdict.grounds or None,
            "passed_over": self.passed_over,
            "time": given.at if given else None,
            "inlet": given.inlet if given else None,
            "fate": given.fate if given else None,
            "action": given.action if given else None,
            "shadowed": None if not given or given.shadowed is None else bool(given.shadowed),
            "attempts": [each.as_json() for each in self.attempts],
            "decided_by": self.decided_by.as_json() if self.decided_by else None,
            "reports": [each.as_json() for each in self.reports],
            "campaign": self.campaign,
            "envelope": given.envelope if given else None,
            "reported": self.lesson.label if self.lesson else None,
            "now": verdict_json(now.label, now.score, now.note, now.threshold),
            "clues": _clues_json(self.clues),
            "clues_then": None if then is None else _clues_json(then),
        }


def explain_named(view: View, name: str) -> Explanation | None:
    with view.db.reading():
        message = lookup.by_name(view.db, name)
        return _explain(view, message) if message else None


def explain_by_id(view: View, reference: Reference) -> Explanation | None:
    """The message is sought by our id, and then by the publisher's."""
    with view.db.reading():
        message = lookup.Finder(view.db, [reference]).find(reference, Source.API)
        return None if isinstance(message, Reason) else _explain(view, message)


def explain_referenced(view: View, reference: Reference) -> Explanation | Reason:
    """A command waits a moment for a verdict that is only just being stored."""
    lookup.wait_for_verdict(view.db, reference)
    with view.db.reading():
        message = lookup.Finder(view.db, [reference]).find(reference, Source.COMMAND)
        if isinstance(message, Reason):
            return message
        return _explain(view, message)


def _explain(view: View, message: StoredMessage) -> Explanation:
    history = History.read(view.db, message)
    excerpt, given = message.excerpt, verdicts.get(view.db, message.name)
    taught_by = provenance.publishers(view.db, [message.name]).get(message.name, {""})
    envelope = given.envelope if given else Envelope(publisher=min(taught_by))
    return Explanation(
        name=message.name,
        excerpt=excerpt,
        given=given,
        clues_then=_clues_then(view, given, excerpt) if given else None,
        attempts=story.attempts(view.db, given) if given else [],
        decided_by=story.deciding_report(view.db, given) if given else None,
        reports=story.reports_around(view.db, message, history.reports),
        campaign=membership.of_verdicts(view.db, [message.name]).get(message.name),
        lesson=history.lesson,
        now=view.policy.judge(excerpt, envelope),
        text_author=Author.of(excerpt, envelope.publisher, view.settings),
        clues=view.policy.scorer.clues(excerpt),
    )


def _clues_then(view: View, given: StoredVerdict, excerpt: Excerpt) -> list[Clue] | None:
    if given.last_change is None:
        return None
    counts = following.wound_back(view.db, view.counts, given.last_change)
    if counts is None:
        return None
    with counts.lock:
        return counts.model.explain(excerpt)


def _clues_json(clues: list[Clue]) -> list[ClueJson]:
    return [
        {
            "field": clue.field,
            "passage": clue.passage,
            "says": str(wording.clue(clue)),
            "pull": finite(clue.pull),
        }
        for clue in clues
    ]
