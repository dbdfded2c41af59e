"""What the pages show and change."""

import html
import re

from hamsift.core.ledger import reports
from hamsift.core.report import Rank
from hamsift.quality.threshold import calibrate, hold_out
from hamsift_filters import read_mail, read_text
from tests.support.mail import mail, muddled
from tests.support.scratch import on_sqlite


def listed(page):
    return re.findall(r'href="/verdicts/(\w{32})"', page)


def following(page, text):
    found = re.search(f'href="([^"]*)"[^>]*>{text}<', page)
    return found and html.unescape(found[1])


async def test_an_empty_site_says_what_to_do(visitor):
    overview = visitor.words(await visitor.get("/"))
    assert "Next step: Too little ham and spam have been learned" in overview
    assert "It needs 10 more ham and 10 more spam" in overview
    assert "nan" not in overview
    assert "Nothing to review" in await visitor.get("/review")
    assert "No verdicts yet" in await visitor.get("/verdicts")
    assert "Nothing has been taught yet" in await visitor.get("/lessons")


async def test_the_overview_gives_each_basis(visitor, scratch):
    scratch.train()
    caught = [scratch.deliver("spam", seed) for seed in range(100, 106)]
    missed = [scratch.deliver("ham", seed) for seed in range(100, 104)]
    for verdict in (*caught[:4], *missed[:2]):
        scratch.report(verdict, "spam", rank=Rank.REVIEWER)
    scratch.report(missed[2], "ham", rank=Rank.REVIEWER)
    for window in ("24h", "7d", "30d"):
        page = await visitor.get("/", window=window)
        words = visitor.words(page)
        assert "4 ham 0 unsure 6 junk" in words
        assert "assumed 75.0 % 100.0 % 2 0" in words
        assert "labelled 66.7 % 100.0 % 2 0" in words
        assert "10 messages cannot show how it is doing" in words
        assert "7 answered reviews, 70 % of those drawn" in words
        assert len(re.findall(r'<path class="range', page)) == 2
        assert sum(map(int, re.findall(r"<title>(\d+) \w+ from", page))) == 10


@on_sqlite
async def test_the_overview_says_why_it_has_no_audited_figure(visitor, start_node):
    assert "It is blank until enough are answered" in await visitor.get("/")
    unaudited = await (await start_node(audit__daily_budget=0)).visitor()
    for path in ("/", "/review"):
        page = await unaudited.get(path)
        assert "The audit is off" in page
        assert not re.search(r"\d answered review", page)


async def test_search_by_words_label_date_and_id(visitor, scratch):
    ham, spam = scratch.train().deliver("ham", 100), scratch.deliver("spam", 100)
    sale = scratch.deliver_excerpt(read_text("hello", {"author": "Zoë", "subject": "50% off_now!"}))
    for query, expected in [
        ({}, [sale, spam, ham]),
        ({"q": "USER@site.test  @ham.example"}, [ham]),
        ({"q": "site.test", "label": "spam"}, [spam]),
        ({"q": "ZOË"}, [sale]),
        *(({"q": wildcard}, [sale]) for wildcard in "%_!"),
        ({"q": "<spam.100@spam.example>"}, [spam]),
        ({"q": "zoë user"}, []),
        ({"until": "2001-01-01"}, []),
        ({"until": "2999-01-01"}, [sale, spam, ham]),
    ]:
        assert listed(await visitor.get("/verdicts", **query)) == [each.id for each in expected]
    assert "Deciding passages" in await visitor.get("/verdicts", q=f" {spam.id.upper()} ")


async def test_a_verdict_shows_its_passages_and_takes_a_correction(visitor, scratch):
    scratch.restart(audit__daily_budget=0)
    body = "Claim the casino jackpot prize.\r\nThursday meeting agenda notes."
    verdict = scratch.train().deliver_excerpt(read_mail(mail("spam", 100, body=body)))
    await visitor.catch_up()
    page = await visitor.get(f"/verdicts/{verdict.id}")
    assert re.search('<mark class="junk"[^>]*>Claim the casino jackpot prize.</mark>', page)
    assert re.search('<mark class="ham"[^>]*>Thursday meeting agenda notes.</mark>', page)
    page = await visitor.post(f"/verdicts/{verdict.id}", label="ham")
    assert "Learned as ham" in visitor.words(page)
    assert reports.select(scratch.learner.db, "WHERE source = 'web'")[0].rank == Rank.REVIEWER
    assert 'Taught as"><span class="tag ham">' in await visitor.get("/verdicts")


async def test_a_correction_does_not_answer_the_audit(visitor, scratch):
    verdict = scratch.train().deliver("ham", 100)
    await visitor.post(f"/verdicts/{verdict.id}", label="spam")
    assert scratch.matrix("labelled").false_negatives == 1
    assert scratch.quality("30d").audited.sample_size == 0


async def test_the_least_trusted_reporter_comes_first(visitor, scratch):
    scratch.train()
    for seed in range(100, 103):
        verdict = scratch.deliver("spam", seed)
        scratch.report(verdict, "spam", "ana")
        if seed == 100:
            scratch.report(verdict, "ham", "zed")
            scratch.report(verdict, "spam", rank=Rank.REVIEWER)
    words = visitor.words(await visitor.get("/lessons"))
    # One slip: the posterior is .019, .015, .03 and .024 over .088.
    assert "zed 1 0 1 80 % 5 % 63 % 0.69 ana 3 1 0 97 % 97 % 94 % 1.00" in words
    assert "(import) 60 not weighed" in words
    assert "ana" not in visitor.words(await visitor.get("/lessons", q="ZE"))
    assert "5 % 2.0 % 21.6 %" in visitor.words(await visitor.get("/lessons/by", name="zed"))


async def test_what_if_draws_the_curve_and_marks_today(start_node, scratch):
    scratch.configure(thresholds__spam=None)
    visitor = await (await start_node()).visitor()
    assert "too little evidence" in await visitor.get("/what-if")
    hold_out(scratch.import_texts(300).learner)
    for seed in range(1000, 1060):
        for label in ("spam", "ham"):
            scratch.deliver_excerpt(read_text(muddled(label, seed)))
    calibrate(scratch.learner)
    await visitor.catch_up()
    page = await visitor.get("/what-if", budget=" 2,5 %")
    assert len(re.findall("<circle", page)) == 2
    words = visitor.words(page)
    assert re.search("today 0.3 % .* asked 2.5 %", words)
    assert "from 120 messages" in words
    assert "Held by its start" in words
    assert "asked fixed 0.990000" in visitor.words(await visitor.get("/what-if", threshold="0.99"))
    for wrong in ({"budget": "lots"}, {"budget": "nan"}, {"threshold": "1"}):
        assert "such as" in await visitor.get("/what-if", 400, **wrong)
    assert "0.3 % of ham may be lost" in visitor.words(await visitor.get("/"))
