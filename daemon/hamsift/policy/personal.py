"""What a recipient has taught us about a sender or list decides it for that recipient."""

from hamsift.content.senders import Sender
from hamsift.domain.decision import Note
from hamsift.domain.facts import Kind, Wish
from hamsift.policy.case import Case, Ruling


def subjects_of(sender: Sender) -> list[str]:
    """What a wish about this mail can be about.

    Mail that fails authentication is another subject than mail that does not. So a forgery gains
    nothing from a rescue of the real sender, and reporting a forgery does not junk the real sender.
    """
    names = [sender.list_id and f"list {sender.list_id}", sender.address]
    # Discussion lists break some of their authors' signatures and not others.
    failing = sender.failed and not sender.on_discussion_list
    return [f"{name} (failing)" if failing else name for name in names if name]


def personal(case: Case) -> Ruling | None:
    if not (case.recipient and case.counts.known.has_any(Kind.WISH)):
        return None
    wishes = [
        (wish, subject)
        for subject in subjects_of(case.sender)
        if (wish := case.counts.known.get(Kind.WISH, Wish, case.recipient, subject))
        if wish.label in case.settings.junk or _arrives_alike(case, wish)
    ]
    if not wishes:
        return None
    wish, subject = max(wishes, key=lambda entry: entry[0].lesson)
    if wish.label == case.reported_label:
        return None  # The next rule says the same, and its note tells more.
    grounds = f"{case.recipient} reported {subject} as {wish.label}, in lesson {wish.lesson}"
    return Ruling(wish.label, Note.PERSONAL, grounds)


def _arrives_alike(case: Case, wish: Wish) -> bool:
    """Anyone can write a From or a List-Id, so what vouched for the sender then must do so now."""
    sender = case.sender
    if sender.ambiguous:
        return False
    if wish.proofs and sender.results:
        return not sender.proofs.isdisjoint(wish.proofs)
    return not (sender.failed and sender.on_discussion_list)
