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
        for number in range(30):
            head = f"To: user{number}@site.test\nCc: cy{number}@site.test\nMessage-ID: <one@far>"
            raw = f"{head}\nSubject: {'Other' if number else SUBJECT}\n\nCopy {number}.\n"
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


def rows_for(page, query):
    page.fill("[name=q]", query)
    with page.expect_navigation():
        page.press("[name=q]", "Enter")
    return page.locator("tbody tr").all_inner_texts()


def test_a_pasted_subject_or_recipient_is_found(page, site):
    for query in (f"Subject: Re: {SUBJECT}", '"istanbul"', "Cc: <CY0@site.test>"):
        (row,) = rows_for(page, query)
        assert "user0@site.test" in row
        assert "passed" in row
    assert json.loads(site.run("search", "istanbul", "--json").stdout)["to"] == ["user0@site.test"]


def test_the_copies_of_a_message_id_are_paged_and_filtered(page):
    assert len(rows_for(page, "Message-ID: <one@far>")) == 25
    with page.expect_navigation():
        page.get_by_role("link", name="Older").click()
    assert page.locator("tbody tr").count() == 5
    page.select_option("[name=fate]", "rejected")
    assert rows_for(page, "one@far") == []
