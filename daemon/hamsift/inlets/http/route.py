"""How a route is declared. The server and the OpenAPI document both read the one declaration."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict, get_type_hints

import msgspec
from aiohttp import web
from msgspec import Meta

from hamsift.access.roles import Permission, Visitor
from hamsift.core.message import Inlet
from hamsift.inlets.shared import payloads
from hamsift.inlets.shared.admission import Admission, Refusal
from hamsift.inlets.shared.bodies import read_body
from hamsift.inlets.shared.intake import Intake
from hamsift.inlets.shared.payloads import JSON, Payload, PayloadError
from hamsift.service import Service

INFLATED = ("gzip", "deflate")


class ErrorJson(TypedDict):
    """What is wrong with a request."""

    error: str
    field: Annotated[str, Meta(description="The parameter, header or field that is wrong.")]


class FailureJson(TypedDict):
    """Why hamsift could not answer. After a 503, try again later."""

    error: str


class RemovedJson(TypedDict):
    """The removal is done."""

    removed: bool


class NoParameters(msgspec.Struct):
    pass


class RefusedRequestError(Exception):
    """Ends a request with an answer that says more than a PayloadError can."""

    def __init__(self, status: int, answer: ErrorJson) -> None:
        super().__init__(answer["error"])
        self.status = status
        self.answer = answer


@dataclass(frozen=True, slots=True, kw_only=True)
class Operation:
    """An operation is what a client needs to know of a route."""

    name: str
    method: str
    path: str
    summary: str
    answer: Any
    """The answer's body has this type."""
    answer_media_type: str = JSON
    permission: Permission | None = None
    parameters: type[msgspec.Struct] = NoParameters
    """A field that the path names is read from there, and any other from the query string."""
    body: Mapping[str, Any] | None = None
    """This gives the type of the request's body, for each media type that it may have."""
    other_answers: Mapping[str, Any] | None = None
    """This gives the type of the answer for each status that has an unusual one."""


@dataclass(frozen=True, slots=True)
class Call:
    """A call is one request, from a visitor who may use its route."""

    request: web.Request
    visitor: Visitor
    service: Service
    admission: Admission

    def require(self, needed: Permission) -> None:
        if not self.visitor.may(needed):
            raise PayloadError("Authorization", self.visitor.refusal(needed), 403)

    def intake(self) -> Intake:
        return Intake(self.admission, Inlet.HTTP)

    async def payload(self, intake: Intake) -> Payload:
        """The body counts against the memory limit for as long as `intake` is open."""
        request, settings = self.request, self.service.settings
        encoding = request.headers.get("Content-Encoding", "identity").lower()
        if encoding not in ("identity", *INFLATED):
            raise PayloadError("content_encoding", f"must be {' or '.join(INFLATED)}", 415)
        intake.expect(request.content_length or 0)
        await read_body(request, intake, settings.limits, encoding)
        if intake.refusal is Refusal.TOO_BIG:
            raise payloads.too_big(settings)
        if intake.refusal is Refusal.NO_MEMORY:
            raise PayloadError("body", "too many large messages at once", 503)
        if intake.refusal:
            raise PayloadError("body", f"it is not whole {encoding} data")
        return Payload(intake.content, request.headers.get("Content-Type", ""))


Handler = Callable[[Call, Any], Awaitable[object]]


@dataclass(frozen=True, slots=True)
class ApiRoute:
    operation: Operation
    permission: Permission
    handler: Handler


def route(
    method: str,
    path: str,
    permission: Permission,
    body: Mapping[str, Any] | None = None,
    other_answers: Mapping[str, Any] | None = None,
) -> Callable[[Handler], ApiRoute]:
    """Makes a route of a handler.

    The handler's name is the operation's id, so generated clients depend on it. Its docstring is
    the summary, and its annotations give the parameters and the answer.
    """

    def declare(handler: Handler) -> ApiRoute:
        _, parameters, answer = get_type_hints(handler, include_extras=True).values()
        operation = Operation(
            name=handler.__name__,
            method=method,
            path=path,
            summary=inspect.getdoc(handler) or "",
            answer=answer,
            permission=permission,
            parameters=parameters,
            body=body,
            other_answers=other_answers,
        )
        return ApiRoute(operation, permission, handler)

    return declare


def error_json(error: PayloadError) -> ErrorJson:
    return {"error": str(error), "field": error.field}
