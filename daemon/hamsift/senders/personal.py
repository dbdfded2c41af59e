"""Personal lessons: what a user has reported decides that sender, and copies, for that user.

Each such report is stored as wishes, one for each of its subjects: the copy, the sender and the
list. A wish about an address that speaks for many only moves the threshold, and the same report
then decides for the one author, if the mail names one.
"""

from hamsift.core.scoring.case import Case, Ruling
from hamsift.core.verdict import UNSURE, Note
from hamsift.senders.doubts import Doubt, doubt_unless_proved
from hamsift.senders.identity import Sender, sender_in
from hamsift.senders.known import Force, KnownSenders, Wish
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.message import Excerpt
from hamsift_filters.message.addresses import domain_of

# A wish about an address that speaks for many moves the threshold by this much, in log-odds.
LEANING = 3.0


def subjects_of(sender: Sender) -> tuple[str, str, str]:
    """Give the list, the address and the voice that a wish can be about. Any may be empty.

    Mail that may be forged is another subject than mail that is not. So a forgery gains nothing
    from a rescue of the real sender, and reporting a forgery does not junk the real sender.
    """
    # Discussion lists break some of their authors' signatures and not others.
    suspect = sender.may_be_forged and not (sender.on_discussion_list or sender.ambiguous)
    suffix, voice = " (failing)" if suspect else "", sender.voice
    return (
        sender.list_id and f"list {sender.list_id}{suffix}",
        sender.address and f"{sender.address}{suffix}",
        voice and f"{voice} through {sender.address}{suffix}",
    )


def copy_subject(excerpt: Excerpt) -> str:
    return f"copy {excerpt.fingerprint}"


def personal(case: Case) -> Ruling | None:
    if not (wishes := _wishes(case)):
        return None
    assert case.opinion
    sender, copy = sender_in(case), copy_subject(case.opinion.excerpt)
    for wish, subject in wishes:
        is_junk = wish.label in case.settings.junk
        if subject != copy and not _decides(case, wish):
            continue
        if subject != copy and not is_junk and (doubt := _doubt_of(case, sender, wish)):
            case.pass_over(Note.PERSONAL, _grounds(case, wish, subject), doubt)
        elif wish.label == case.reported_label:
            return None  # The next rule says the same, and for everyone.
        elif subject == copy:
            return Ruling(wish.label, Note.REPORTED, _grounds(case, wish, "a copy"), wish.lesson)
        else:
            return Ruling(wish.label, Note.PERSONAL, _grounds(case, wish, subject), wish.lesson)
    return None


def leaning(case: Case) -> Ruling | None:
    """A wish about an address that speaks for many settles what the model finds doubtful."""
    wishes = _wishes(case)
    heard = {wish.lesson for wish, _ in wishes if _decides(case, wish)}
    weak = [(wish, subject) for wish, subject in wishes if wish.lesson not in heard]
    if not (weak and case.opinion and case.opinion.ready):
        return None
    (wish, subject), sender, score = weak[0], sender_in(case), case.opinion.score
    grounds = _grounds(case, wish, subject)
    if wish.label in case.settings.junk:
        # An author's name alone is no way out, since a spammer can make up a new one each time.
        # A list's authors are all treated alike, however, whether or not it rewrites their From.
        is_other = bool(sender.voice) and (sender.seen_with_many or sender.on_discussion_list)
        applies = not is_other and score >= max(0.0, case.thresholds.spam - LEANING)
        label = wish.label
    else:
        applies = not (sender.voice or sender.may_be_forged or case.is_junk_by_score(LEANING))
        label = case.label_by_score(LEANING)
    if not applies:
        case.pass_over(Note.PERSONAL, grounds, Doubt.SHARED)
    elif label != case.label_by_score() and (label != UNSURE or case.is_junk_by_score()):
        return Ruling(label, Note.PERSONAL, f"{grounds}, which moves the threshold", wish.lesson)
    return None


def _wishes(case: Case) -> list[tuple[Wish, str]]:
    """List the recipient's wishes that bear on this mail, with their subjects, the latest first."""
    known = case.counts.known[KnownSenders]
    if not (case.opinion and case.recipient and known.has_any(FactKind.WISH)):
        return []
    found = [
        (wish, subject)
        for subject in case.once(_subjects_in)
        if (wish := known.get(FactKind.WISH, Wish, case.recipient, subject))
    ]
    return sorted(found, key=lambda each: -each[0].lesson)


def _subjects_in(case: Case) -> list[str]:
    assert case.opinion
    return [copy_subject(case.opinion.excerpt), *filter(None, subjects_of(sender_in(case)))]


def _decides(case: Case, wish: Wish) -> bool:
    """A spammer who only dressed one mail as a form's is still junked once he stops."""
    if wish.force is not Force.LEANS:
        return True
    return wish.label in case.settings.junk and not sender_in(case).speaks_for_many(case.recipient)


def _doubt_of(case: Case, sender: Sender, wish: Wish) -> Doubt | None:
    """Anyone can write a From or a List-Id, so what vouched for the sender then must do so now."""
    checks = sender.checks
    if sender.ambiguous:
        return Doubt.AMBIGUOUS
    if wish.proofs and checks.results and not checks.timed_out:
        is_direct = sender.is_proved and domain_of(sender.address) in wish.proofs
        if not (is_direct or checks.vouched_by(wish.proofs)):
            return Doubt.OTHER_WAY
        # A conduit proves itself, and not who wrote through it.
        proved = not sender.voice
    elif sender.is_disproved and sender.on_discussion_list:
        return Doubt.DISPROVED
    else:
        proved = sender.is_proved and not sender.voice
    return doubt_unless_proved(case, proved=proved or wish.force is Force.ABSOLUTE)


def _grounds(case: Case, wish: Wish, subject: str) -> str:
    return f"{case.recipient} reported {subject} as {wish.label}, in lesson {wish.lesson}"
