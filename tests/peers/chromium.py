"""A private, headless Chromium."""

import contextlib
import copy

from playwright.sync_api import sync_playwright

from tests.peers.programs import require

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextlib.contextmanager
def chromium(*flags, keeps_pages=False):
    """Playwright turns off the cache from which Back restores a page, unless it `keeps_pages`."""
    restored = ["--disable-back-forward-cache"] if keeps_pages else []
    program = require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=[*QUIET, *flags], ignore_default_args=restored
        )
        with contextlib.closing(browser):
            yield browser


class Tab:
    """A page in a profile of its own, which notes what it fetched and what went wrong."""

    def __init__(self, browser, origin, **device):
        self.origin = origin
        self.page = browser.new_context(base_url=origin, **device).new_page()
        self.requests, self.errors = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note)

    def beside(self, path):
        """Another page in the same profile."""
        tab = copy.copy(self)
        tab.page = self.page.context.new_page()
        tab.page.goto(path)
        return tab

    def sign_in(self, token):
        self.page.get_by_label("token").fill(token)
        self.click("button", "Sign in")

    def read(self):
        """Waits until a new page takes presses."""
        self.page.evaluate("Promise.all(document.getAnimations().map((each) => each.finished))")

    def press(self, key):
        self.read()
        with self.page.expect_navigation():
            self.page.keyboard.press(key)

    def click(self, role, name):
        with self.page.expect_navigation():
            self.page.get_by_role(role, name=name).first.click()

    @property
    def text(self):
        return " ".join(self.page.inner_text("main").split())

    def _note(self, message):
        if message.type == "error":
            self.errors.append(message.text)
