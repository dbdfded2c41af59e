import re
import time

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from hamsift.access.tokens import Tokens
from hamsift.service import Service
from hamsift.web.routes import web_routes
from tests.support.scratch import Scratch

TOKENS = Tokens("the-client's-token", "the-administrator's-token")


class Visitor:
    """A browser without the browser: it keeps cookies, and fills in the forms' key."""

    def __init__(self, client, service):
        self.client, self.service, self.tokens = client, service, TOKENS
        self.form_key = ""

    async def sign_in(self):
        page = await self.post("/sign-in", token=TOKENS.administrator)
        self.form_key = self.field(page, "form_key")

    async def catch_up(self):
        """With the lessons that the test has taught from outside."""
        await self.service.learn([])

    async def get(self, path, status=200, **query):
        return await self._page(await self.client.get(path, params=query or None), status)

    async def post(self, path, status=200, **form):
        data = {"form_key": self.form_key} | form
        return await self._page(await self.client.post(path, data=data), status)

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


@pytest.fixture(params=["sqlite", "postgresql"])
def scratch(request, tmp_path):
    """In the recent past, since the pages go by the real clock. Every verdict is drawn."""
    environment = {
        "DATA_DIR": tmp_path,
        "AUDIT__DAILY_BUDGET": 10**9,
        "QUALITY__SETTLE_HOURS": 0,
        "LABELS__PHISHING__JUNK": "true",
    }
    if request.param == "postgresql":
        environment["LEDGER__URL"] = request.getfixturevalue("postgresql").new_database()
    scratch = Scratch(environment)
    scratch.now = time.time() - 600
    yield scratch
    scratch.close()


@pytest.fixture
async def visitor(scratch):
    settings = scratch.learner.settings
    service, app = Service(settings), web.Application()
    app.add_routes(web_routes(service, TOKENS))
    jar = aiohttp.CookieJar(unsafe=True)
    async with (
        service.running(does_upkeep=False),
        TestClient(TestServer(app), cookie_jar=jar) as client,
    ):
        visitor = Visitor(client, service)
        await visitor.sign_in()
        yield visitor
