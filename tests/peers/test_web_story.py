"""A verdict's page in Chromium, through nginx with TLS, from two nodes on one PostgreSQL.

The first node has two workers. The second rejects what is surely junk.
"""

import contextlib
import itertools
from email.message import EmailMessage
from email.policy import SMTP

import pytest

from hamsift.access import named
from hamsift.access.roles import Role
from hamsift.settings import load_settings
from tests.peers.chromium import Tab
from tests.peers.nginx import running_nginx
from tests.support.mail import header, mail, text
from tests.support.ports import free_port
from tests.support.sink import Sink
from tests.support.site import Site
from tests.support.waiting import wait_for

numbers = itertools.count(100)


@pytest.fixture(scope="module")
def next_hop():
    sink = Sink()
    yield sink
    sink.stop()


@pytest.fixture(scope="module")
def nodes(browser, postgresql, next_hop, tmp_path_factory):
    first, second = (Site(tmp_path_factory.mktemp("node")) for _ in range(2))
    shared = {"ledger.url": postgresql.new_database()}
    first.set(shared | {"workers": 2}).relay_to(next_hop.port)
    second.set(shared | {"thresholds.spam": 0.9, "thresholds.reject": 0.95})
    with contextlib.ExitStack() as stack:
        stack.callback(first.kill)
        stack.callback(second.kill)
        yield first.train().start(), second.relay_to(next_hop.port).start()


@pytest.fixture(scope="module")
def proxy(nodes):
    # With the last, a node is down.
    with running_nginx([*(node.ports["http"] for node in nodes), free_port()]) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def tab(browser, nodes, proxy):
    tab = Tab(browser, proxy.origin, ignore_https_errors=True)
    tab.page.goto("/")
    tab.sign_in(token_for(nodes, "zoë", "administrator"))
    return tab


@pytest.fixture
def deliver(nodes, next_hop):
    def deliver(raw, **envelope):
        assert nodes[0].send(raw, **envelope)[0] == 250
        return header(next_hop.received[-1].content, "X-Hamsift-Id")

    return deliver


def token_for(nodes, name, role):
    return named.create(load_settings(str(nodes[0].config), {}), name, Role(role))


def story(tab, verdict_id=None):
    if verdict_id:
        tab.page.goto(f"/verdicts/{verdict_id}")
    return " ".join(tab.page.inner_text(".story").split())


def composed(subject):
    message = EmailMessage(SMTP)
    message["From"], message["Subject"] = "Jürgen Groß <jg@far.example>", subject
    message["Message-ID"] = f"<{next(numbers)}@far.example>"
    return message


def test_signing_in_cookies_redirects_and_forms_behind_tls(browser, nodes, proxy, deliver):
    verdict_id = deliver(mail("spam", next(numbers)))
    tab = Tab(
        browser, proxy.origin, ignore_https_errors=True, viewport={"width": 360, "height": 700}
    )
    tab.page.goto(f"{proxy.plain_origin}/verdicts/{verdict_id}/")
    tab.sign_in(token_for(nodes, "hal", "helpdesk"))
    assert tab.page.url == f"{proxy.origin}/verdicts/{verdict_id}"
    assert "spam.example to user@site.test was passed on with the spam flag" in story(tab)
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360
    cookies = tab.page.context.cookies()
    assert {(each["secure"], each["httpOnly"]) for each in cookies} == {(True, True)}
    tab.click("button", "This is spam")
    assert "hal taught it as spam" in story(tab)
    tab.click("link", "Other mail from this sender")
    assert "from=" in tab.page.url
    assert verdict_id in tab.page.content()
    tab.click("button", "Sign out")
    assert all(url.startswith(proxy.origin) for url in tab.requests[1:])
    assert not tab.errors

    tab.page.context.add_cookies(cookies)
    for _ in nodes:
        tab.page.goto("/verdicts")
        assert tab.text.startswith("Sign in")
    assert tab.page.goto("/metrics").status == 404
    log = proxy.access_log.read_text()
    assert "GET /verdicts 200" in log
    assert "spam.example" not in log
    tab.page.context.close()


def test_the_api_takes_a_large_message_through_the_proxy(nodes, tab):
    headers = {"Authorization": f"Bearer {token_for(nodes, 'forum', 'client')}"}
    raw = mail("ham", next(numbers), body="minutes\r\n" * 250_000)
    verdict = tab.page.request.post("/v1/score", data=raw, headers=headers).json()
    assert "was reported to the application as" in story(tab, verdict["id"])


def test_signing_in_at_another_port_keeps_the_first_session(nodes, tab):
    other = tab.beside(f"http://127.0.0.1:{nodes[1].ports['http']}/")
    other.sign_in(token_for(nodes, "olga", "helpdesk"))
    other.click("button", "Sign out")
    other.page.close()
    tab.page.goto("/lists")
    assert "zoë" in tab.page.inner_text("header")


def test_a_report_on_another_copy_is_the_first_reason(nodes, tab, deliver):
    raw = mail("ham", next(numbers))
    reported = deliver(raw)
    story(tab, reported)
    tab.click("button", "This is spam")
    wait_for(lambda: len(set(nodes[0].through_each_worker(nodes[0].live_digest))) == 1)
    told = story(tab, deliver(raw, to="ann@site.test"))
    assert "because of a report on another copy. zoë reported that copy as spam" in told
    assert "Deciding passages" not in tab.text
    tab.click("link", "that copy")
    assert tab.page.url.endswith(reported)


def test_a_correction_shows_at_once_on_whichever_worker_answers(tab, deliver):
    story(tab, deliver(mail("spam", next(numbers))))
    for label in ("ham", "spam") * 3:
        tab.click("button", f"This is {label}")
        assert f"Learned as {label}" in tab.text
        assert f"today it would be judged {label}" in story(tab)


def test_deferred_and_rejected_mail_say_what_became_of_them(nodes, tab, next_hop, deliver):
    def latest(fate):
        return wait_for(lambda: [e for e in nodes[1].events("message") if e["fate"] == fate])[-1]

    assert nodes[1].send(mail("spam", next(numbers)))[0] == 550
    told = story(tab, latest("rejected")["id"])
    assert "was rejected as junk" in told
    assert "reached that day’s threshold for junk, +2.20" in told

    raw = mail("ham", next(numbers))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(next_hop.answers, ".", "451 4.3.0 Not now")
        assert [nodes[1].send(raw)[0] for _ in range(3)] == [451] * 3
    deferred = latest("deferred")["id"]
    assert "was deferred" in story(tab, deferred)
    passed = deliver(raw)
    wait_for(lambda: "It came 4 times" in story(tab, passed))
    assert "was passed on without the spam flag" in story(tab, deferred)
    tab.click("link", "see the later one")
    assert tab.page.url.endswith(passed)


def test_mail_that_is_only_an_attachment_says_so(tab, deliver):
    message = composed("")
    message.add_attachment(b"%PDF", "application", "pdf", filename="Счёт.pdf")
    assert "(no subject) Счёт.pdf" in story(tab, deliver(message.as_bytes()))
    assert "It has no text, only 1 attachment." in tab.text


def test_a_helpdesk_is_told_in_plain_words_and_never_a_files_name(browser, nodes, proxy, deliver):
    message = composed("")
    message.set_content(b"%PDF", "application", "pdf", filename="payroll.pdf")
    message.set_param("name", "payroll.pdf")
    tab = Tab(browser, proxy.origin, ignore_https_errors=True)
    tab.page.goto(f"/verdicts/{deliver(message.as_bytes())}")
    tab.sign_in(token_for(nodes, "hanna", "helpdesk"))
    tab.click("button", "This is spam")
    assert "Whether it is shown or attached (not shown)" in tab.text
    assert "It has a PDF file" in tab.text
    assert "payroll" not in tab.page.content()
    tab.click("link", "Other mail from this sender")
    assert "(no subject)" in tab.text
    assert "payroll" not in tab.page.content()
    tab.page.context.close()


def test_an_entry_that_gave_way_is_named(nodes, tab, deliver):
    raw = mail("ham", next(numbers)).replace(b"From: ", b"From: pest@pest.example\r\nX-Was: ", 1)
    nodes[0].run("block", "pest@pest.example")
    named = "Not applied: a block entry (pest@pest.example is listed for the whole site), because"
    wait_for(lambda: named in story(tab, deliver(raw, to="postmaster@site.test")))


def test_a_mail_that_comes_again_after_a_correction_has_its_own_row(tab, deliver):
    raw = mail("spam", next(numbers))
    story(tab, deliver(raw))
    tab.click("button", "This is ham")
    assert "It came" not in story(tab, deliver(raw))
    tab.page.goto("/verdicts")
    tab.page.fill("[name=q]", header(raw, "Message-ID"))
    tab.click("button", "Search")
    assert "2 messages in all" in tab.text
    assert "tries" not in tab.text


def test_html_has_paragraphs_and_a_marked_cut_in_any_script(tab, deliver):
    message = composed("Größe 会議 😀")
    paragraphs = [f"Привет {n}. {text('ham', n, 20)}" for n in range(80)]
    message.set_content("".join(f"<p>{each}</p>" for each in paragraphs), "html")
    told = story(tab, deliver(message.as_bytes()))
    assert told.startswith("Größe 会議 😀 This message from Jürgen Groß <jg@far.example>")
    shown = tab.page.locator(".mail .text p").all_inner_texts()
    assert (shown[:3], shown[-3:]) == (paragraphs[:3], paragraphs[-3:])
    assert shown.count("The middle of this long message was not kept.") == 1

    tab.click("button", "Block")
    assert "Blocked jg@far.example for user@site.test" in tab.text
    tab.page.goto("/verdicts?q=会議")
    assert "Größe 会議 😀" in tab.text
