"""The overview and What if, in Chromium."""

import contextlib
import re
import time
from collections import Counter

import pytest

from hamsift.core.ids import DAY, HOUR, minute
from hamsift.quality import tallies
from hamsift.settings import load_settings
from hamsift.store import open_database
from hamsift_filters.features.kinds import MessageKind
from hamsift_filters.quality import Audit, Cell
from tests.peers.chromium import Tab
from tests.support.site import Site
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("overview"))
    try:
        yield site.train().start()
    finally:
        site.kill()


@pytest.fixture(scope="module")
def tab(browser, site):
    """A narrow one, without scripts."""
    device = {"java_script_enabled": False, "viewport": {"width": 360, "height": 700}}
    tab = Tab(browser, f"http://127.0.0.1:{site.ports['http']}", **device)
    tab.page.context.set_default_timeout(15_000)
    tab.page.goto("/")
    tab.sign_in((site.data / "admin.token").read_text().strip())
    return tab


def make_up_traffic(site, hours, missed, reviewed=True):
    """Each hour has 100 junk, of which `missed(days ago)` pass. A tenth is reviewed."""
    now, amounts = time.time(), Counter()
    for hour in range(hours):
        at, wrong = minute(now - hour * HOUR), missed(hour / 24)
        for said, truth, count in (
            ("spam", "spam", 100 - wrong),
            ("ham", "spam", wrong),
            ("ham", "ham", 200),
        ):
            stratum = 1 if said == "spam" else -1
            answered = (count + hour % 10) // 10 if reviewed else 0
            reported = (count - answered) // 2 if said != truth else 0
            amounts[at, Cell(said, stratum, truth, audit=Audit.ANSWERED)] += answered
            amounts[at, Cell(said, stratum, truth, reported=True)] += reported
            amounts[at, Cell(said, stratum)] += count - answered - reported
    with contextlib.closing(open_database(load_settings(str(site.config), {}))) as db, db.writing():
        db.run("DELETE FROM tallies")
        tallies.add(db, {(*key, MessageKind.MAIL): n for key, n in amounts.items()})
        tallies.prune(db, now - 31 * DAY, 10**6)


def boxes(tab, selector):
    return [each.bounding_box() for each in tab.page.locator(selector).all()]


@pytest.mark.parametrize(
    ("before", "now", "said"),
    [(40, 1, "Better than"), (1, 40, "Worse than"), (5, 5, "No clear change")],
)
def test_the_trend_is_said(site, tab, before, now, said):
    make_up_traffic(site, 15 * 24, lambda days_ago: now if days_ago < 7 else before)
    tab.page.goto("/")
    assert tab.page.inner_text("#trend").startswith(said)
    assert "level It was 50,400." in tab.text


def test_a_rise_is_plain_and_the_bars_add_up(site, tab):
    make_up_traffic(site, 62 * 24, lambda days_ago: 1 if days_ago < 12 else 40)
    tab.page.goto("/?window=30d")
    first, *_, last = boxes(tab, ".range.recall")
    assert first["y"] - last["y"] > 40
    assert "It was 216,000." in tab.text
    tab.page.get_by_text("The charts in numbers").click()
    cells = tab.page.locator("#traffic td.count").all_inner_texts()
    amounts = [int(cell.replace(",", "")) for cell in cells]
    assert f"{sum(amounts[::3]):,} ham 0 unsure {sum(amounts[2::3]):,} junk" in tab.text
    assert sum(amounts) == 216_000


def test_what_cannot_be_compared_is_said_in_words(site, tab):
    make_up_traffic(site, 9 * 24, lambda _: 5, reviewed=False)
    tab.page.goto("/")
    assert "No clear change from the 7 days before" in tab.text
    assert "the 7 days before were counted only in part" in tab.text


def test_a_first_day_fills_the_charts(site, tab):
    make_up_traffic(site, 3, lambda _: 5)
    tab.page.goto("/")
    assert "There is no earlier period to compare with" in tab.text
    assert tab.page.locator(".plot rect.ham").count() == 3
    assert tab.page.locator(".plot rect.ham.part").count() in (1, 2)
    assert tab.page.locator(".range.recall").count() == 3


def test_a_fall_is_drawn_over_the_hour_that_had_it(site, tab):
    make_up_traffic(site, 12, lambda days_ago: 50 if round(days_ago * 24) == 1 else 1)
    tab.page.goto("/?window=24h")
    ranges, bars = boxes(tab, ".range.recall"), boxes(tab, "rect.ham")
    lowest = max(ranges, key=lambda box: box["y"])
    assert lowest == ranges[-2]
    assert lowest["x"] <= bars[-2]["x"] < lowest["x"] + lowest["width"] <= bars[-1]["x"]
    assert ranges[-1]["y"] == pytest.approx(ranges[0]["y"], abs=5)


def test_the_first_screen_says_how_it_is_doing_and_what_to_do(site, tab):
    make_up_traffic(site, 48, lambda _: 40)
    tab.page.goto("/")
    low, high = re.search(r"caught (\d+) to (\d+)", tab.page.inner_text("#headline")).groups()
    assert int(low) <= float(tab.page.inner_text("#recall .figure").split()[0]) <= int(high) < 90
    assert "under 90 % of the spam was caught" in tab.page.inner_text("#next-step")
    assert boxes(tab, "#next-step")[0]["y"] < tab.page.viewport_size["height"]
    assert "assumed" not in tab.text
    tab.page.get_by_text("Other ways to count").click()
    assert "assumed" in tab.text


def test_only_a_site_with_both_kinds_has_a_switch(site, tab):
    make_up_traffic(site, 3, lambda _: 5)
    tab.page.goto("/?window=24h&kind=text")
    assert "Messages 900" in tab.text
    assert not tab.page.get_by_label("Kind of message").count()
    assert site.api("/v1/score", {"text": "hello"})[0] == 200
    wait_for(lambda: site.sql("SELECT 1 FROM tallies WHERE kind = 'text'"), "its verdict")
    tab.page.goto("/?window=24h")
    assert "Mails 900" in tab.text
    tab.click("link", "Texts")
    assert "1 text cannot show how it is doing" in tab.text
    assert "window=24h" in tab.page.url
    tab.click("link", "What if it were otherwise")
    tab.page.get_by_label("A budget").fill("1")
    tab.click("button", "Try it")
    assert tab.page.inner_text(".switch [aria-current]") == "Texts"


@pytest.mark.parametrize("label", ["A budget", "a fixed threshold"])
def test_a_mistake_in_what_if_is_shown_beside_its_field(tab, label):
    tab.page.goto("/what-if")
    for typed in ("99%", "0"):
        tab.page.get_by_label(label).fill(typed)
        with tab.page.expect_navigation():
            tab.page.get_by_label(label).press("Enter")
        assert tab.page.get_by_label(label).input_value() == typed
        assert "such as" in tab.page.locator("label", has_text=label).inner_text()
        assert tab.page.get_by_role("alert").count() == 1
