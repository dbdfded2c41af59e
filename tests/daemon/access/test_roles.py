"""What each role may open, see and do."""

import re
from importlib.resources import files

import pytest

from hamsift.access.bodies import without_bodies
from hamsift.core.ledger import reports
from hamsift.core.report import Rank, Reference, Report, Source
from hamsift.search.explanation import explain_named
from hamsift.web.routes import ANY_OTHER_PAGE
from hamsift_filters import read_mail, read_text
from tests.support.scratch import on_sqlite

pytestmark = on_sqlite

ROLES = ("client", "reviewer", "helpdesk", "eraser", "administrator")
OPEN = {
    *("GET /sign-in", "POST /sign-in", "POST /sign-out", f"GET {ANY_OTHER_PAGE}"),
    *(f"GET /static/{file.name}" for file in (files("hamsift.web") / "static").iterdir()),
}
# Who may use each route, besides an administrator. A new route must be entered here.
ALLOWED = {
    "POST /v1/score": "client",
    "POST /v1/score/batch": "client",
    "POST /v1/feedback": "client helpdesk",
    "GET /v1/verdicts": "helpdesk",
    "GET /v1/verdicts/{id}": "helpdesk",
    "DELETE /v1/verdicts/{id}": "eraser",
    "DELETE /v1/authors/{name}": "eraser",
    "GET /v1/lists": "helpdesk",
    "POST /v1/lists": "",
    "DELETE /v1/lists": "",
    "POST /v1/reviews/next": "reviewer",
    "POST /v1/reviews/{id}/answer": "reviewer",
    "DELETE /v1/reviews/{id}/answer": "reviewer",
    "POST /v1/reviews/{id}/skip": "reviewer",
    "DELETE /v1/reviews/skips": "reviewer",
    "GET /v1/export/verdicts": "",
    "GET /v1/export/lessons": "",
    "GET /v1/campaigns": "helpdesk",
    "GET /v1/campaigns/{id}": "helpdesk",
    "PUT /v1/campaigns/{id}/label/{label}": "",
    "DELETE /v1/campaigns/{id}/label": "",
    "GET /v1/counts": "",
    "GET /v1/openapi.json": "client reviewer helpdesk eraser",
    "GET /": "helpdesk",
    "GET /what-if": "helpdesk",
    "GET /shadow": "helpdesk",
    "GET /review": "reviewer",
    "POST /review": "reviewer",
    "POST /review/skip": "reviewer",
    "POST /review/undo": "reviewer",
    "POST /review/again": "reviewer",
    "GET /verdicts": "helpdesk",
    "GET /verdicts/{id}": "helpdesk",
    "POST /verdicts/{id}": "helpdesk",
    "GET /campaigns": "helpdesk",
    "GET /campaigns/{id}": "helpdesk",
    "POST /campaigns/{id}": "",
    "POST /campaigns/{id}/undo": "",
    "GET /lists": "helpdesk",
    "POST /lists/remove": "",
    "GET /lessons/imports": "helpdesk",
    "GET /lessons/imports/{number}": "helpdesk",
    "POST /lessons/imports/{number}/undo": "",
    "POST /lists": "",
    "GET /lessons": "helpdesk",
    "GET /lessons/by": "helpdesk",
    "POST /lessons/undo": "",
    "POST /lessons/undo-all": "",
}

# The word is in every part of the body, and in no header.
SECRET = "zebra"
LETTER = b"""From: Bob <bob@far.example>
To: ann@site.test
Subject: Quarterly numbers
Content-Type: multipart/mixed; boundary=cut

--cut
Content-Type: text/html

<p>The zebra has left.</p><a href="http://zebra.zebra/zebra">zebra</a>
<div style="display:none">hidden zebra</div>
--cut
Content-Type: application/zebra
Content-Disposition: attachment; filename=zebra.zebra

x
--cut--
"""
ONE_FILE = f"""From: scanner@far.example
Content-Type: application/pdf; name="{SECRET}.pdf"
Content-Disposition: attachment; filename="{SECRET}.pdf"

x
""".encode()


def name_of(route):
    return f"{route.method} {route.path}"


def _harmless(route):
    return {"dry_run": "1"} if name_of(route) == "DELETE /v1/verdicts/{id}" else {}


async def call(visitor, route, verdict_id, **query):
    """With the token and the session, whichever the route takes."""
    response = await visitor.client.request(
        route.method,
        route.path.format(id=verdict_id, label="ham", name="nobody", number=1),
        params=_harmless(route) if route.path.startswith("/v1/") else query,
        data={"form_key": visitor.form_key} if route.method == "POST" else None,
        headers={"Authorization": f"Bearer {visitor.token}"},
        allow_redirects=False,
    )
    return response, await response.text()


def secret_messages(scratch):
    """Taught, so that their passages decide."""
    excerpts = [read_mail(LETTER), read_text(f"The {SECRET} is here", {"author": "Zoë"})]
    excerpts.append(read_mail(ONE_FILE))
    scratch.train().learner.learn(
        [Report("spam", Source.IMPORT, Reference(excerpt=each)) for each in excerpts]
    )
    verdicts = [scratch.deliver_excerpt(each) for each in excerpts]
    for verdict in verdicts:
        scratch.report(verdict, "spam", "ana")
    return verdicts


async def test_every_route_admits_exactly_its_roles(node, scratch):
    assert set(map(name_of, node.routes)) == OPEN | ALLOWED.keys()
    verdict = scratch.deliver("spam", 1)
    visitors = {
        role: await node.holder(role, role, signed_in=role not in ("client", "eraser"))
        for role in ROLES
    }
    visitors["nobody"] = await node.visitor("wrong", signed_in=False)
    for route in (each for each in node.routes if name_of(each) not in OPEN):
        admitted = set()
        for role, visitor in visitors.items():
            response, _ = await call(visitor, route, verdict.id)
            assert response.status < 500
            sent_away = response.status == 303 and (
                route.path == "/" or response.headers["Location"].startswith("/sign-in")
            )
            if response.status not in (401, 403) and not sent_away:
                admitted.add(role)
        assert admitted == {"administrator", *ALLOWED[name_of(route)].split()}, name_of(route)


async def test_no_route_shows_a_helpdesk_a_body_or_offers_what_it_may_not_do(node, scratch):
    verdicts = secret_messages(scratch)
    helpdesk, administrator = await node.holder("hal", "helpdesk"), await node.visitor()
    await helpdesk.catch_up()
    shown_in_full = set()
    for route in (each for each in node.routes if name_of(each) in ALLOWED):
        for verdict in verdicts if route.method == "GET" else ():
            _, page = await call(helpdesk, route, verdict.id, name="ana")
            assert SECRET not in page.lower(), name_of(route)
            offered = re.findall('href="(/[^"?]*)', page), re.findall('post" action="(.*?)"', page)
            for method, paths in zip(("GET", "POST"), offered, strict=True):
                for name in {f"{method} {re.sub('[0-9a-f]{32}', '{id}', p)}" for p in paths} - OPEN:
                    assert "helpdesk" in ALLOWED[name], (name_of(route), name)
            if SECRET in (await call(administrator, route, verdict.id, name="ana"))[1]:
                shown_in_full.add(route.path)
    assert shown_in_full >= {"/verdicts", "/verdicts/{id}", "/lessons/by", "/v1/verdicts/{id}"}

    words = helpdesk.words(await helpdesk.get(f"/verdicts/{verdicts[0].id}"))
    for expected in ("Quarterly numbers", "bob@far.example", "The text (not shown)", "This is ham"):
        assert expected in words


@pytest.mark.parametrize("kind", ["weighted", "multinomial"])
def test_no_model_quotes_a_body_in_its_reasons(scratch, kind):
    scratch.restart(impose_model=True, model__kind=kind)
    for verdict in secret_messages(scratch):
        whole = explain_named(scratch.view(), verdict.id)
        cut = without_bodies(whole)
        # The textbook models read nothing of an attachment.
        assert SECRET in repr(whole.clues if whole.excerpt.text or kind == "weighted" else whole)
        assert SECRET not in repr(cut)
        assert [clue.pull for clue in cut.clues] == [clue.pull for clue in whole.clues]


async def test_a_helpdesk_cannot_search_bodies(node, scratch):
    mail, text, _ = secret_messages(scratch)
    helpdesk, administrator = await node.holder("hal", "helpdesk"), await node.visitor()
    assert text.id in await administrator.get("/verdicts", q=SECRET)
    for query in (SECRET, f"zoë {SECRET}"):
        assert "No verdict matches" in await helpdesk.get("/verdicts", q=query)
    assert text.id in await helpdesk.get("/verdicts", q="ZOË")
    assert mail.id in await helpdesk.get("/verdicts", q="quarterly bob@")


async def test_a_reviewer_lands_on_the_queue_and_is_offered_nothing_else(node):
    reviewer = await node.holder("rita", "reviewer", signed_in=False)
    for page in (
        await reviewer.post("/sign-in", token=reviewer.token, next="/lists"),
        await reviewer.get("/"),
    ):
        assert "Nothing to review" in page
        assert re.findall('<a href="(.*?)"', page) == ["/review"]
    assert "may not look up verdicts" in await reviewer.get("/verdicts", 403)


async def test_corrections_and_reports_carry_the_tokens_name(node, scratch):
    helpdesk = await node.holder("hal", "helpdesk")
    client = await node.holder("forum", "client", signed_in=False)
    administrator = await node.visitor()
    ids = [scratch.deliver("spam", seed).id for seed in range(7)]
    await helpdesk.post(f"/verdicts/{ids.pop()}", label="ham")
    for visitor, rank, reporter in [
        (helpdesk, "reviewer", "ana"),
        (helpdesk, "user", "ana"),
        (client, "user", "ana"),
        (client, "user", ""),
        (administrator, "reviewer", "ana"),
    ]:
        body = {"id": ids.pop(), "label": "ham", "reporter": reporter}
        await visitor.api("POST", "/v1/feedback", body=body, rank=rank)
    await client.api("POST", "/v1/feedback", 403, body, rank="reviewer")
    assert [(r.reporter, r.rank) for r in reports.select(scratch.learner.db, "ORDER BY id")] == [
        *[("hal", Rank.REVIEWER)] * 2,
        *((name, Rank.USER) for name in ("hal", "ana", "forum")),
        ("ana", Rank.REVIEWER),
    ]
