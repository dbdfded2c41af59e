"""The pages and the API of one process, and a client for them."""

import re

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from selectolax.lexbor import LexborHTMLParser

from hamsift.access import named
from hamsift.access.roles import Role
from hamsift.access.tokens import Tokens
from hamsift.inlets.http.api import Api
from hamsift.inlets.shared.admission import Admission
from hamsift.web.gate import COOKIE
from hamsift.web.routes import web_routes

TOKENS = Tokens("the-client's-token", "the-administrator's-token")


def _around(node, tag):
    while node and node.tag != tag:
        node = node.parent
    return node


class Visitor:
    """A browser without the browser: it keeps cookies, and fills in the forms' key."""

    def __init__(self, client, service, token):
        self.client, self.service, self.tokens, self.token = client, service, TOKENS, token
        self.form_key = ""
        self.cookie_name = f"{COOKIE}_{client.port}"

    async def api(self, method, path, status=200, body=None, **query):
        headers = {"Authorization": f"Bearer {self.token}"}
        response = await self.client.request(method, path, json=body, params=query, headers=headers)
        assert response.status == status, await response.text()
        return await response.json()

    async def sign_in(self):
        page = await self.post("/sign-in", token=self.token)
        self.form_key = self.field(page, "form_key")
        return page

    async def catch_up(self):
        """With the lessons that the test has taught from outside."""
        await self.service.learn([])

    async def get(self, path, status=200, **query):
        return await self._page(await self.client.get(path, params=query or None), status)

    async def post(self, path, status=200, **form):
        data = {"form_key": self.form_key} | form
        return await self._page(await self.client.post(path, data=data), status)

    async def press(self, page, button, status=200, *, near="", **typed):
        """Sends the form of the first such button, or of the one in the row that holds `near`."""
        pressed = next(
            each
            for each in LexborHTMLParser(page).css("form[method=post] button")
            if each.text().strip().startswith(button)
            and near in (_around(each, "tr") or each).text(separator=" ")
        )
        form = _around(pressed, "form")
        inputs = [*form.css("input[name]"), *pressed.css("[name]")]
        fields = {each.attributes["name"]: each.attributes.get("value") or "" for each in inputs}
        path = pressed.attributes.get("formaction") or form.attributes["action"]
        return await self._page(await self.client.post(path, data=fields | typed), status)

    async def following(self, page):
        """Yields the page of a list, and each one after it."""
        yield page
        while link := LexborHTMLParser(page).css_first("a[rel=next]"):
            page = await self.get(link.attributes["href"])
            yield page

    @staticmethod
    def notice(page):
        found = LexborHTMLParser(page).css_first("#notice > div")
        return found and found.text()

    @staticmethod
    def field(page, name):
        return re.search(rf'name="{name}" value="(.*?)"', page)[1]

    @staticmethod
    def words(page):
        return " ".join(re.sub("<.*?>", " ", page).split())

    async def _page(self, response, status):
        page = await response.text()
        assert response.status == status, page
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        return page


class Node:
    """One process's pages and API."""

    def __init__(self, service, stack):
        self.service, self._stack = service, stack
        admission = Admission(service.settings.limits, service.deferred)
        self.routes = [*Api(service, TOKENS, admission).routes(), *web_routes(service, TOKENS)]
        app = web.Application()
        app.add_routes(self.routes)
        self._server = TestServer(app)

    async def visitor(self, token=TOKENS.administrator, *, signed_in=True):
        client = TestClient(self._server, cookie_jar=aiohttp.CookieJar(unsafe=True))
        visitor = Visitor(await self._stack.enter_async_context(client), self.service, token)
        if signed_in:
            await visitor.sign_in()
        return visitor

    async def holder(self, name, role, **options):
        """Of a new token."""
        return await self.visitor(named.create(self.service.settings, name, Role(role)), **options)
