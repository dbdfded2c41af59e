"""Mail that claims a sender known to be good, and does not arrive as they do.

Its words may be copied exactly, so the model takes it for ham. It is told by how it arrives: either
it uses the sender's domain and fails where the sender passes, or it uses the sender's name from
another domain.
"""

import re

from hamsift.content.senders import Sender, addresses_in
from hamsift.domain.decision import UNSURE, Note
from hamsift.domain.facts import Bearer, Habits, Kind
from hamsift.policy.case import Case, Ruling
from hamsift_filters.features.addresses import link_domain
from hamsift_filters.message import Excerpt

LEAST_LESSONS = 2
NAME_WORDS = 5
# Shorter words are in too many domains and addresses by chance.
TELLING_LETTERS = 4

# How forwarders rewrite the envelope sender: by SRS, and as Gmail does.
_REWRITTEN = re.compile(r"^srs[01][=+-]|\+srs=|\+caf_=", re.IGNORECASE)


def imitation(case: Case) -> Ruling | None:
    if not (case.opinion and case.sender.address):
        return None
    ruling = _forged(case, case.opinion.excerpt) or _borrowed(case, case.opinion.excerpt)
    if ruling and case.opinion.ready and case.opinion.score >= case.thresholds.spam:
        # The model junks it anyway, and a mere suspicion must not rescue it.
        return ruling._replace(label=case.opinion.junk_label)
    return ruling


def _forged(case: Case, excerpt: Excerpt) -> Ruling | None:
    sender = case.sender
    if not sender.results or sender.passed:
        return None
    habits = case.habits
    if not (habits and habits.usually_passes) or _came_indirectly(case, excerpt, habits):
        return None
    # The site could not check, which says nothing about the message.
    if any(result.outcome == "temperror" for result in sender.results):
        return None
    failures = ", ".join(map(str, sender.failures("dmarc", "dkim", "spf")))
    grounds = (
        f"{sender.domain} passed authentication in {habits.passed} ham lessons, "
        f"and this has {failures or 'no proof of that domain'}"
    )
    return Ruling("spam" if failures else UNSURE, Note.IMITATION, grounds)


def _came_indirectly(case: Case, excerpt: Excerpt, habits: Habits) -> bool:
    """Lists and forwarders break authentication. A forger who apes them meets only the model."""
    sender = case.sender
    through_list = sender.on_discussion_list or sender.list_id not in ("", *habits.lists)
    # A real list passes SPF for its own domain.
    if through_list and not (sender.failures("spf") and not sender.proofs):
        return True
    sealed = any(result.method == "arc" and result.outcome == "pass" for result in sender.results)
    if sealed or _REWRITTEN.search(
        case.envelope.sender or excerpt.header("return-path").lstrip("<")
    ):
        return True
    # Plain forwarding leaves no sign, and breaks only SPF. That is all that some senders have.
    addressed = addresses_in(f"{excerpt.header('to')}, {excerpt.header('cc')}")
    return not habits.signs and "@" in case.recipient and case.recipient not in addressed


def _borrowed(case: Case, excerpt: Excerpt) -> Ruling | None:
    sender, known = case.sender, case.counts.known
    if not (sender.name and known.has_any(Kind.NAME)) or sender.on_discussion_list:
        return None
    words = sender.name_words()[:NAME_WORDS]
    # "Northwind Bank Security" borrows "Northwind Bank".
    for length in range(len(words), 0, -1):
        name = "".join(words[:length])
        bearers = known.get(Kind.NAME, tuple[Bearer, ...], name) or ()
        if any(bearer.domain in (sender.domain, *sender.proofs) for bearer in bearers):
            return None
        for bearer in bearers:
            whole = length == len(words) or length > 1
            if bearer.lessons >= LEAST_LESSONS and _has_the_look(excerpt, name, bearer, whole):
                grounds = (
                    f"its name is that of {bearer.domain} in {bearer.lessons} ham lessons, "
                    f"but it comes from {sender.domain}"
                )
                return Ruling(UNSURE, Note.IMITATION, grounds)
    return None


def _has_the_look(excerpt: Excerpt, name: str, bearer: Bearer, whole_name: bool) -> bool:
    """A name that is the domain's own is a look in itself. Any other must come with its links."""
    if whole_name and _is_named_after(name, bearer.domain):
        return True
    links = {link_domain(link.target) for link in excerpt.links}
    return bearer.domain in links or 2 * len(links.intersection(bearer.links)) > max(
        2, len(bearer.links)
    )


def _is_named_after(name: str, domain: str) -> bool:
    label = domain.partition(".")[0].replace("-", "")
    shorter, longer = sorted((name, label), key=len)
    return shorter == longer or (len(shorter) >= TELLING_LETTERS and longer.startswith(shorter))


def name_to_protect(sender: Sender) -> str:
    """Empty for a person's name, since many people share one and each has several addresses."""
    words, local = sender.name_words(), sender.address.partition("@")[0]
    name = "".join(words)
    if not name or len(words) > NAME_WORDS or "@" in sender.name:
        return ""
    in_address = any(word in local for word in words if len(word) >= TELLING_LETTERS - 1)
    initials = local == "".join(word[0] for word in words)
    is_personal = (in_address or initials) and not _is_named_after(local, sender.domain)
    return "" if is_personal else name
