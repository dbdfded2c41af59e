"""Searching in Chromium, and by command, against a running daemon."""

import json

import pytest

from tests.peers.chromium import Tab, chromium
from tests.support.site import Site

SUBJECT = "İSTANBUL № 5™ … 🎁 " + " ".join(f"word{number}" for number in range(14))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("search"))
    try:
        site.start()
        for number in range(55):
            head = f"To: user{number}@site.test\nCc: cy{number}@site.test\nMessage-ID: <one@far>"
            raw = f"{head}\nSubject: {'Other' if number else SUBJECT}\n\nCopy {number}.\n"
            site.api("/v1/score", raw.encode(), "message/rfc822")
        for sender in ("ann@example.com", "joann@example.com", "bo@xn--bcher-kva.example"):
            raw = f"From: {sender}\nTo: desk@site.test\nSubject: Hello\n\nHello.\n"
            site.api("/v1/score", raw.encode(), "message/rfc822")
        yield site
    finally:
        site.kill()


@pytest.fixture(scope="module")
def page(site):
    with chromium() as browser:
        tab = Tab(browser, f"http://127.0.0.1:{site.ports['http']}")
        tab.page.goto("/verdicts")
        tab.sign_in((site.data / "admin.token").read_text().strip())
        yield tab.page


@pytest.fixture(autouse=True)
def empty_form(page):
    page.goto("/verdicts")


def rows_for(page, query):
    page.fill("[name=q]", query)
    with page.expect_navigation():
        page.press("[name=q]", "Enter")
    return page.locator("tbody tr").all_inner_texts()


def test_a_pasted_subject_or_recipient_is_found(page, site):
    for query in (
        f"Subject: Re: {SUBJECT}",
        '"istanbul"',
        "Cc: <CY0@site.test>",
        f"[SPAM] [EXTERNAL] {SUBJECT}",
    ):
        (row,) = rows_for(page, query)
        assert "user0@site.test" in row
        assert "passed" in row
    assert json.loads(site.run("search", "istanbul", "--json").stdout)["to"] == ["user0@site.test"]


def test_the_copies_of_a_message_id_are_paged_and_filtered(page):
    assert len(rows_for(page, "Message-ID: <one@far>")) == 50
    with page.expect_navigation():
        page.get_by_role("link", name="Next page").click()
    assert page.locator("tbody tr").count() == 5
    assert "55 messages in all" in page.inner_text(".pager")
    page.select_option("[name=fate]", "rejected")
    assert rows_for(page, "one@far") == []


def test_an_address_finds_only_itself_in_either_spelling(page):
    (row,) = rows_for(page, "ann@example.com")
    assert "joann" not in row
    (row,) = rows_for(page, "bo@bücher.example")
    assert "bo@xn--bcher-kva.example" in row


def test_from_and_to_have_boxes_of_their_own(page):
    for sender, recipient, rows in (
        ("@example.com", "desk@site.test", 2),
        ("ann@example.com", "", 1),
        ("", "example.com", 0),
    ):
        page.get_by_label("From", exact=True).fill(sender)
        page.get_by_label("To", exact=True).fill(recipient)
        assert len(rows_for(page, "")) == rows


@pytest.mark.parametrize(
    ("query", "name", "advice"),
    [
        ("since=soon", "since", "Write a date such as 2026-03-01."),
        ("since=2026-03-02&until=2026-03-01", "until", "This is before the first day."),
        ("fate=lost", "fate", "Must be one of passed, rejected, deferred."),
    ],
)
def test_a_mistake_is_shown_beside_its_box_and_the_rest_is_kept(page, query, name, advice):
    assert page.goto(f"/verdicts?q=hello&{query}").status == 400
    assert page.inner_text(f"label:has([name={name}]) .mistake") == advice
    assert page.input_value("[name=q]") == "hello"
