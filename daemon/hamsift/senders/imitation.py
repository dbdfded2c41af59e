"""Mail that claims a sender known to be good, or the site itself, and does not arrive as they do.

Its words may be copied exactly, so the model takes it for ham. It is told by how it arrives: either
it uses the sender's domain and fails where the sender passes, which is forgery, or it uses the
sender's name and look from another domain, which `borrowing` finds.

Only a disproof junks. Lists, forwarders and mailing services break authentication too, and anyone
can write their headers, so those count only as far as the site's own checks bear them out.
"""

from hamsift.core.scoring.case import Case, Ruling
from hamsift.core.verdict import UNSURE, Note
from hamsift.senders.borrowing import lender
from hamsift.senders.identity import CHECKS, Sender, is_signed, sender_in
from hamsift.senders.known import Habits, KnownSenders
from hamsift_filters.message import Excerpt
from hamsift_filters.message.addresses import addresses_in, is_forwarders
from hamsift_filters.message.hosts import mail_owner, owner

_NO_HABITS = Habits(0, 0, False, (), 0, ())


def imitation(case: Case) -> Ruling | None:
    if not (opinion := case.opinion):
        return None
    ruling = _forged(case, opinion.excerpt)
    # Where the sender is in doubt, it is enough that the model leans the same way.
    agrees = bool(ruling) and opinion.ready and opinion.score > max(0.0, case.thresholds.ham)
    ruling = ruling or case.once(_borrowed)
    if ruling and (agrees or case.is_junk_by_score() or case.is_flagged_upstream):
        return ruling._replace(label=case.junk_label)
    return ruling


def _borrowed(case: Case) -> Ruling | None:
    assert case.opinion
    sender = sender_in(case)
    if not (bearer := lender(case.opinion.excerpt, sender, case.counts.known[KnownSenders])):
        return None
    grounds = (
        f"it has the name and the look of {bearer.domain} in {bearer.lessons} ham lessons, "
        f"but it comes from {sender.domain}"
    )
    return Ruling(UNSURE, Note.IMITATION, grounds)


def _forged(case: Case, excerpt: Excerpt) -> Ruling | None:
    sender = sender_in(case)
    checks, habits = sender.checks, sender.habits or _NO_HABITS
    if not checks.results or checks.timed_out or sender.is_proved:
        return None
    is_own_name = sender.is_disproved and sender.domain == mail_owner(case.recipient)
    breaks_habit = habits.seldom_fails and (sender.is_disproved or _is_unusual(sender, habits))
    if not (is_own_name or breaks_habit) or _is_explained(case, excerpt, habits):
        return None
    is_sure = sender.is_disproved and not _may_be_forwarded(case, excerpt, habits)
    failed = " and ".join(sorted({each.method.upper() for each in checks.failures(*CHECKS)}))
    flaw = f"failed the sender check by {failed}" if failed else "has no proof of that domain"
    if is_own_name:
        grounds = f"it claims the recipient's own domain, {sender.domain}, and {flaw}"
    else:
        lessons = habits.passed + habits.not_passed - habits.failed
        record = f"{sender.domain} passed authentication in {lessons} ham lessons"
        grounds = f"{record}, and this {flaw}"
        is_sure = is_sure and not _is_signed_by_another(sender)
    return Ruling("spam" if is_sure else UNSURE, Note.IMITATION, grounds)


def _is_explained(case: Case, excerpt: Excerpt, habits: Habits) -> bool:
    """Say whether the site's own form, a known service, a list or a forwarder sent the mail."""
    sender = sender_in(case)
    # The site's own form may write its visitor's address in From.
    if mail_owner(case.recipient) in map(owner, sender.checks.proofs):
        return True
    if sender.checks.vouched_by(habits.couriers) or _came_by_list(case, excerpt, habits):
        return True
    # Plain forwarding leaves no sign, and breaks only SPF. That is all that some senders have.
    has_only_spf = sender.habits is not None and not habits.signs
    return _may_be_forwarded(case, excerpt, habits) and (
        has_only_spf or _shows_forwarding(case, excerpt)
    )


def _may_be_forwarded(case: Case, excerpt: Excerpt, habits: Habits) -> bool:
    """A forwarder may break the sender's signature, but does not remove it."""
    lacks_signature = habits.signs and not is_signed(excerpt, sender_in(case))
    return not lacks_signature and _is_for_another(case, excerpt)


def _is_signed_by_another(sender: Sender) -> bool:
    """A sender's new mailing service signs in its own name."""
    signers = {owner(each.domain) for each in sender.checks.results if each[:2] == ("dkim", "pass")}
    return bool(signers - {sender.domain})


def _is_unusual(sender: Sender, habits: Habits) -> bool:
    """Say whether an unproved mail lacks a proof that the site would have recorded."""
    methods = {result.method for result in sender.checks.results}
    if "spf" in methods and not sender.checks.proofs:
        return True
    return habits.usually_passes and ("spf" in methods or habits.signs)


def _came_by_list(case: Case, excerpt: Excerpt, habits: Habits) -> bool:
    """A real list sends from the domain that its headers name."""
    sender = sender_in(case)
    checks = sender.checks
    if not sender.on_discussion_list and sender.list_id in ("", *habits.lists):
        return False
    named = {mail_owner(excerpt.header(name)) for name in ("list-post", "x-beenthere")}
    named = {*named, owner(sender.list_id)} - {""}
    if checks.vouched_by(named - {sender.domain}):
        return True
    checked = [owner(result.domain) for result in checks.results if result.method == "spf"]
    courier = mail_owner(_envelope_sender(case, excerpt)) or "".join(checked[:1])
    if courier == sender.domain:
        # The domain's own list would pass SPF and DMARC, if the site recorded either.
        return (
            courier in named
            and all(result.method != "dmarc" for result in checks.results)
            and not checked
        )
    if checks.failures("spf"):
        return courier in named and _is_for_another(case, excerpt)
    return courier in named or (not courier and case.envelope.sender is None)


def _shows_forwarding(case: Case, excerpt: Excerpt) -> bool:
    checks = sender_in(case).checks
    sealed = any(result.method == "arc" and result.outcome == "pass" for result in checks.results)
    return sealed or (is_forwarders(_envelope_sender(case, excerpt)) and not checks.failures("spf"))


def _is_for_another(case: Case, excerpt: Excerpt) -> bool:
    """A forwarder leaves the addressee in place. An alias at our own domain is no other."""
    addressees = addresses_in(f"{excerpt.header('to')}, {excerpt.header('cc')}")
    own_domain = mail_owner(case.recipient)
    return bool(own_domain and addressees) and own_domain not in map(mail_owner, addressees)


def _envelope_sender(case: Case, excerpt: Excerpt) -> str:
    given = case.envelope.sender
    return excerpt.header("return-path") if given is None else given
