"""A filter that the site trusts has called it spam. Its "not spam" counts for nothing."""

from hamsift.domain.decision import Note
from hamsift.policy.case import Case, Ruling


def upstream(case: Case) -> Ruling | None:
    if not case.is_flagged_upstream:
        return None
    grounds = f"the filter before us marked it with {case.envelope.upstream_flag}"
    return Ruling(case.junk_label, Note.UPSTREAM, grounds)
