"""The web page of a real daemon, in Chromium."""

import http.server
import threading

import pytest

from tests.peers.chromium import Tab
from tests.support.mail import mail
from tests.support.site import Site

PHONE = {"viewport": {"width": 340, "height": 700}, "is_mobile": True, "has_touch": True}
PAGES = (
    "/",
    "/?window=30d",
    "/review",
    "/verdicts",
    "/lessons",
    "/lessons/by?name=(import)",
    "/lessons/imports",
    "/lessons/imports/1",
    "/lists",
    "/campaigns",
)

# The contrast of each piece of text with the first background behind it, by the WCAG formula.
LEAST_CONTRAST = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((n) => ((n / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.startsWith("rgba") ? behind(node.parentElement) : colour;
  };
  const hasText = (node) => [...node.childNodes].some((child) => child.data?.trim());
  return Math.min(...[...document.body.querySelectorAll("*")].filter(hasText).map((node) => {
    const ratio = light(getComputedStyle(node).color) / light(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("web"))
    site.set({"audit.daily_budget": 1e9, "labels.phishing.junk": True})
    try:
        yield site.train().start()
    finally:
        site.kill()


@pytest.fixture
def open_tab(browser, site):
    tabs = []

    def signed_in(path="/", **device):
        tab = Tab(browser, f"http://127.0.0.1:{site.ports['http']}", **device)
        tabs.append(tab)
        tab.page.goto(path)
        tab.sign_in((site.data / "admin.token").read_text().strip())
        return tab

    yield signed_in
    for tab in tabs:
        tab.page.context.close()


@pytest.fixture
def other_site():
    """Another origin on the same host, to which a browser sends even SameSite cookies."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.visits.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(server.html.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.visits, server.html = [], ""
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def deliver(site, raw):
    return site.api("/v1/score", raw, "message/rfc822")[1]["id"]


def taught(site, verdict_id):
    return site.api(f"/v1/verdicts/{verdict_id}", token="admin")[1]["reported"]


def test_reviewing_takes_one_key_a_message(site, open_tab):
    ids = [deliver(site, mail(label, 100)) for label in ("phishing", "ham", "spam")]
    ids.sort(key=lambda verdict_id: verdict_id[12:])  # The queue's order.
    answered = site.metric("audit_sample_size", window="1h")
    tab = open_tab("/review")
    tab.press("h")
    assert "You said ham and the filter had said" in tab.text
    for key in "usnH":
        tab.press(key)
    assert [taught(site, each) for each in ids] == ["spam", None, "ham"]
    tab.press("u")
    tab.press("1")
    assert taught(site, ids[2]) == "phishing"
    assert site.metric("audit_sample_size", window="1h") == answered + 2
    assert not tab.errors


def test_search_correct_undo_and_sign_out_without_scripts(site, open_tab):
    verdict_id = deliver(site, mail("spam", 101, "Subject: Findable jackpot\r\n"))
    before = site.metric("model_lessons", label="ham")
    tab = open_tab("/verdicts", java_script_enabled=False)
    tab.page.get_by_role("searchbox").first.fill("findable")
    tab.click("button", "Search")
    tab.click("link", "Findable jackpot")
    assert tab.page.locator(".text mark.junk").count()
    tab.click("button", "This is ham")
    assert site.metric("model_lessons", label="ham") == before + 1
    tab.click("link", "an administrator")
    tab.click("button", "Undo all")
    tab.click("button", "Take back 1 lesson")
    assert (taught(site, verdict_id), site.metric("model_lessons", label="ham")) == (None, before)
    tab.click("button", "Sign out")
    tab.page.goto(f"/verdicts/{verdict_id}")
    assert tab.text.startswith("Sign in")


def test_mail_is_only_ever_text(site, open_tab, other_site):
    markup = f'"><img src={other_site.url}><a href={other_site.url}>win</a><script>ran=1</script>'
    headers = f"Subject: {markup}\r\nFrom: {markup}\r\nContent-Type: text/html\r\n"
    body = f"{markup} {markup.replace('<', '&lt;')}"
    verdict_id = deliver(site, mail("spam", 102, headers, body))
    site.api("/v1/feedback", {"id": verdict_id, "label": "spam", "reporter": markup})
    tab = open_tab()
    for path in ("/review", "/verdicts", f"/verdicts/{verdict_id}", "/lessons"):
        tab.page.goto(path)
        # The queue's order is random.
        while path == "/review" and verdict_id not in tab.page.content() and "Skip" in tab.text:
            tab.press("n")
        assert f"<img src={other_site.url}>" in tab.text
        assert not tab.page.locator("main img, main script, a:not([href^='/'])").count()
    assert all(url.startswith(tab.origin) for url in tab.requests)
    assert (other_site.visits, tab.errors) == ([], [])


def test_another_sites_form_is_refused(site, open_tab, other_site):
    verdict_id, tab = deliver(site, mail("spam", 103)), open_tab()
    other_site.html = (
        f"<form method=post action={tab.origin}/verdicts/{verdict_id}>"
        "<button name=label value=ham>Go</button></form>"
    )
    tab.page.goto(other_site.url)
    tab.click("button", "Go")
    assert "nothing was changed" in tab.text
    assert taught(site, verdict_id) is None


@pytest.mark.parametrize(("scheme", "device"), [("light", PHONE), ("dark", {})])
def test_pages_fit_and_are_legible(site, open_tab, scheme, device):
    verdict_id = deliver(site, mail("spam", 104, f"Subject: {'W' * 300}\r\n", "w" * 3000))
    site.api("/v1/feedback", {"id": verdict_id, "label": "spam", "reporter": "w" * 200})
    tab = open_tab(color_scheme=scheme, **device)
    for path in (*PAGES, f"/verdicts/{verdict_id}", f"/lessons/by?name={'w' * 200}"):
        assert tab.page.goto(path).ok
        width = tab.page.evaluate("document.documentElement.scrollWidth")
        assert width <= tab.page.viewport_size["width"], path
        assert tab.page.evaluate(LEAST_CONTRAST) >= 4.5, path
    red = tab.page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")
    assert not tab.errors
