"""What a verdict's page and the API tell of a message."""

import pytest

from hamsift.core.learning import background
from hamsift.core.message import Envelope, Incoming, Inlet
from hamsift.core.report import Rank, Reference, Report, Source
from hamsift.core.verdict import Fate
from hamsift.search.story import Attempt
from hamsift.web.highlight import mark_message
from hamsift_filters import read_mail, read_text
from hamsift_filters.models import Clue
from tests.support.mail import mail, text
from tests.support.people import letter, receive
from tests.support.scratch import on_sqlite

TO_ANN = Envelope("192.0.2.7", "mx.far.test", "", ("ann@site.test",), queue_id="4XyZ")


async def told(visitor, verdict):
    return visitor.words(await visitor.get(f"/verdicts/{verdict.id}"))


def paragraphs(excerpt):
    marked = mark_message(excerpt).text
    return [("".join(piece.text for piece in pieces), cut) for pieces, cut in marked]


@pytest.mark.parametrize(
    ("inlet", "fate", "action", "outcome"),
    [
        ("milter", "passed", "pass", "passed on without the spam flag"),
        ("lmtp", "passed", "tag", "passed on with the spam flag"),
        ("smtp", "rejected", "reject", "rejected as junk"),
        ("smtp", "rejected", "tag", "rejected by the next mail server"),
        ("spamd", "passed", "reject", "reported to the mail server as spam"),
        ("rspamd", "passed", "tag", "reported to the mail server as spam"),
        ("amqp", "passed", "reject", "reported to the application as spam"),
    ],
)
def test_an_outcome_claims_only_what_the_inlet_did(inlet, fate, action, outcome):
    assert Attempt("", 0, inlet, "spam", fate, action, False).outcome == outcome


async def test_retries_are_told_together_and_other_peoples_copies_are_not(visitor, scratch):
    excerpt = read_mail(mail("ham", 100))
    first = scratch.train().deliver_excerpt(excerpt, TO_ANN, Fate.DEFERRED)
    for number in range(60):
        scratch.deliver_excerpt(excerpt, Envelope(recipients=(f"user{number}@site.test",)))
    assert "No later attempt is known" in await told(visitor, first)
    last = scratch.deliver_excerpt(excerpt, TO_ANN)
    words = await told(visitor, first)
    for fact in ("without the spam flag", "It came 2 times", "192.0.2.7, mx.far.test", "4XyZ"):
        assert fact in words
    attempts = (await visitor.api("GET", f"/v1/verdicts/{last.id}"))["attempts"]
    assert [(a["id"], a["fate"]) for a in attempts] == [(first.id, "deferred"), (last.id, "passed")]


async def test_the_report_that_decided_is_named_though_others_came_later(visitor, scratch):
    reported = scratch.train().deliver("ham", 100)
    scratch.report(reported, "spam", "ana")
    junked = scratch.deliver("ham", 100)
    scratch.now += 1
    scratch.report(scratch.deliver("ham", 100), "spam", "zed")
    words = await told(visitor, junked)
    assert "ana reported that copy as spam" in words
    assert "zed on another copy" in words
    said = (await visitor.api("GET", f"/v1/verdicts/{junked.id}"))["decided_by"]
    assert (said["reporter"], said["id"]) == ("ana", reported.id)
    await visitor.service.undo([said["lesson"]])
    assert "which has since been taken back" in await told(visitor, junked)


@on_sqlite
async def test_a_personal_lesson_links_to_the_message_that_was_reported(visitor, scratch):
    reported = receive(scratch.train(), letter("news@far.example"))
    scratch.report(reported, "spam", "ann@site.test")
    junked = receive(scratch, letter("news@far.example", seed=101))
    assert f'{reported.id}">that message' in await visitor.get(f"/verdicts/{junked.id}")


@on_sqlite
async def test_a_page_does_not_wait_for_its_workers_next_poll(start_node, scratch, monkeypatch):
    monkeypatch.setattr(background, "FOLLOW_SECONDS", 3600)
    verdict = scratch.train().deliver("spam", 100)
    one, other = [await (await start_node()).visitor() for _ in range(2)]
    await one.post(f"/verdicts/{verdict.id}", label="ham")
    assert "today it would be judged ham" in await told(other, verdict)


@on_sqlite
async def test_shadow_mode_is_remembered_and_a_campaign_leads_to_its_label(start_node, scratch):
    scratch.train()
    visitor = await (await start_node(shadow="true")).visitor()

    async def arrive(seed):
        raw = mail("spam", seed, body=f"{text('spam', 1, 80)} {seed}")
        incoming = Incoming(Inlet.MILTER, raw, len(raw), TO_ANN)
        visitor.service.record(incoming, decision := await visitor.service.check(incoming))
        return decision

    first, _ = await arrive(100), await arrive(101)
    words = await told(visitor, first)
    assert "passed on in shadow mode" in words
    assert "See its campaign" in words
    await visitor.post(f"/campaigns/{first.id}", label="spam")
    assert "An administrator reported that copy as spam" in await told(visitor, await arrive(102))


@on_sqlite
async def test_what_was_never_recorded_is_said_to_be_missing(visitor, scratch):
    verdict, db = scratch.train().deliver("spam", 100), scratch.learner.db
    added = ("envelope", "fate", "threshold", "last_change", "action", "shadowed")
    db.run(f"UPDATE verdicts SET {', '.join(f'{column} = NULL' for column in added)}")
    words = await told(visitor, verdict)
    assert "Release 1.0 kept no envelope, outcome or threshold" in words
    assert "spam flag" not in words
    imported = db.value("SELECT name FROM messages LIMIT 1")
    assert "has no verdict" in visitor.words(await visitor.get(f"/verdicts/{imported}"))


@pytest.mark.parametrize("word", ["word", "слово"])
def test_the_cut_is_marked_where_the_reader_made_it(word):
    whole = " ".join(f"{word}{number}." for number in range(2000))
    shown = paragraphs(read_mail(mail("ham", 1, body=whole)))
    (cut,) = [place for place, (_, follows_cut) in enumerate(shown) if follows_cut]
    assert whole.startswith(" ".join(words for words, _ in shown[:cut]))
    assert whole.endswith(" ".join(words for words, _ in shown[cut:]))
    assert max(len(words) for words, _ in shown) < 1000


def test_plain_text_keeps_its_lines_and_a_passage_may_span_paragraphs():
    excerpt = read_text("one\ntwo\n\n  three")
    assert paragraphs(excerpt) == [("one\ntwo", False), ("  three", False)]
    marked = mark_message(excerpt, [Clue("text", "two\n\n  three", 1.0)]).text
    assert [pieces[-1] for pieces, _ in marked] == [("two", 1.0), ("  three", 1.0)]


@on_sqlite
async def test_an_answer_in_rspamds_protocol_claims_no_delivery(start_node, scratch):
    scratch.train()
    visitor = await (await start_node(upstream__filter="rspamd")).visitor()
    raw = mail("ham", 100, "X-Spam: Yes\r\n")
    incoming = Incoming(Inlet.RSPAMD, raw, len(raw), TO_ANN)
    visitor.service.record(incoming, decision := await visitor.service.check(incoming))
    words = await told(visitor, decision)
    assert "up to the program that asked" in words
    assert "because this site trusts another filter" in words


async def test_a_corrected_message_is_not_called_a_copy_of_itself(visitor, scratch):
    corrected, copy = (scratch.train().deliver("ham", 100) for _ in range(2))
    page = await visitor.press(await visitor.get(f"/verdicts/{corrected.id}"), "This is spam")
    now = visitor.words(page).partition("Now:")[2].partition("What you can do")[0]
    assert now.startswith(" an administrator taught it as spam")
    assert now.endswith("because of that report. ")
    assert "because of a report on another copy" in await told(visitor, copy)


@on_sqlite
async def test_an_outranked_report_that_still_decides_for_its_user_is_named(visitor, scratch):
    verdict = receive(scratch.train(), letter("news@far.example"))
    scratch.report(verdict, "spam", "ann@site.test")
    scratch.learner.learn([Report("ham", Source.REVIEW, Reference(verdict.id), rank=Rank.REVIEWER)])
    words = await told(visitor, verdict)
    assert "a reviewer taught it as ham" in words
    assert "because ann@site.test had reported it as spam, which still decides" in words
