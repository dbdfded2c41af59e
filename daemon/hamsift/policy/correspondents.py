"""Mail from those to whom the recipient has written."""

from hamsift.content.senders import cited_ids
from hamsift.domain.decision import Note
from hamsift.domain.facts import Kind
from hamsift.policy.case import Case, Ruling

# In log-odds. It is not endless, because a correspondent's account may be stolen.
ALLOWANCE = 10.0


def reply(case: Case) -> Ruling | None:
    """A Message-ID is no secret, so the answer must also come from where the message went."""
    if not (case.opinion and _is_correspondent(case)):
        return None
    for cited in cited_ids(case.opinion.excerpt):
        if case.counts.known.has(Kind.SENT, case.recipient, case.sender.address, cited):
            grounds = f"it answers <{cited}>, which {case.recipient} sent to {case.sender.address}"
            return Ruling(case.ham_label, Note.REPLY, grounds)
    return None


def correspondent(case: Case) -> Ruling | None:
    if not (case.opinion and case.opinion.ready and _is_correspondent(case)):
        return None
    grounds = (
        f"{case.recipient} has written to {case.sender.address}, "
        f"so junk needs a score of {case.thresholds.spam + ALLOWANCE:+.2f}"
    )
    return Ruling(case.label_by_score(ALLOWANCE), Note.CORRESPONDENT, grounds)


def _is_correspondent(case: Case) -> bool:
    written_to = case.counts.known.has(Kind.CORRESPONDENT, case.recipient, case.sender.address)
    return written_to and not case.may_be_forged
