"""A user's digest page, pressed twice, in two tabs and after Back."""

import pytest

from tests.peers.chromium import Tab, chromium
from tests.support.digests import Letter, with_digests
from tests.support.people import letter
from tests.support.waiting import wait_for

ANN = "ann@site.test"
STALE = "You changed that after your page was shown"


@pytest.fixture(scope="module")
def browser():
    with chromium(keeps_pages=True) as browser:
        yield browser


@pytest.fixture
def sent(site, sink):
    with_digests(site).set({"audit.daily_budget": 10**9}).train().start()
    for seed, reads_as in enumerate(["spam"] * 3 + ["ham"], 100):
        site.send(letter(f"s{seed}@far.example", reads_as, seed), ANN)
    wait_for(lambda: site.sql("SELECT count(*) FROM verdicts") == [(4,)])
    site.run("digest", "--to", ANN)
    return Letter(sink.wait(5).content)


@pytest.fixture
def tab(browser, sent):
    tab = Tab(browser, sent.page.rpartition("/")[0])
    tab.page.goto(sent.page)
    yield tab
    tab.page.context.close()


def button(tab, name, row=""):
    within = tab.page.get_by_role("listitem").filter(has_text=row) if row else tab.page
    return within.get_by_role("button", name=name, exact=True).first


def press(tab, name, row=""):
    """The keyboard is not held back on a new page, so this takes no time."""
    with tab.page.expect_navigation():
        button(tab, name, row).press("Enter")


def add(tab, name, sender):
    tab.page.get_by_label("An address").fill(sender)
    press(tab, name)


def own(tab):
    return [" ".join(text.split()) for text in tab.page.locator("#own .what").all_inner_texts()]


@pytest.mark.parametrize("gap_ms", [30, 300])
def test_a_double_click_presses_one_button(site, tab, gap_ms):
    page, forms = tab.page, set()
    page.on("request", lambda request: forms.add(request.post_data))

    def twice(name, row=""):
        target = button(tab, name, row)
        target.hover()
        box = target.bounding_box()
        forms.clear()
        # The second press may abort the first one's navigation.
        with page.expect_event("load"):
            for _ in range(2):
                page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
                page.wait_for_timeout(gap_ms)
        assert len(forms - {None}) <= 1, forms
        assert not page.get_by_role("alert").count()

    twice("This was good", "s100@")
    assert own(tab) == ["s100@far.example You marked their mail as good"]
    twice("Undo")
    twice("The rest is junk")
    assert "You said that the rest is junk" in tab.text
    twice("Take that back")
    twice("Junk")
    assert own(tab) == ["s103@far.example You marked their mail as junk"]
    for name, sender in (("Allow", "a@one.example"), ("Block", "b@two.example")):
        page.get_by_label("An address").fill(sender)
        twice(name)
    for name, row, left in (("Remove", "a@one", 2), ("Forget", "marked", 1)):
        twice(name, row)
        assert len(own(tab)) == left + 1
        twice(f"Yes, {name.lower()} it")
        assert len(own(tab)) == left
    twice("Turn digests off")
    assert "Digests are off" in tab.text
    twice("Turn digests on")
    assert "Digests are on" in tab.text
    assert (own(tab), tab.errors) == (["b@two.example Blocked"], [])
    assert site.sql("SELECT label FROM reports WHERE source <> 'import' AND in_force = 1") == [
        ("spam",)
    ]


def test_an_old_tab_repeats_nothing_and_overturns_nothing(tab, sent):
    def in_both(name, row=""):
        old = tab.beside(tab.page.url)
        press(tab, name, row)
        press(old, name, row)
        assert old.text == tab.text
        old.page.close()

    add(tab, "Allow", "a@one.example")
    in_both("This was good", "s100@")
    for name in ("The rest is junk", "Take that back", "Good", "Turn digests off"):
        in_both(name)
    press(tab, "Forget", "s103@")
    in_both("Yes, forget it")

    old = tab.beside(sent.page)
    in_both("Undo")
    press(old, "The rest is junk")
    assert (STALE in old.text, "You said" in old.text) == (True, False)

    press(old, "Remove")
    add(tab, "Block", "a@one.example")
    assert "You allowed a@one.example, and this replaces that" in tab.text
    assert own(tab) == ["a@one.example Allowed"]
    press(tab, "Block")
    press(old, "Yes, remove it")
    assert (STALE in old.text, own(old)) == (True, ["a@one.example Blocked"])
    for answer in ("Keep it", "Yes, remove it"):
        press(tab, "Remove")
        in_both(answer)
    assert own(tab) == []


def test_back_shows_what_is_true_now(tab, sent):
    for url, name, now in (
        (sent.page, "This was good", "Undo"),
        (sent.switch, "Turn digests off", "Digests are off"),
    ):
        tab.page.goto(url)
        press(tab, name)
        # Playwright's own way back waits for a load, which a page from the cache never has.
        tab.page.evaluate("history.back()")
        is_back = "url => location.href === url && document.readyState === 'complete'"
        tab.page.wait_for_function(is_back, arg=url)
        assert now in tab.page.evaluate("document.body.innerText")


def test_a_mistake_is_shown_beside_its_field(tab):
    field = tab.page.get_by_label("An address")
    field.fill("a@one.example")
    field.press("Enter")
    for typed, why in (
        ('"><b>nobody', "such as ann@example.org"),
        ("A <a@one.example>, B <b@two.example>", "one sender"),
        ("@com", "every address that ends in .com"),
    ):
        add(tab, "Block", typed)
        assert (field.input_value(), own(tab)) == (typed, [])
        assert why in tab.page.locator(f"#{field.get_attribute('aria-describedby')}").inner_text()
        assert 0 < field.bounding_box()["y"] < tab.page.viewport_size["height"]
    press(tab, "Block")
    assert own(tab) == ["@com Blocked"]
