"""A person's word on a campaign decides its later copies.

Phishing is a near-copy of the mail that it imitates, so wording alone must neither pass the
imitation nor junk the original.
"""

from collections.abc import Sequence
from enum import StrEnum

import msgspec

from hamsift.campaigns.examples import CampaignLabel
from hamsift.campaigns.sketching import sketch_and_keep
from hamsift.core.ids import key_of
from hamsift.core.scoring.case import Case, Ruling
from hamsift.core.scoring.counts import FactChanges, Memory
from hamsift.core.verdict import Note
from hamsift.senders.doubts import doubt_of, doubt_unless_proved
from hamsift.senders.identity import Claim, sender_in
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.copies import Examples, unpack
from hamsift_filters.message import Excerpt


class Mismatch(StrEnum):
    ORIGINAL = "its sender is proved, and the campaign may have imitated that sender"
    OTHER_SENDER = "the campaign did not come from this sender"


class LabelledCampaigns(Memory):
    kinds = (FactKind.CAMPAIGN,)

    def __init__(self) -> None:
        self.by_lesson: dict[int, CampaignLabel] = {}
        self._examples = Examples()

    def update(self, kind: int, changes: FactChanges) -> None:
        for _, lesson, value in changes:
            if value is None:
                self.by_lesson.pop(lesson, None)
                self._examples.discard(lesson)
            else:
                label = self.by_lesson[lesson] = msgspec.msgpack.decode(value, type=CampaignLabel)
                self._examples.put(lesson, unpack(label.sketches))

    def resembled_by(self, excerpts: Sequence[Excerpt]) -> list[list[CampaignLabel]]:
        """For each message, list the labels that have an example like it, the latest first."""
        found = self._examples.resembled_by(sketch_and_keep(excerpts))
        return [[self.by_lesson[lesson] for lesson in lessons] for lessons in found]


def campaign(case: Case) -> Ruling | None:
    labelled = case.counts.known[LabelledCampaigns]
    if not (case.opinion and labelled.by_lesson):
        return None
    for said in case.opinion.found_by(labelled.resembled_by):
        grounds = (
            f"it is a near-copy of campaign {said.campaign}, "
            f"which was labelled {said.label} in lesson {said.lesson}"
        )
        if not (doubt := _doubt_of(said, case)):
            return Ruling(said.label, Note.REPORTED, grounds, said.lesson)
        case.pass_over(Note.REPORTED, grounds, doubt)
    return None


def origin_key(domain: str, claim: Claim) -> int:
    """An example says where it claimed to come from, and how sure that was."""
    return key_of(domain) if claim is Claim.PROVED or not domain else key_of(domain, claim)


def _doubt_of(said: CampaignLabel, case: Case) -> StrEnum | None:
    sender = sender_in(case)
    claims = {claim for claim in Claim if origin_key(sender.domain, claim) in said.domains}
    if said.label in case.settings.junk:
        is_original = sender.is_proved and Claim.PROVED not in claims and (sender.habits or claims)
        return Mismatch.ORIGINAL if is_original else None
    if claims <= {Claim.DISPROVED}:
        return Mismatch.OTHER_SENDER
    # A text makes no claim that could be proved.
    return doubt_of(sender) or doubt_unless_proved(
        case, proved=sender.is_proved or not sender.address
    )
