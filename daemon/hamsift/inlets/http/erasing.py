"""The API's routes that erase a message, or all that an author wrote."""

from typing import Annotated

import msgspec
from msgspec import Meta

from hamsift.access.roles import Permission
from hamsift.core.learning.erasure import ErasedJson, Erasure
from hamsift.inlets.http.route import Call, route
from hamsift.inlets.shared.erasures import named_author
from hamsift.inlets.shared.submissions import Publisher

DryRun = Annotated[bool, Meta(description="Show what matches and why, and erase nothing.")]


class MessageParameters(msgspec.Struct):
    id: Annotated[str, Meta(description="A verdict's id, or your own `message_id`.")]
    publisher: Publisher = ""
    dry_run: DryRun = False


class AuthorParameters(msgspec.Struct):
    name: Annotated[str, Meta(description="The author, as the texts name them.")]
    publisher: Annotated[str, Meta(description="Whose author it is.")] = ""
    dry_run: DryRun = False


@route("DELETE", "/v1/verdicts/{id}", Permission.ERASE)
async def erase_message(call: Call, asked: MessageParameters) -> ErasedJson:
    """Erases a message with its edits and its lesson. It is safe to repeat."""
    erasure = Erasure(asked.id.lower(), asked.id, asked.publisher, dry_run=asked.dry_run)
    return await call.service.erase(erasure)


@route("DELETE", "/v1/authors/{name}", Permission.ERASE)
async def erase_author(call: Call, asked: AuthorParameters) -> ErasedJson:
    """Erases every text by one publisher's author, with its lessons. It is safe to repeat."""
    author = named_author(asked.name, asked.publisher, call.service.settings)
    return await call.service.erase(Erasure(author=author, dry_run=asked.dry_run))


ROUTES = (erase_message, erase_author)
