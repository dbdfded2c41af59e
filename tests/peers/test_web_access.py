"""Roles, sessions and reviewing at speed, in Chromium, against a daemon of two workers."""

import contextlib
import itertools
import json
import sqlite3

import pytest

from hamsift.access import named
from hamsift.access.roles import Role
from hamsift.settings import load_settings
from tests.peers.chromium import Tab
from tests.support.mail import mail
from tests.support.site import Site, http
from tests.support.waiting import wait_for

numbers = itertools.count(100)


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("access"))
    site.set({"audit.daily_budget": 1e9, "workers": 2})
    try:
        yield site.train().start()
    finally:
        site.kill()


@pytest.fixture
def open_tab(browser, site):
    """With an empty queue, and a new token for each tab."""
    # Earlier verdicts go too, or the young model would choose questions from them.
    site.sql("DELETE FROM verdicts")
    site.sql("DELETE FROM reviews")
    tabs = []

    def signed_in(role="reviewer", path="/", **device):
        tab = Tab(browser, f"http://127.0.0.1:{site.ports['http']}", **device)
        tabs.append(tab)
        tab.name = f"{role}{next(numbers)}"
        tab.token = named.create(load_settings(str(site.config), {}), tab.name, Role(role))
        tab.page.goto(path)
        tab.sign_in(tab.token)
        return tab

    yield signed_in
    for tab in tabs:
        tab.page.context.close()


def draw(site, count):
    """Gives the ids in the queue's order."""
    raws = [mail("spam", next(numbers)) for _ in range(count)]
    ids = {site.api("/v1/score", raw, "message/rfc822")[1]["id"] for raw in raws}
    wait_for(lambda: ids <= {row[0] for row in site.sql("SELECT verdict FROM reviews")})
    return sorted(ids, key=lambda verdict_id: verdict_id[12:])


def on_screen(tab):
    return tab.page.locator(".answers [name=id]").input_value()


def said(site, tab):
    rows = site.sql(
        "SELECT name, label FROM reports JOIN messages ON messages.id = message "
        f"WHERE reporter = '{tab.name}' AND withdrawn_at IS NULL ORDER BY reports.id"
    )
    return [tuple(row) for row in rows]


def navigation(tab):
    return tab.page.locator("header nav a").all_inner_texts()


def test_a_token_is_made_listed_and_revoked_while_every_worker_runs(site):
    token = site.run("token", "create", "Forum", "--role", "client").stdout.strip()

    def score():
        headers = {"Authorization": f"Bearer {token}"}
        return http(site.ports["http"], "/v1/score", mail("ham", 100), headers)[0]

    assert [score() for _ in range(10)] == [200] * 10
    listed = site.run("token", "list", "--json").stdout
    assert ("forum", "client") in [
        (r["name"], r["role"]) for r in map(json.loads, listed.splitlines())
    ]
    assert token not in listed + site.log_file.read_text()
    site.run("token", "revoke", "forum")
    wait_for(lambda: {score() for _ in range(20)} == {401})
    assert "no token is named forum" in site.run("token", "revoke", "forum", status=1).stderr


def test_each_role_has_its_own_pages(site, open_tab):
    (verdict_id,) = draw(site, 1)
    reviewer = open_tab("reviewer")
    assert (navigation(reviewer), on_screen(reviewer)) == (["Review"], verdict_id)
    body = reviewer.page.inner_text(".mail .text")

    helpdesk = open_tab("helpdesk", f"/verdicts/{verdict_id}")
    assert {"Verdicts", "Review"} & set(navigation(helpdesk)) == {"Verdicts"}
    assert "user@site.test" in helpdesk.text
    assert "text (not shown)" in helpdesk.text
    assert " ".join(body.split()[:5]) not in helpdesk.text
    helpdesk.click("button", "This is ham")
    assert said(site, helpdesk) == [(verdict_id, "ham")]

    administrator = open_tab("administrator", f"/verdicts/{verdict_id}")
    assert {"Verdicts", "Review"} <= set(navigation(administrator))
    assert body in administrator.text
    assert helpdesk.name in administrator.text
    assert not reviewer.errors + helpdesk.errors + administrator.errors
    assert "works only with the API" in open_tab("client").text


def test_a_double_press_gives_one_answer(site, open_tab):
    first, second, _ = draw(site, 3)
    tab = open_tab()
    tab.press("s")
    # The page's hold starts again and stands still, so a slow machine cannot outlast it.
    tab.page.evaluate("""() => { for (const button of document.querySelectorAll("main button")) {
      button.style.animation = "none";
      button.offsetWidth;
      button.style.animation = "";
      button.getAnimations()[0].pause();
    }}""")
    posts = tab.requests.count(f"{tab.origin}/review")
    for key in "shnu":
        tab.page.keyboard.press(key)
    tab.page.wait_for_load_state("networkidle")
    assert (on_screen(tab), said(site, tab)) == (second, [(first, "spam")])
    assert tab.requests.count(f"{tab.origin}/review") == posts

    tab.page.evaluate("for (const each of document.getAnimations()) each.finish()")
    tab.press("h")
    assert said(site, tab) == [(first, "spam"), (second, "ham")]
    for _ in range(2):
        tab.press("u")
    assert (on_screen(tab), said(site, tab)) == (first, [])


def test_going_back_and_answering_twice_leaves_no_hidden_answer(site, open_tab):
    first, second = draw(site, 2)
    tab, colleague = open_tab(), open_tab()
    assert (on_screen(tab), on_screen(colleague)) == (first, second)
    stale = tab.beside("/review")
    tab.press("s")
    tab.page.go_back()
    assert "Other reviewers have 1 message open" in tab.text
    stale.press("h")
    assert "takes the place of the old one" in stale.text
    stale.press("u")
    assert (on_screen(stale), said(site, tab)) == (first, [])

    site.sql("UPDATE review_turns SET at = at - 3600")
    colleague.press("s")
    assert on_screen(colleague) == first
    colleague.press("s")
    stale.press("h")
    assert f"Your answer was not saved, because {colleague.name} had" in stale.text
    assert said(site, tab) == []


def test_skipping_and_purging_keep_undo_and_the_place(site, open_tab):
    first, skipped, third = draw(site, 3)
    tab = open_tab()
    for key in "sn":
        tab.press(key)
    tab.press("u")
    assert on_screen(tab) == first
    (new,) = draw(site, 1)
    tab.press("h")
    assert on_screen(tab) == third
    site.run("purge", first)
    tab.press("u")
    assert "expired, or been purged" in tab.text
    assert on_screen(tab) == third
    tab.press("s")
    assert on_screen(tab) == new
    tab.press("s")
    assert "You skipped 1 message." in tab.text
    tab.click("button", "Start again")
    assert on_screen(tab) == skipped


def test_an_ended_session_says_why_and_returns_to_the_place(site, open_tab):
    first, second = draw(site, 2)
    tab = open_tab("administrator", "/review")
    tab.press("s")
    site.sql("UPDATE sessions SET began_at = began_at - 13 * 3600")
    tab.press("h")
    assert "Your session has expired. What you just sent was not saved." in tab.text
    tab.sign_in(tab.token)
    assert (on_screen(tab), said(site, tab)) == (second, [(first, "spam")])
    assert "You said spam" in tab.text

    tab.page.goto("/verdicts?q=site.test")
    token = site.run("token", "replace", tab.name).stdout.strip()
    tab.page.reload()
    assert "its token was replaced" in tab.text
    tab.sign_in(token)
    assert tab.page.url.endswith("/verdicts?q=site.test")
    cookies = tab.page.context.cookies()
    tab.click("button", "Sign out")
    assert "You have signed out" in tab.text
    tab.page.context.add_cookies(cookies)
    tab.page.goto("/verdicts")
    assert tab.text.startswith("Sign in")


def test_a_slash_a_locked_ledger_and_a_waiting_review_are_explained(site, open_tab):
    (only,) = draw(site, 1)
    tab = open_tab("administrator", "/?window=24h")
    assert "you can answer 1 review" in tab.text
    tab.page.goto("/review/")
    with contextlib.closing(sqlite3.connect(site.data / "ledger.sqlite3")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        tab.press("s")
    assert "What you sent was not saved" in tab.text
    assert said(site, tab) == []
    tab.click("button", "Send it again")
    assert said(site, tab) == [(only, "spam")]
