"""Every action in Chromium, when it is pressed twice, pressed in an old tab, or gone back to."""

import itertools
from typing import NamedTuple

import pytest

from hamsift.access import named
from hamsift.access.roles import Role
from hamsift.settings import load_settings
from tests.peers.chromium import Tab
from tests.support.mail import mail, text, write_mailbox
from tests.support.site import Site
from tests.support.waiting import wait_for

numbers = itertools.count(1000)

# A slow machine must not stretch the double click, so the new page's hold lasts until it is ended.
HOLD = """addEventListener("DOMContentLoaded", () => {
  if (sessionStorage.hold) for (const each of document.getAnimations()) each.pause();
})"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("twice"))
    site.set({"audit.daily_budget": 1e9, "workers": 2})
    try:
        yield site.train().start()
    finally:
        site.kill()


@pytest.fixture(scope="module")
def people(browser, site):
    tabs = []
    for name in ("ann", "bo"):
        tabs.append(tab := Tab(browser, f"http://127.0.0.1:{site.ports['http']}"))
        tab.token = named.create(load_settings(str(site.config), {}), name, Role.ADMINISTRATOR)
        tab.page.add_init_script(HOLD)
        tab.page.goto("/lists")
        tab.sign_in(tab.token)
    return tabs


class Action(NamedTuple):
    """The steps lead to a page on which one press of the button makes one change."""

    path: str
    steps: list[str]
    button: str
    done: str
    too_late: str
    """This is what somebody is told who presses it after Ann has."""
    senders: str = ""
    """This is typed into the form first."""


def scored(site, raw=None):
    raw = raw or mail("spam", next(numbers))
    verdict_id = site.api("/v1/score", raw, "message/rfc822")[1]["id"]
    wait_for(lambda: site.sql(f"SELECT 1 FROM verdicts WHERE id = '{verdict_id}'"))
    return verdict_id


def reporter(site):
    name = f"user{next(numbers)}"
    for _ in range(3):
        site.api("/v1/feedback", {"id": scored(site), "label": "spam", "reporter": name})
    return f"/lessons/by?name={name}"


def campaign(site):
    body = text("spam", next(numbers), 12) + "".join(f" word{next(numbers)}" for _ in range(60))
    first, *_ = [scored(site, mail("spam", next(numbers), body=body)) for _ in range(3)]
    wait_for(lambda: site.api(f"/v1/campaigns/{first}", token="admin")[0] == 200)
    return first


def remove_an_entry(site):
    domain = f"d{next(numbers)}.example"
    site.run("block", *(f"{user}@{domain}" for user in "abc"))
    return Action(f"/lists?q={domain}", [], "Remove", f"Removed a@{domain}", "ann took it away")


def put_an_entry_back(site):
    removal = remove_an_entry(site)
    return Action(removal.path, ["Remove"], "Put it back", "Blocked a@d", "")


def allow_a_sender(site):
    sender = f"a@d{next(numbers)}.example"
    return Action("/lists", [], "Allow", f"Allowed {sender}", "", sender)


def block_a_sender(site):
    sender = f"a@d{next(numbers)}.example"
    return Action("/lists", [], "Block", f"Blocked {sender}", "", sender)


def correct_a_verdict(site):
    path = f"/verdicts/{scored(site)}"
    return Action(path, [], "This is ham", "Learned as ham", "ann labelled it ham")


def undo_a_lesson(site):
    return Action(reporter(site), ["Undo…"], "Take back", "Took back 1 lesson.", "back by ann")


def undo_a_reporter(site):
    return Action(reporter(site), ["Undo all"], "Take back", "Took back 3 lessons.", "back by ann")


def undo_an_import(site):
    for _ in range(2):
        seeds = [next(numbers), next(numbers)]
        site.run("train", "--spam", write_mailbox(site.folder / str(seeds[0]), "spam", seeds))
    return Action("/lessons/imports", ["Undo import"], "Take back", "Took back 2", "back by ann")


def label_a_campaign(site):
    path = f"/campaigns/{campaign(site)}"
    return Action(path, [], "All are spam", "Labelled the campaign spam", "ann labelled it spam")


def unlabel_a_campaign(site):
    site.run("campaigns", name := campaign(site), "--spam")
    return Action(f"/campaigns/{name}", [], "Undo", "Took back the label", "ann took it away")


def queue(site):
    site.sql("DELETE FROM reviews")
    for _ in range(3):
        scored(site)
    return "/review"


def answer_a_review(site):
    return Action(queue(site), [], "spam", "Your answer was saved", "")


def skip_a_review(site):
    return Action(queue(site), [], "Skip", "You skipped that message", "")


def undo_a_review(site):
    return Action(queue(site), ["spam", "ham"], "Undo", "Your answer is taken back", "")


SHARED = [
    remove_an_entry,
    correct_a_verdict,
    undo_a_lesson,
    undo_a_reporter,
    undo_an_import,
    label_a_campaign,
    unlabel_a_campaign,
]
OWN = [answer_a_review, skip_a_review, undo_a_review]
ADDING = [allow_a_sender, block_a_sender]


def state(site):
    return [
        site.sql("SELECT id, label, withdrawn_at FROM reports ORDER BY id"),
        site.sql("SELECT key, serial FROM facts WHERE kind = 1 ORDER BY key"),
        site.sql("SELECT verdict FROM review_turns WHERE state = 1 ORDER BY verdict"),
    ]


def rows_changed(before, after):
    return sum(len(set(new) - set(old)) for old, new in zip(before, after, strict=True))


def approach(tab, action):
    tab.page.goto(action.path)
    for step in action.steps:
        tab.click("button", step)
    if action.senders:
        tab.page.get_by_label("Senders").fill(action.senders)
    tab.read()


def notice(tab):
    return " ".join(tab.page.locator("#notice").all_inner_texts())


@pytest.mark.parametrize("gap_ms", [30, 300])
@pytest.mark.parametrize("prepare", [*SHARED, *OWN, *ADDING, put_an_entry_back])
def test_a_double_click_acts_once_and_says_so(site, people, prepare, gap_ms):
    action, (tab, _) = prepare(site), people
    approach(tab, action)
    before, button = state(site), tab.page.get_by_role("button", name=action.button).first
    button.hover()
    tab.page.evaluate("sessionStorage.hold = 'yes'")
    for click_count in (1, 2):
        tab.page.mouse.down(click_count=click_count)
        tab.page.mouse.up(click_count=click_count)
        tab.page.wait_for_timeout(gap_ms)
    tab.page.locator("#notice").wait_for()
    tab.page.wait_for_load_state("networkidle")
    tab.page.evaluate("sessionStorage.clear()")
    assert action.done in notice(tab)
    expected = {undo_a_reporter: 3, undo_an_import: 2}.get(prepare, 1)
    assert rows_changed(before, state(site)) == expected


@pytest.mark.parametrize("prepare", SHARED + OWN)
def test_an_old_tab_changes_nothing_and_tells_the_truth(site, people, prepare):
    action, (ann, bo) = prepare(site), people
    approach(ann, action)
    own = ann.beside(action.path)
    if prepare in SHARED:
        for tab in (own, bo):
            approach(tab, action)
    ann.click("button", action.button)
    assert action.done in notice(ann)
    after = state(site)
    own.click("button", action.button)
    assert action.done in notice(own)
    if prepare in SHARED:
        bo.click("button", action.button)
        assert notice(bo).startswith("Nothing was changed")
        assert action.too_late in notice(bo)
    assert state(site) == after
    own.page.close()


@pytest.mark.parametrize("prepare", ADDING)
def test_listing_a_sender_again_leaves_the_first_entry(site, people, prepare):
    action, states = prepare(site), []
    for tab in people:
        approach(tab, action)
    for tab in people:
        tab.click("button", action.button)
        assert action.done in notice(tab)
        states.append(state(site))
    assert states[0] == states[1]
    tab.page.goto(f"/lists?q={action.senders}")
    assert "by ann" in tab.text


def test_enter_neither_allows_nor_blocks(site, people):
    tab, before = people[0], state(site)
    tab.page.goto("/lists")
    requests = len(tab.requests)
    for field in ("Senders", "Author of texts"):
        tab.page.get_by_label(field).fill("pest@far.example")
        tab.page.get_by_label(field).press("Enter")
    tab.page.wait_for_load_state("networkidle")
    assert (state(site), [url for url in tab.requests[requests:] if "/lists" in url]) == (
        before,
        [],
    )
    tab.click("button", "Block")
    assert notice(tab) == "Blocked pest@far.example for everyone."


def test_signing_in_on_a_second_tab_leaves_the_first_working(site, browser, people):
    first = Tab(browser, people[0].origin)
    first.page.goto(correct_a_verdict(site).path)
    first.sign_in(people[0].token)
    second = first.beside("/sign-in")
    second.sign_in(people[0].token)
    first.click("button", "This is ham")
    assert "Learned as ham" in notice(first)

    place = first.page.url
    second.page.goto("/sign-in")
    second.sign_in(people[1].token)
    first.click("button", "This is spam")
    assert "nothing was changed" in first.text
    first.click("link", "Return to the page")
    assert first.page.url == place
    second.page.goto("/sign-in")
    second.sign_in(people[1].token)
    first.click("button", "Sign out")
    assert notice(first) == "You have signed out."
    first.page.context.close()
