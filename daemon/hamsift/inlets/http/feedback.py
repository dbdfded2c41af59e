"""The API's route for reports."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import asdict

from hamsift.access.roles import Permission
from hamsift.core import report as reports
from hamsift.core.report import Outcome, Rank, Reason, Source
from hamsift.inlets.http.route import Call, ErrorJson, RefusedRequestError, route
from hamsift.inlets.shared import submissions
from hamsift.inlets.shared.payloads import JSON, MAIL, TEXT
from hamsift.inlets.shared.submissions import IgnoredJson, ReportFields

FORBIDDEN = {Reason.RESERVED_NAME: "reporter", Reason.NOT_ITS_OWN: "label"}


class ReportParameters(ReportFields):
    rank: Annotated[
        Literal["user", "reviewer"],
        Meta(description="`reviewer` needs a helpdesk's or an administrator's token."),
    ] = "user"


class ReportJson(ReportFields):
    """A report, which names its message by `id`, by `message_id` or by the fields of a Text."""

    rank: Literal["user", "reviewer"] | UnsetType = UNSET
    text: str | UnsetType = UNSET
    author: str | UnsetType = UNSET
    subject: str | UnsetType = UNSET


class ReceiptJson(reports.ReceiptJson, IgnoredJson):
    """The receipt for a report that was just sent."""


class RefusedReportJson(ReceiptJson, ErrorJson):
    """The receipt for a report that was understood, but refused."""


@route(
    "POST",
    "/v1/feedback",
    Permission.REPORT,
    body={JSON: ReportJson, MAIL: bytes, TEXT: str},
    other_answers={"4XX": RefusedReportJson | ErrorJson},
)
async def report(call: Call, asked: ReportParameters) -> ReceiptJson:
    """Learns or forgets a label. The query string gives the fields that the body lacks."""
    with call.intake() as intake:
        payload = await call.payload(intake)
        sent = await call.service.parse(
            submissions.read_report, payload, asdict(asked), Source.API, size=payload.size
        )
        if sent.report.rank is Rank.REVIEWER:
            call.require(Permission.CORRECT)
        signed = call.visitor.signed(sent.report)
        (receipt,) = await call.service.learn([signed])
    answer: ReceiptJson = {**receipt.as_json(), **submissions.ignored_json(sent)}
    if receipt.outcome is not Outcome.REFUSED:
        return answer
    field = FORBIDDEN.get(receipt.reason, signed.about.field)
    is_unknown = receipt.reason in (Reason.UNKNOWN_ID, Reason.UNKNOWN_MESSAGE_ID)
    status = 403 if receipt.reason in FORBIDDEN else 404 if is_unknown else 422
    problem = f"{field}: {answer['reason']}"
    refused: RefusedReportJson = {**answer, "error": problem, "field": field}
    raise RefusedRequestError(status, refused)
