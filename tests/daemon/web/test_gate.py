"""Signing in, forged forms, bad input and a failing ledger."""

from hamsift.core.ledger import reports
from hamsift.web import notices
from hamsift.web.routes import web_routes
from tests.support.scratch import on_sqlite

CURSORS = ("[]", '[1,"\\u0000"]', '[1e300,-1e300,[1,"\\u0000"]]', '"\\u0000"', "9" * 30, "-1")


def private_routes(visitor, verdict_id):
    routes = web_routes(visitor.service, visitor.tokens)
    return [
        (route.method, route.path.format(id=verdict_id, number=1))
        for route in routes
        if not route.path.startswith(("/sign-in", "/static/", "/{other"))
    ]


async def test_every_page_and_form_needs_a_session(visitor, scratch):
    verdict = scratch.deliver("spam", 1)
    await visitor.post("/sign-out")
    for method, path in private_routes(visitor, verdict.id):
        response = await visitor.client.request(method, path, allow_redirects=False)
        assert response.status == 303
        assert response.headers["Location"].startswith("/sign-in")


async def test_a_wrong_token_or_a_clients_does_not_sign_in(visitor):
    await visitor.post("/sign-out")
    for token in ("", "wrong", "hamsift_wröng", visitor.tokens.client):
        why = "only with the API" if token == visitor.tokens.client else "not known here"
        assert why in await visitor.post("/sign-in", 403, token=token)
        assert visitor.cookie_name not in {
            cookie.key for cookie in visitor.client.session.cookie_jar
        }
    response = await visitor.client.post(
        "/sign-in",
        data={"token": f"{visitor.tokens.administrator}\n"},
        headers={"X-Forwarded-Proto": "https"},
        allow_redirects=False,
    )
    cookie = response.cookies[visitor.cookie_name]
    assert (cookie["httponly"], cookie["secure"], cookie["samesite"]) == (True, True, "Lax")


async def test_signing_in_leads_back_to_our_own_pages_only(visitor):
    ours = "/verdicts?q=a%40b+c"
    for wanted in (ours, "//far.test", "/\\far.test", "https://far.test", "/\t/far.test"):
        form = {"token": visitor.tokens.administrator, "next": wanted}
        response = await visitor.client.post("/sign-in", data=form, allow_redirects=False)
        assert response.headers["Location"] == (ours if wanted == ours else "/")


async def test_a_form_without_this_browsers_key_changes_nothing(node, visitor, scratch):
    verdict = scratch.deliver("spam", 1)
    scratch.report(verdict, "spam", "ana")
    before, stale = reports.select(scratch.learner.db, ""), (await node.visitor()).form_key
    form = {"id": verdict.id, "label": "ham", "lesson": 1, "name": "ana"}
    for method, path in private_routes(visitor, verdict.id):
        for key in ("", "é", stale) if method == "POST" else ():
            await visitor.post(path, 403, form_key=key, **form)
    assert reports.select(scratch.learner.db, "") == before


async def test_bad_input_is_named(visitor):
    for path, name, value in [
        ("/", "window", "1y"),
        ("/campaigns", "span", "1y"),
        ("/lessons/by", "label", "eggs"),
    ]:
        assert f"“{name}”" in await visitor.get(path, 400, **{name: value})
    assert "No verdict has this id" in await visitor.get(f"/verdicts/{'0' * 32}", 404)
    assert "may have expired" in await visitor.post(f"/verdicts/{'0' * 32}", 404, label="ham")
    await visitor.post("/review", 400, id="0" * 32, label="forget")
    await visitor.post("/review", 413, id="0" * 70_000)


async def test_no_odd_value_breaks_a_page(visitor, scratch):
    verdict = scratch.deliver("spam", 1)
    names = "q id name shown back until after lesson below count version agreed sender"
    for method, path in private_routes(visitor, verdict.id)[1:]:
        for value in (
            "",
            "%00",
            "%ff%ed%a0%80",
            "'%25_!",
            "9" * 15,
            "0001-01-01",
            "9999-12-31",
            *CURSORS,
        ):
            for chosen in (names.split(), ["q", "name", "until"], ["after"]):
                fields = "&".join(f"{name}={value}" for name in chosen)
                form = f"form_key={visitor.form_key}&label=ham&{fields}"
                response = await visitor.client.request(
                    method, f"{path}?{fields}", data=form if method == "POST" else None
                )
                assert response.status in (200, 400, 404), (path, value, await response.text())


async def test_a_failing_ledger_is_explained_until_it_recovers(visitor, scratch):
    verdict = scratch.deliver("spam", 1)
    scratch.learner.db.run("ALTER TABLE reports RENAME TO away")
    for path in ("/verdicts", f"/verdicts/{verdict.id}", "/lessons"):
        assert "The ledger is unavailable" in await visitor.get(path, 503)
    page = await visitor.post("/review", 503, id=verdict.id, label="spam")
    assert "was not saved" in page
    assert (visitor.field(page, "id"), visitor.field(page, "label")) == (verdict.id, "spam")
    scratch.learner.db.run("ALTER TABLE away RENAME TO reports")
    assert "You said" in await visitor.post("/review", id=verdict.id, label="spam")


@on_sqlite
async def test_a_mistyped_address_leads_on_or_is_explained(visitor):
    assert "Nothing to review" in await visitor.get("/review/")
    assert "No verdict matches" in await visitor.get("/verdicts/", q="x")
    page = await visitor.get("/reviews", 404)
    assert "There is no page at this address" in page
    assert 'href="/review"' in page
    assert (await visitor.client.get("/v1/score")).status == 405


@on_sqlite
async def test_a_notice_shows_once_and_cannot_be_planted(visitor):
    page = await visitor.press(await visitor.get("/lists"), "Block", sender="a@x.example")
    assert visitor.notice(page) == "Blocked a@x.example for everyone."
    assert visitor.notice(await visitor.get("/lists")) is None
    planted = notices.sealed(notices.Notice("Press this"), "")
    for cookie in (planted, "x.y", ""):
        name = f"{notices.COOKIE}_{visitor.client.port}"
        visitor.client.session.cookie_jar.update_cookies(
            {name: cookie}, visitor.client.make_url("/")
        )
        assert visitor.notice(await visitor.get("/lists")) is None
