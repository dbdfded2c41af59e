"""Who is calling the API, and whether they may."""

from aiohttp import web

from hamsift.access.roles import Permission, Visitor
from hamsift.access.tokens import Tokens
from hamsift.inlets.shared.payloads import PayloadError
from hamsift.service import Service


class Bearers:
    def __init__(self, service: Service, tokens: Tokens) -> None:
        self._keyring = service.keyring
        self._tokens = tokens

    async def require(self, needed: Permission, request: web.Request) -> Visitor:
        """A good token is found in memory, so a handler may ask again to learn who it serves."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        visitor = None
        if scheme.lower() == "bearer":
            visitor = self._tokens.holder_of(token) or await self._keyring.holder_of(token)
        if not visitor:
            problem = "needs `Bearer` and a token, from data_dir or `hamsift token create`"
            raise PayloadError("Authorization", problem, 401)
        if not visitor.may(needed):
            raise PayloadError("Authorization", visitor.refusal(needed), 403)
        return visitor
