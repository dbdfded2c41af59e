"""Who gets a digest, how often, and what their page changes."""

import asyncio
import re
import time
from email.header import Header

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from msgspec.structs import replace

from hamsift.access.roles import Role, Visitor
from hamsift.core.ids import DAY, HOUR
from hamsift.core.message import Envelope, Incoming, Inlet
from hamsift.core.report import Rank, Reason, Reference, Report, Selection, Source
from hamsift.core.times import format_moment
from hamsift.core.verdict import Fate
from hamsift.digest import rounds
from hamsift.features import FEATURES
from hamsift.outlets.digests import Courier, Posted
from hamsift.quality import evidence, reviews, tallies
from hamsift.senders import lists
from hamsift.service import Service
from hamsift.web.digest import digest_routes
from hamsift_filters import read_mail
from hamsift_filters.features.kinds import MessageKind
from hamsift_filters.quality import Audit
from hamsift_filters.quality.curve import Heard
from tests.support.commands import run_command
from tests.support.digests import Letter, with_digests
from tests.support.mail import header, text
from tests.support.people import letter, outcome, receive
from tests.support.scratch import on_sqlite
from tests.support.sink import DROP, HANG
from tests.support.site import Site
from tests.support.waiting import wait_for

ANN, BOB = "ann@site.test", "bob@site.test"
URL = "http://127.0.0.1:9926/junk"


@pytest.fixture
def home(scratch, sink):
    scratch.now = time.time() - 600
    return scratch.configure(
        digest__sender="postmaster@site.test",
        digest__url=URL,
        smtp__next_hop=f"127.0.0.1:{sink.port}",
        audit__daily_budget=0,
    ).train()


@pytest.fixture
async def service(home):
    service = Service(home.settings(), does_upkeep=False)
    async with service.running():
        yield service


@pytest.fixture
async def browser(service):
    app = web.Application()
    app.add_routes(digest_routes(service))
    async with TestClient(TestServer(app)) as client:

        async def visit(url, status=200, **form):
            path = url.removeprefix("http://127.0.0.1:9926")
            response = await (client.post(path, data=form) if form else client.get(path))
            assert response.status == status
            assert response.headers["Referrer-Policy"] == "no-referrer"
            return await response.text()

        yield visit


def junk(home, seed, *recipients):
    verdict = receive(home, letter(f"s{seed}@bad.example", "spam", seed), *recipients)
    assert verdict.junk
    return verdict


def courier_for(learner):
    async def read(step):
        return step(learner.view)

    async def write(step):
        return step(learner)

    return Courier(learner.settings, read, write)


async def send(home, learner=None, current=None):
    learner = learner or home.learner
    courier, current = courier_for(learner), current or rounds.begin(learner)
    return [posted async for _, posted, _ in courier.send(current, await courier.gather(current))]


async def letters(home, sink):
    before = len(sink.received)
    await send(home)
    return [Letter(each.content) for each in sink.received[before:]]


def heard(home):
    found = evidence.gather(home.learner.db, MessageKind.MAIL, {"spam"}, 0, home.now + HOUR)
    return found.counts.sum(axis=(0, 1, 3))


def count(home, table, where="1 = 1"):
    return home.learner.db.value(f"SELECT count(*) FROM {table} WHERE {where}")


async def test_only_the_sites_own_users_get_one_and_only_for_delivered_junk(home, sink):
    home.configure(feedback__trap_addresses="old@site.test", feedback__spam_address="s@site.test")
    others = ["old@site.test", "s@site.test", "eve@far.test", "eve%far.test@site.test", "login"]
    junk(home, 100, "Ann+shop@site.test", ANN, *others)
    receive(home, letter("friend@good.example"), BOB)
    for fate in (Fate.REJECTED, Fate.DEFERRED):
        spam = read_mail(letter("s@bad.example", "spam"))
        home.deliver_excerpt(spam, Envelope(recipients=(BOB,)), fate)
    home.report(junk(home, 101, "rescuer@site.test"), "ham", "rescuer@site.test")
    (sent,) = await letters(home, sink)
    assert (sink.received[0].mail, sink.received[0].recipients) == ("MAIL FROM:<>", [ANN])
    assert sent.mail["Subject"] == "1 message was junked"
    assert sent.mail["Auto-Submitted"] == "auto-generated"
    assert b"List-Unsubscribe: <%b>\r\n" % sent.switch.encode() in sent.raw
    assert await letters(home, sink) == []
    junk(home, 102, ANN)
    (second,) = await letters(home, sink)
    assert re.findall(r"s\d+@bad", second.text) == ["s102@bad"]


@on_sqlite
async def test_the_most_doubtful_come_first_and_senders_words_are_inert(home, sink, browser):
    subject = "<img src=//x.example> https://evil.example/a www.evil.example \u202e\r\nBcc: x"
    encoded = Header(subject, "utf-8").encode()
    head = f'From: "<b>shop.example</b>" <a@bad.example>\r\nSubject: {encoded}'
    raw = f"{head}\r\n\r\n{text('spam', 1)}\r\n".encode()
    scores = {f"s{seed}@": junk(home, seed, ANN).score for seed in range(100, 105)}
    scores["a@"] = receive(home, raw, ANN).score
    (sent,) = await letters(home, sink)
    assert re.findall(r"\w+@(?=bad)", sent.text) == sorted(scores, key=scores.get)
    assert re.findall(r'href="(.*?)"', sent.html) == [sent.page, sent.switch]
    assert "evil[.]example" in sent.text
    for part in (sent.text, sent.html):
        assert not re.search(r"evil\.example|shop\.example|https:|\u202e", part)
    for page in (sent.html, await browser(sent.page)):
        assert not re.search("<img|<b>shop", page)


def test_no_other_feature_takes_the_secret_for_a_fact_of_its_own():
    memories = filter(None, (feature.memory(sees_envelopes=True) for feature in FEATURES))
    kinds = [int(kind) for memory in memories for kind in memory.kinds]
    assert sorted(kinds) == sorted(set(kinds))


async def test_two_nodes_send_one_digest(home, sink):
    junk(home, 100, ANN, BOB)
    current = rounds.begin(home.learner)
    await asyncio.gather(send(home, current=current), send(home, home.open(), current))
    assert sorted(each.recipients for each in sink.received) == [[ANN], [BOB]]


@on_sqlite
@pytest.mark.parametrize("answers", [{"greeting": DROP}, {"RCPT": "450 no"}, {".": "451 no"}])
async def test_a_digest_that_the_next_hop_did_not_take_is_sent_later(home, sink, answers):
    junk(home, 100, ANN)
    current, sink.answers = rounds.begin(home.learner), answers
    assert await send(home, current=current) == [Posted.DEFERRED]
    sink.answers = {}
    assert await send(home, current=current) == [Posted.SENT]
    assert await send(home) == []


@on_sqlite
async def test_an_unanswered_digest_is_not_repeated_and_its_mail_is_in_the_next(home, sink):
    junk(home, 100, ANN)
    current, sink.answers = rounds.begin(home.learner), {".": DROP}
    assert await send(home, current=current) == [Posted.UNANSWERED]
    sink.answers = {}
    assert await send(home) == []
    home.now += 7 * DAY
    (sent,) = await letters(home, sink)
    assert "s100@bad.example" in sent.text


def test_daemons_send_on_schedule_and_once_after_a_crash(site, sink, postgresql, tmp_path):
    shared = {"ledger.url": postgresql.new_database(), "digest.days": 1 / DAY}
    with_digests(site).set(shared).train().start()
    other = with_digests(Site(tmp_path / "other", forks_daemon=True)).relay_to(sink.port)
    sink.answers = {"MAIL FROM:<>": HANG}
    site.send(letter("s@bad.example", "spam"), ANN)
    assert sink.hanging.wait(30)
    site.kill()
    sink.answers = {}
    try:
        other.set(shared).start()
        site.start()
        assert "s@bad.example" in Letter(sink.wait(2).content).text
        began = site.sql("SELECT at FROM digest_round")
        wait_for(lambda: site.sql("SELECT at FROM digest_round WHERE stage = 1") > began)
    finally:
        other.kill()
    assert len(sink.received) == 2


@on_sqlite
def test_the_command(home, sink):
    junk(home, 100, ANN, BOB)
    settings = home.settings()
    shown = run_command(settings, "digest", "--dry-run", "--to", ANN).out
    assert ("s100@bad.example" in shown, BOB in shown, sink.received) == (True, False, [])
    sink.answers = {"greeting": DROP}
    assert run_command(settings, "digest").status == 75
    sink.answers = {}
    assert run_command(settings, "digest", "--to", BOB).out == f"Sent {BOB} a digest of 1 junked.\n"
    assert run_command(settings, "digest").out == f"Sent {ANN} a digest of 1 junked.\n"
    assert "No digest is due" in run_command(settings, "digest").out
    assert "shadow" in run_command(replace(settings, shadow=True), "digest").err
    assert "digests are off" in run_command(home.settings(digest__url=None), "digest").err


@on_sqlite
async def test_a_digest_is_neither_junked_nor_stored_nor_learned(home, sink, service):
    for seed in range(100, 130):
        junk(home, seed, ANN)
    (sent,) = await letters(home, sink)
    await service.catch_up()
    incoming = Incoming(Inlet.MILTER, sent.raw, len(sent.raw), Envelope(recipients=(ANN,)))
    verdict = await service.check(incoming)
    service.record(incoming, verdict)
    assert (verdict.label, verdict.score > verdict.threshold) == ("ham", True)
    for source in (Source.IMPORT, Source.SPOOL):
        about = Reference(verdict.id, excerpt=read_mail(sent.raw))
        (receipt,) = await service.learn([Report("spam", source, about)])
        assert receipt.reason is Reason.OWN_DIGEST
    assert count(home, "verdicts") == 30
    home.learner.follow()
    borrowed = f"Message-ID: {header(sent.raw, 'Message-ID')}\r\n"
    assert outcome(home, letter("s@bad.example", "spam", headers=borrowed), BOB) == ("spam", None)


async def test_the_mail_and_the_page_give_each_time_with_its_zone(home, sink, browser):
    when = format_moment(junk(home, 100, ANN).at, seconds=False)
    (sent,) = await letters(home, sink)
    assert all(when in each for each in (sent.text, sent.html, await browser(sent.page)))


async def test_one_click_turns_it_off_and_another_on(home, sink, browser):
    junk(home, 100, ANN)
    (sent,) = await letters(home, sink)
    page = await browser(sent.switch)
    assert ("Digests are on" in page, "bad.example" in page) == (True, False)
    assert "Digests are off" in await browser(sent.switch, **{"List-Unsubscribe": "One-Click"})
    junk(home, 101, ANN)
    assert await letters(home, sink) == []
    await browser(sent.switch, do="on")
    assert len(await letters(home, sink)) == 1


async def test_a_link_reaches_only_its_own_users_mail(home, sink, browser):
    shared = junk(home, 100, ANN, BOB)
    junk(home, 101, BOB)
    anns, bobs = await letters(home, sink)
    page = await browser(anns.page)
    assert not re.search(f"bob|s101|{shared.id}", page + anns.text + anns.html)
    for action in ("good 1", "good -1", "spam 0", "forget 1", "unlist \0"):
        await browser(anns.page, do=action)
    await browser(anns.page, 400, do="good 0", padding="x" * 70_000)
    assert count(home, "reports", "source <> 'import'") == 0
    mixed = f"{bobs.page[:-32]}{anns.page[-32:]}"
    wrong = [mixed, anns.switch.replace("switch", "list"), "/metrics", "/v1/verdicts", "/"]
    home.learner.purge([], BOB)
    refusals = [await browser(url, 404) for url in [*wrong, bobs.page]]
    assert len({page.partition("<main>")[2] for page in refusals}) == 1
    assert count(home, "digest_users") == count(home, "digest_entries") == 1
    home.now += 400 * DAY
    home.upkeep()
    assert count(home, "digest_users") == count(home, "digest_entries") == 0


async def test_a_list_answered_whole_is_evidence_and_few_lessons(home, sink, browser):
    for seed in range(100, 160):
        junk(home, seed, ANN)
    (sent,) = await letters(home, sink)
    assert (sent.text.count("@bad"), "There are 30 more." in sent.text) == (30, True)
    await browser(sent.page, do="good 0")
    assert heard(home)[Heard.REPORTED_WRONG] == 1
    for _ in range(2):
        await browser(sent.page, do="rest")
        await browser(sent.page, do="good 0")
    assert heard(home)[1:].round(6).tolist() == [0, 1, 5]
    assert count(home, "reports", "label = 'spam' AND source <> 'import'") == 3
    assert count(home, "wishes", "junk = 1") == 0
    await browser(sent.page, do="reopen")
    assert heard(home)[1:].tolist() == [1, 0, 0]
    await browser(sent.page, do="undo 0")
    assert count(home, "reports", "source <> 'import' AND withdrawn_at IS NULL") == 0
    for place in range(10):
        await browser(sent.page, do=f"good {place}")
    await browser(sent.page, do="rest")
    assert heard(home)[Heard.FOUND_WRONG] == pytest.approx(1)
    home.learner.undo(Selection(reporter=ANN))
    assert not heard(home)[1:].any()


async def test_answers_feed_the_audit_with_no_reviewer(home, sink, browser):
    home.configure(audit__daily_budget=10**9)
    junk(home, 100, ANN)
    for seed in range(100, 105):
        receive(home, letter(f"f{seed}@good.example", seed=seed), ANN)
    (sent,) = await letters(home, sink)
    assert (await browser(sent.page)).count("@good.example") == 3
    for action in ("rest", "ham 0", "ham 1", "spam 1", "spam 3"):
        await browser(sent.page, do=action)
    cells = tallies.between(home.learner.db, home.now - DAY, home.now + DAY).elements()
    answered = sorted((c.said, c.truth, c.reported) for c in cells if c.audit is Audit.ANSWERED)
    assert answered == [("ham", "ham", False), ("ham", "spam", False), ("spam", "spam", False)]
    assert reviews.count(home.learner.db) == 3
    assert heard(home)[1:].tolist() == [0, 1, 2]


async def test_an_old_page_overturns_nothing_that_was_said_since(home, sink, browser):
    verdict = junk(home, 100, ANN)
    (sent,) = await letters(home, sink)
    page = await browser(sent.page, do="good 0")
    forget = "forget " + re.findall(r'name="ask" value="(\d+)"', page)[0]
    home.report(verdict, "spam", ANN)
    for action in ("undo 0", forget):
        assert "You marked their mail as junk" in await browser(sent.page, 409, do=action)

    by_helpdesk = Report("ham", Source.WEB, Reference(verdict.id), "hal", Rank.REVIEWER)
    home.learner.learn([Visitor("hal", Role.HELPDESK, "").signed(by_helpdesk)])
    page = await browser(sent.page)
    assert ("Your helpdesk marked their mail as good" in page, "Undo" in page) == (True, False)


async def test_a_user_changes_their_own_senders(home, sink, browser):
    junk(home, 100, ANN, BOB)
    anns, bobs = await letters(home, sink)

    def note_for(author, user):
        home.learner.follow()
        return outcome(home, letter(author, seed=7), user)[1]

    await browser(anns.page, 400, do="block", sender="not an address")
    await browser(anns.page, do="block", sender="@pest.example")
    page = await browser(anns.page, do="good 0")
    forget = "forget " + re.findall(r'name="ask" value="(\d+)"', page)[0]
    unlist = (
        f"unlist {lists.version_of(home.learner.db, (ANN, '@pest.example')).number} @pest.example"
    )
    for action in (forget, unlist):
        assert "pest.example" not in await browser(bobs.page, do=action)
    authors = ("a@pest.example", "s100@bad.example")
    assert [note_for(author, ANN) for author in authors] == ["blocked", "personal"]
    assert [note_for(author, BOB) for author in authors] == [None, None]
    for action in (forget, unlist):
        await browser(anns.page, do=action)
    assert [note_for(author, ANN) for author in authors] == [None, None]
