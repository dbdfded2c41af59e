"""One message: its verdict, what decided it, and correcting it."""

from functools import partial

from hamsift.access.roles import Visitor
from hamsift.core.acts import Act
from hamsift.core.learning.lessons import correction_version
from hamsift.core.report import Outcome, Rank, Reason, Receipt, Reference, Report, Source
from hamsift.search.explanation import explain_named
from hamsift.service import Service
from hamsift.web.actions import Done, as_shown
from hamsift.web.exchange import Fields, Page, PageError
from hamsift.web.notices import Notice


async def show(service: Service, fields: Fields, _visitor: Visitor) -> Page:
    name = fields.text("id").lower()
    # The version is read first, so that it is never newer than what the page shows.
    version = await service.read(lambda view: correction_version(view.db, name))
    explain = partial(explain_named, name=name)
    if not (explanation := await service.read_campaigns(explain)):
        # Another worker may have only just given it.
        await service.wait_for_verdicts([(Reference(name), Source.WEB)])
        explanation = await service.read(explain)
    if not explanation:
        raise PageError("No verdict has this id. It may have expired, or been purged.", 404)
    context = {"id": explanation.name, "explanation": explanation, "version": version.number}
    return Page("message.html", context)


async def correct(service: Service, fields: Fields, visitor: Visitor) -> Done:
    label = fields.choice("label", service.settings.label_names)
    name, place = fields.text("id").lower(), fields.number("place", 0)
    explanation = await service.read(partial(explain_named, name=name)) if place else None
    verdict = explanation.given if explanation else None
    chosen = verdict.envelope.recipients[place - 1 : place] if verdict else ()
    report = Report(label, Source.WEB, Reference(name, mailboxes=chosen), rank=Rank.REVIEWER)
    receipts: list[Receipt] = []

    async def learn(act: Act) -> None:
        receipts.extend(await service.learn([visitor.signed(report)], act))

    read_version = partial(correction_version, name=name, seen=fields.number("version", 0))
    if refusal := await as_shown(fields, visitor, read_version, label, learn):
        return Done(refusal, f"/verdicts/{name}")
    if not receipts:
        # Learning it again changes nothing, unless it is for another recipient.
        await learn(visitor.act)
    if (receipt := receipts[0]).outcome is Outcome.REFUSED:
        status = 404 if receipt.reason in (Reason.UNKNOWN_ID, Reason.NO_ORIGINAL) else 409
        raise PageError(f"Nothing was learned: {receipt.reason}.", status)
    reach = receipt.decides and f" It decides {receipt.decides}."
    return Done(Notice(f"Learned as {label}.{reach}"), f"/verdicts/{receipt.id}")
