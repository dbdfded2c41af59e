"""The rules that the operator writes: exempt recipients, and senders to allow or block."""

from hamsift.domain.addresses import patterns_for, plain
from hamsift.domain.decision import Note
from hamsift.domain.facts import SITE, Kind, Listing
from hamsift.policy.case import Case, Ruling
from hamsift_filters.message.hosts import mail_owner


def exempt(case: Case) -> Ruling | None:
    """Complaints quote spam, and must reach someone all the same."""
    names = (case.recipient.partition("@")[0], *patterns_for(case.recipient))
    for name in names:
        if name in case.settings.policy.exempt_recipients:
            return Ruling("ham", Note.EXEMPT, f"{name} is in policy.exempt_recipients")
    return None


def listed(case: Case) -> Ruling | None:
    """The nearest scope decides, and within it the nearest pattern. In a tie, blocking wins."""
    if not (case.settings.listings or case.counts.known.has_any(Kind.LISTING)):
        return None
    author, courier = case.sender.address, plain(case.envelope.sender or "")
    authors, couriers = patterns_for(author), patterns_for(courier)
    own = {*authors, *couriers}
    if not case.settings.listings and case.counts.known.listed.keys().isdisjoint(own):
        return None
    patterns = sorted(own, key=lambda each: (each[0] == "@", -len(each), each))
    for scope in (*patterns_for(case.recipient), SITE):
        for pattern in patterns:
            found = _listings(case, scope, pattern)
            grounds = f"{pattern} is listed for {scope or 'the whole site'}"
            if any(not listing.allow for listing in found):
                return Ruling("spam", Note.BLOCKED, grounds)
            if found and _is_genuine(case, courier, as_author=pattern in authors):
                return Ruling(case.ham_label, Note.ALLOWED, grounds)
    return None


def _listings(case: Case, scope: str, pattern: str) -> list[Listing]:
    stored = case.counts.known.get(Kind.LISTING, Listing, scope, pattern)
    return list(filter(None, (case.settings.listings.get((scope, pattern)), stored)))


def _is_genuine(case: Case, courier: str, *, as_author: bool) -> bool:
    if as_author:
        return not case.may_be_forged
    # DMARC says nothing of the envelope sender, so that needs a proof of its own.
    return not case.sender.results or mail_owner(courier) in case.sender.proofs
