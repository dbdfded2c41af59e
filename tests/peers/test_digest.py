"""A digest, from Postfix and Dovecot to a click in Chromium."""

from hamsift.digest.links import link_in
from hamsift.store.fact_kinds import FactKind
from tests.peers.chromium import Tab, chromium
from tests.peers.postfix import running_postfix
from tests.peers.test_dovecot import ANN, BOB, arrived, between, dovecot, postfix  # noqa: F401
from tests.support.digests import Letter, with_digests
from tests.support.mail import header
from tests.support.people import letter
from tests.support.waiting import wait_for

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
SHOP = "The Corner Shop <news@offers.a-shop-with-a-rather-long-name.example>"


def test_the_whole_way(between, dovecot, request, tmp_path):  # noqa: F811
    site = with_digests(between).set({"audit.daily_budget": 10**9})
    server = request.getfixturevalue("postfix")
    server.send(letter(SHOP, "spam", 100), [ANN, BOB])
    server.send(letter("pills@bad.example", "spam", 101), ANN)
    server.send(letter("secret@bobs.example", "spam", 102), BOB)
    server.send(letter("Carol <carol@good.example>"), ANN)
    for user in (ANN, BOB):
        arrived(dovecot, "Junk", 2, user)
    arrived(dovecot, "INBOX", 1)
    wait_for(lambda: site.sql("SELECT count(*) FROM verdicts") == [(len(site.events("message")),)])
    assert site.run("digest").stdout.count("a digest of 2 junked") == 2
    anns, bobs = Letter(arrived(dovecot, "INBOX", 2)), Letter(arrived(dovecot, "INBOX", 1, BOB))
    ((secret,),) = site.sql(f"SELECT value FROM facts WHERE kind = {FactKind.DIGEST_SECRET}")
    origin, _, token = anns.page.rpartition("/")
    expired = link_in(token, secret)._replace(expires=1).token(secret)

    with chromium() as browser:
        tab = Tab(browser, origin, **PHONE)
        tab.page.set_content(anns.html)
        tab.page.screenshot(path=tmp_path / "mail.png", full_page=True)
        assert tab.requests == []
        tab.click("link", "Tell the filter")
        assert ("pills@bad.example" in tab.text, "bob" in tab.text) == (True, False)
        assert site.events("report") == []
        with tab.page.expect_navigation():
            tab.page.get_by_role("listitem").filter(has_text="Corner").get_by_role("button").click()
        tab.click("button", "The rest is junk")
        with tab.page.expect_navigation():
            tab.page.get_by_role("button", name="Good", exact=True).click()
        assert "You said that the rest is junk" in tab.text
        assert "You marked their mail as good" in tab.text
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 360
        tab.page.screenshot(path=tmp_path / "page.png", full_page=True)
        assert tab.errors == []
        assert all(url.startswith(origin) for url in tab.requests)

        tab.page.goto(bobs.page)
        assert "secret@bobs.example" in tab.text
        assert not any(word in tab.text for word in (ANN, "pills@", "carol@", "Undo"))
        tab.click("button", "Turn digests off")
        assert "Digests are off" in tab.text
        for path in (expired, token.replace("-1-", "-2-"), "metrics", "v1/openapi.json"):
            assert tab.page.goto(f"/{path}").status == 404
            assert "has expired or is not complete" in tab.text

    server.send(letter(SHOP, "ham", 103), ANN)
    assert "note=personal" in header(arrived(dovecot, "INBOX", 3), "X-Spam-Status")
    assert token[-32:] not in site.log_file.read_text()
    assert "--resume" in site.run("digest", "--to", BOB).stdout


def test_behind_a_milter_a_digest_comes_back_and_is_let_through(site, sink):
    with_digests(site).listen("milter").set({"smtp.next_hop": None, "smtp.listen": ""})
    before = site.settings | {"digest.url": ""}
    with running_postfix(sink.port, setup=[before, "--way", "milter"]) as server:
        site.set({"outgoing.next_hop": f"127.0.0.1:{server.port}"}).train().start()
        server.send(letter("pills@bad.example", "spam"), [ANN, "eve@elsewhere.test"])
        sink.wait(1)
        wait_for(lambda: site.sql("SELECT id FROM verdicts"))
        assert site.run("digest").stdout == f"Sent {ANN} a digest of 1 junked.\n"
        assert "note=exempt" in header(sink.wait(2).content, "X-Spam-Status")
        site.stop()
    assert site.sql("SELECT count(*) FROM verdicts") == [(1,)]
