"""The pages that list reporters, imports and lessons, and take lessons back."""

import asyncio
import re

from hamsift.core.learning import learner
from hamsift.core.report import Reference, Report, Source
from hamsift.imports import runs
from hamsift.web import lessons
from hamsift_filters import read_mail
from tests.support.mail import mail
from tests.support.scratch import on_sqlite


def listed(page):
    return re.findall(r'href="/verdicts/(\w{32})"', page)


def reported(scratch, seeds, name="ana", label="ham"):
    verdicts = [scratch.deliver("spam", seed) for seed in seeds]
    for verdict in verdicts:
        scratch.report(verdict, label, name)
    return verdicts


async def test_undo_takes_back_exactly_what_was_confirmed(visitor, scratch, monkeypatch):
    monkeypatch.setattr(learner, "UNDO_STEP", 2)
    name, before = "m&m+x@site.test", scratch.train().digest()
    reported(scratch, range(100, 106), name)
    page = await visitor.get("/lessons/by", name=name)
    question = await visitor.press(page, "Undo…")
    for _ in range(2):
        assert visitor.notice(await visitor.press(question, "Take back")) == "Took back 1 lesson."

    question = await visitor.press(page, "Undo all")
    assert "Take back 5 lessons" in question
    (late,) = reported(scratch, [200], name)
    assert "Took back" not in await visitor.press(question, "Take back", name="")
    for page in await asyncio.gather(*(visitor.press(question, "Take back") for _ in range(2))):
        assert listed(page) == [late.id]
    assert visitor.notice(await visitor.press(question, "Take back")) == "Took back 5 lessons."
    await visitor.press(await visitor.press(page, "Undo…"), "Take back")
    assert scratch.digest() == before


async def test_an_old_tab_is_told_who_took_the_lessons_back(node, scratch):
    ann, bo = [await node.holder(name, "administrator") for name in ("ann", "bo")]
    reported(scratch.train(), range(100, 103))
    anns, bos = [await each.get("/lessons/by", name="ana") for each in (ann, bo)]
    question = await bo.press(bos, "Undo all")
    await ann.press(await ann.press(anns, "Undo…"), "Take back")
    told = "1 lesson had already been taken back by ann."
    assert bo.notice(await bo.press(bos, "Undo…")) == f"Nothing was changed. {told}"
    assert bo.notice(await bo.press(question, "Take back")) == f"Took back 2 lessons. {told}"


@on_sqlite
async def test_an_undo_that_has_become_dangerous_asks_again(visitor, scratch):
    scratch.train(9)
    kept, _ = reported(scratch, [100], "kept") + reported(scratch, [101], "ana")
    reported(scratch, [102], "other", "spam")
    question = await visitor.press(await visitor.get("/lessons/by", name="ana"), "Undo all")
    assert "unready" not in question
    scratch.report(kept, "forget", "kept")
    question = await visitor.press(question, "Take back")
    assert "This leaves the model unready" in question
    assert visitor.notice(await visitor.press(question, "Take back")) == "Took back 1 lesson."


async def test_no_row_repeats_while_reports_arrive(visitor, scratch, monkeypatch):
    monkeypatch.setattr(lessons, "PAGE_ROWS", 4)
    verdicts, seen = reported(scratch, range(10)), []
    async for page in visitor.following(await visitor.get("/lessons/by", name="ana")):
        seen += listed(page)
        reported(scratch, [100 + len(seen)])
    assert seen == [each.id for each in reversed(verdicts)]

    for number in range(8):
        reported(scratch, [200 + number], f"user{number}")
    names = []
    async for page in visitor.following(await visitor.get("/lessons", q="user")):
        names += re.findall(r"\?name=(\w+)", page)
        reported(scratch, [300 + len(names)], "user6")
        assert "8 reporters in all" in page
    assert names == [f"user{number}" for number in range(8)]


@on_sqlite
async def test_forgotten_lessons_are_shown_where_they_are_counted(visitor, scratch):
    for verdict in reported(scratch.train(), range(100, 103)):
        scratch.report(verdict, "forget", "bo")
    assert " ana 3 " in visitor.words(await visitor.get("/lessons"))
    page = await visitor.get("/lessons/by", name="ana")
    assert (page.count(">forgotten<"), "3 lessons in all" in page) == (3, True)
    page = await visitor.press(await visitor.press(page, "Undo all"), "Take back 3")
    assert (visitor.notice(page), listed(page)) == ("Took back 3 lessons.", [])


async def test_one_import_is_found_and_undone(node, scratch):
    def train(source, label, seeds):
        run = runs.Run(scratch.learner, source)
        about = [Reference(excerpt=read_mail(mail(label, seed))) for seed in seeds]
        run.learn([Report(label, Source.IMPORT, each) for each in about])
        run.finish()

    ann, hal = await node.holder("ann", "administrator"), await node.holder("hal", "helpdesk")
    train("--spam /good", "spam", range(12))
    before = scratch.digest()
    train("--spam /<bad>", "spam", range(10, 15))
    train("--spam /again", "spam", range(3))
    page = await ann.get("/lessons/imports")
    assert "Import 2: 5 spam (2 known already) --spam /&lt;bad&gt; 5 lessons" in ann.words(page)
    assert "Undo import" not in await hal.get("/lessons/imports")
    assert "5 lessons in all" in await hal.get("/lessons/imports/2")
    assert "No lessons stand" in await hal.get("/lessons/imports/2", label="ham")
    await hal.get("/lessons/imports/9", 404)

    question = await ann.press(page, "Undo import 2")
    for _ in range(2):
        page = await ann.press(question, "Take back 3 lessons")
        assert ann.notice(page) == "Took back 3 lessons."
    assert "undone by ann at" in ann.words(page)
    page = await ann.press(await ann.press(page, "Undo import 3"), "Undo import 3")
    assert ann.notice(page).startswith("Import 3 is undone.")
    assert scratch.digest() == before


async def test_an_undo_is_counted_whatever_the_nodes_clocks_say(node, scratch):
    ann = await node.holder("ann", "administrator")
    reported(scratch.train(), range(100, 103))
    old = await ann.get("/lessons/by", name="ana")
    page = await ann.press(await ann.press(old, "Undo…"), "Take back")
    scratch.learner.db.run("UPDATE reports SET undone_at = 4e9 WHERE undone_at IS NOT NULL")
    reported(scratch, [200])
    question = await ann.press(page, "Undo all")
    assert ann.notice(await ann.press(question, "Take back")) == "Took back 3 lessons."
    told = "Nothing was changed. 4 lessons had already been taken back by you."
    assert ann.notice(await ann.press(old, "Undo all")) == told
