"""The Back button, in a Chromium that keeps pages in memory as a person's browser does."""

import pytest

from tests.peers.chromium import Tab, chromium
from tests.support.mail import mail
from tests.support.waiting import wait_for


@pytest.mark.parametrize("scripts", [True, False])
def test_back_shows_no_old_notice_and_no_mail_after_access_has_ended(site, scripts):
    def go_back():
        tab.page.go_back(wait_until="commit")

    def shown():
        wait_for(lambda: tab.page.locator("main h1").count(), "the page")
        return tab.text

    with chromium(keeps_pages=True) as browser:
        site.train().start()
        token = site.run("token", "create", "ann", "--role", "administrator").stdout.strip()
        raw = mail("spam", 100, "Subject: Private matter\r\n")
        path = f"/verdicts/{site.api('/v1/score', raw, 'message/rfc822')[1]['id']}"
        tab = Tab(browser, f"http://127.0.0.1:{site.ports['http']}", java_script_enabled=scripts)
        tab.page.goto(path)
        tab.sign_in(token)
        tab.click("button", "Sign out")
        assert "You have signed out" in tab.text
        tab.sign_in(token)
        go_back()
        assert "You have signed out" not in shown()

        tab.page.goto(path)
        tab.click("button", "This is ham")
        assert "Learned as ham" in tab.text
        tab.click("link", "Lists")
        go_back()
        assert ("Private matter" in shown(), "Learned as" in shown()) == (True, False)

        tab.click("link", "Lists")
        site.run("token", "revoke", "ann")
        go_back()
        assert "Private matter" not in shown()
        assert "its token was revoked" in shown()


def test_back_and_reload_send_no_form_again_from_a_question_or_a_mistake(site):
    def is_on_the_list():
        return wait_for(lambda: "Allowed and blocked" in tab.text, "the list")

    with chromium(keeps_pages=True) as browser:
        tab = Tab(browser, f"http://127.0.0.1:{site.start().ports['http']}")
        tab.page.goto("/lists?q=com")
        tab.sign_in((site.data / "admin.token").read_text().strip())
        methods = []
        tab.page.on("request", lambda request: methods.append(request.method))
        for typed in ("nonsense", "@com"):
            tab.page.get_by_label("Senders").fill(typed)
            tab.click("button", "Block")
            tab.page.reload()
            assert is_on_the_list()
        tab.page.get_by_label("Senders").fill("@com")
        for _ in range(2):
            tab.click("button", "Block")
        tab.page.go_back(wait_until="commit")
        assert is_on_the_list()
        assert (tab.page.url.endswith("/lists?q=com"), methods.count("POST")) == (True, 4)
