"""A person's word on a campaign decides its later copies.

Phishing is a near-copy of the mail that it imitates, so wording alone must neither pass the
imitation nor junk the original.
"""

from hamsift.domain.decision import Note
from hamsift.domain.facts import CampaignLabel, key_of
from hamsift.policy.case import Case, Ruling


def campaign(case: Case) -> Ruling | None:
    for said in case.opinion.campaigns if case.opinion else ():
        if _applies(said, case):
            grounds = (
                f"it is a near-copy of campaign {said.campaign}, "
                f"which was labelled {said.label} in lesson {said.lesson}"
            )
            return Ruling(said.label, Note.REPORTED, grounds)
    return None


def _applies(said: CampaignLabel, case: Case) -> bool:
    sent_it_before = key_of(case.sender.domain) in said.domains
    if said.label in case.settings.junk:
        return sent_it_before or not (case.sender.passed and case.habits)
    return sent_it_before and not case.may_be_forged
