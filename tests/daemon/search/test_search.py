"""Search, with and without its index."""

import contextlib
from pathlib import Path

import pytest

from hamsift.core.ledger import verdicts
from hamsift.core.message import Envelope
from hamsift.core.verdict import Fate
from hamsift.core.view import View
from hamsift.search import finding, indexing
from hamsift.search.explanation import explain_named
from hamsift.search.filters import Search
from hamsift.store import backups, open_database
from hamsift_filters import read_mail, read_text
from tests.support.commands import run_command
from tests.support.scratch import on_sqlite

LONG = " ".join(f"word{number}" for number in range(90))
PASTED = {
    "您的账户：请确认！": ["您的账户：请确认！", "账户"],
    "Счёт № 5™…": ["Счёт № 5™…", "СЧЕТ"],
    "İSTANBUL'da ışık": ["istanbul", "IŞIK", "isik"],
    "❤️🎁": ["❤️🎁", "🎁"],
    "Café menu": ['"cafe menu"', "Subject: RE: Fwd: Café menu", "=?utf-8?q?Caf=C3=A9?=", "afé"],
    "Harbour lease": ["Re[2]: Harbour lease", "[EXTERNAL] RE: Antw: Harbour lease"],
    "Tide table": [
        f"{before} Tide table"
        for before in (
            *("[SPAM]", "[EXTERNAL]:", "***SPAM***", "*** SPAM ***", "{Spam?}", "(Extern) -"),
            *("Re: [SPAM 7.5] Fwd: [EXT]", "External:", "Suspected spam:", "【外部】"),
        )
    ],
    "[Ticket 4711] Printer": ["[EXTERNAL] [Ticket 4711] Printer"],
    "[Ticket 4712] Printer": ["[Ticket 4712] Printer"],
    "[urgent]": ["[urgent]", "[SPAM] [urgent]"],
    f"{'x' * 133} zed@other.example": [f"{'x' * 133} zed@other.example"],
    "会议纪要": ["回复：会议纪要"],
    LONG: [LONG],
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(indexing, "BLOCK_ROWS", 3)


def index(scratch):
    list(indexing.Indexer().catch_up(scratch.learner.db, scratch.now + 60))
    list(indexing.mend(scratch.learner.db))


def letter(subject, name="1", more=""):
    head = f"From: Bob <Bob+news@far.example>\nMessage-ID: <{name}@far.example>\n{more}"
    return read_mail(f"{head}Subject: {subject}\n\nHello.\n".encode())


def found(scratch, text="", view=None, **filters):
    """Through pages of two."""
    ids, before = [], ""
    while before is not None:
        rows, before = finding.run(view or scratch.view(), Search(text=text, **filters), before, 2)
        ids += [row.verdict.id for row in rows]
    return ids


def fill(scratch, count, subject="hay"):
    texts = [read_text("", {"subject": subject})] * count
    return [scratch.deliver_excerpt(text).id for text in texts][::-1]


def test_what_is_pasted_is_found(scratch):
    cases = [
        (query, scratch_id)
        for number, (subject, queries) in enumerate(PASTED.items())
        for scratch_id in [scratch.deliver_excerpt(letter(subject, f"1{number}")).id]
        for query in queries
    ]
    envelope = Envelope(sender="bounce@list.example", recipients=("Ann+x@site.test",))
    mail = scratch.deliver_excerpt(letter("Hi", "0", "Cc: cy@site.test\n"), envelope).id
    queries = ["ANN@site.test", "ann+y@site.test", "from=<bounce@list.example>,", "cy@site.test"]
    queries += ["Bob [mailto:cy@site.test]", "Bob<cy@site.test>", "cy@site.test;ann@site.test"]
    queries += ["Message-ID: <0@far.example>", f"X-Hamsift-Id: {mail}"]
    cases += [(query, mail) for query in queries]
    envelope = Envelope(queue_id="4F2A91C0DE", message_id="comment 77")
    fields = {"user.name": "Zoë", "received": "today"}
    text = scratch.deliver_excerpt(read_text("", fields), envelope).id
    cases += [(query, text) for query in ("4F2A91C0DE:", "comment 77", "zoe")]
    fill(scratch, 2)
    for _ in ("unindexed", "indexed"):
        for query, expected in cases:
            assert found(scratch, query) == [expected], query
        assert len(found(scratch, "From: Bob <bob@far.example>")) == len(PASTED) + 1
        assert len(found(scratch, sender="Bob <BOB@far.example>")) == len(PASTED) + 1
        assert found(scratch, recipient="ann@site.test") == [mail]
        assert found(scratch, sender="ob@far.example") == found(scratch, "unsure") == []
        index(scratch)


def test_an_address_is_not_found_within_another_and_a_domain_has_two_spellings(scratch):
    names = ["ann@example.com", "joann@example.com", "jo.ann@example.com", "o'ann@example.com"]
    names += ["ann@example.com.au", "ann@example.community", "ann@news.example.com"]
    names += ["bo@bücher.example", "cy@xn--bcher-kva.example"]
    to_us = Envelope(recipients=("us@site.test",))
    senders = {
        scratch.deliver_excerpt(read_mail(f"From: Sam <{name}>\n\nHi.".encode()), to_us).id: name
        for name in names
    }

    def who(text="", **filters):
        return {senders[each] for each in found(scratch, text, **filters)}

    for _ in ("unindexed", "indexed"):
        for name in names:
            assert who(name) == who(f"'{name}',") == who(sender=name) == {name}
        assert who("ann@") == who(sender="ann@") == {names[0], *names[4:7]}
        assert who("@example.com") == who(sender="@example.com") == set(names[:4])
        for domain in ("Bücher.example", "xn--bcher-kva.example"):
            assert who(domain) == who(sender=f"@{domain}") == set(names[7:])
            for name in names[7:]:
                address = f"{name[:3]}{domain}"
                assert who(address) == who(sender=address) == {name}
        assert who(sender="sam") == who(recipient="site.test") == set(names)
        assert who(recipient="sam") == who(sender="site.test") == set()
        index(scratch)


@on_sqlite
def test_a_texts_author_is_named_whole(scratch):
    ann, _ = (scratch.deliver_excerpt(read_text("Hi", {"author": a})) for a in ("Ann", "Joann"))
    assert found(scratch, sender="ann") == [ann.id]


def test_only_deferred_tries_are_folded_into_the_next(scratch):
    ann = Envelope(recipients=("ann@site.test",))
    fates = ["deferred", "passed", "passed", "rejected", "deferred", "deferred", "passed"]
    ids = [scratch.deliver_excerpt(letter("Hi"), ann, Fate(f)).id for f in [*fates, "deferred"]]
    rows = finding.run(scratch.view(), Search(), "", 9).rows
    assert [(ids.index(row.verdict.id), row.fate, row.tries) for row in rows] == [
        (7, "deferred", 1),
        (6, "passed", 3),
        (3, "rejected", 1),
        (2, "passed", 1),
        (1, "passed", 2),
    ]
    assert finding.count(scratch.view(), Search()) == (5, True)
    assert finding.count(scratch.view(), Search(fate="deferred")) == (3, True)
    assert [each.id for each in explain_named(scratch.view(), ids[0]).attempts] == ids[:2]


@on_sqlite
def test_a_count_that_stops_early_is_a_lower_bound(scratch, monkeypatch):
    monkeypatch.setattr(finding, "MOST_COUNTED", 4)
    fill(scratch, 2, "needle")
    fill(scratch, 10)
    index(scratch)
    assert finding.count(scratch.view(), Search(text="hay")) == (6, False)
    assert finding.count(scratch.view(), Search(text="needle")) == (2, True)


def test_retries_are_one_row_with_the_last_fate(scratch):
    ann, cy = (Envelope(recipients=(name,)) for name in ("ann@site.test", "cy@site.test"))
    for _ in range(3):
        deferred = scratch.deliver_excerpt(letter("Hi"), ann, Fate.DEFERRED).id
        fill(scratch, 2)
    passed = scratch.deliver_excerpt(letter("Hi"), ann).id
    rejected = scratch.deliver_excerpt(letter("Hi"), cy, Fate.REJECTED).id
    index(scratch)
    rows = finding.run(scratch.view(), Search(text="<1@far.example>"), "", 9).rows
    assert [(row.verdict.id, row.fate, row.tries) for row in rows] == [
        (rejected, "rejected", 1),
        (passed, "passed", 4),
    ]
    assert len(found(scratch)) == 8
    assert found(scratch, fate="deferred") == [deferred]
    assert found(scratch, "<1@far.example>", fate="rejected") == [rejected]


@on_sqlite
@pytest.mark.parametrize(
    "change",
    ["inlet = id", "envelope = NULL", "inlet = 'amqp', origin = fingerprint"],
    ids=["another inlet", "release 1.0", "queued with no id"],
)
def test_search_and_the_story_agree_on_what_is_no_retry(scratch, change):
    ids = [scratch.deliver_excerpt(letter("Hi")).id for _ in range(2)]
    scratch.learner.db.run(f"UPDATE verdicts SET {change}")
    assert found(scratch) == ids[::-1]
    assert [each.id for each in explain_named(scratch.view(), ids[0]).attempts] == ids[:1]


@on_sqlite
async def test_a_pasted_cursor_may_be_in_capitals(scratch, visitor):
    newer, older = fill(scratch, 2)
    rows = (await visitor.api("GET", "/v1/verdicts", before=newer.upper()))["rows"]
    assert [row["id"] for row in rows] == [older]


def test_the_index_follows_late_verdicts_purges_expiry_and_backups(scratch, tmp_path):
    db, old = scratch.learner.db, fill(scratch, 4)
    (secret,), gap = fill(scratch, 1, "xylophone"), scratch.now
    scratch.now += 1
    new = fill(scratch, 7)
    index(scratch)
    now, scratch.now = scratch.now, gap + 0.5
    late, scratch.now = fill(scratch, 1), now
    index(scratch)
    assert found(scratch, "hay") == new + late + old
    assert db.value("SELECT sum(n) FROM search_blocks") == 13

    scratch.learner.purge([secret])
    assert "xylophone" not in repr(db.run("SELECT * FROM search_blocks"))
    assert not any(b"xylophone" in file.read_bytes() for file in tmp_path.glob("ledger*"))
    assert found(scratch, "hay") == new + late + old
    index(scratch)
    assert db.value("SELECT sum(n) FROM search_blocks") == 12

    backups.back_up(scratch.settings(), Path(tmp_path / "backup"))
    elsewhere = scratch.settings(data_dir=tmp_path / "restored", ledger__url="")
    backups.restore(elsewhere, tmp_path / "backup", lambda db: None)
    with contextlib.closing(open_database(elsewhere)) as copy:
        assert copy.value("SELECT sum(n) FROM search_blocks") == 12
        assert found(scratch, "hay", View(copy, elsewhere, None)) == new + late + old

    scratch.now += 400 * 86400
    scratch.upkeep()
    assert (db.run("SELECT 1 FROM search_blocks"), verdicts.total_bytes(db)) == ([], 0)


@on_sqlite
def test_a_block_follows_what_changes_between_the_steps_that_make_it(scratch):
    db, old = scratch.learner.db, fill(scratch, 1)
    (secret,), gap = fill(scratch, 1, "xylophone"), scratch.now
    scratch.now += 1
    new = fill(scratch, 1)
    steps = indexing.Indexer().catch_up(db, scratch.now + 60)
    next(steps)
    assert not db.run("SELECT 1 FROM search_blocks")
    scratch.learner.purge([secret])
    scratch.now = gap + 0.5
    late = fill(scratch, 1)
    list(steps)
    assert db.run("SELECT n FROM search_blocks") == [(3,)]
    assert "xylophone" not in repr(db.run("SELECT * FROM search_blocks"))
    assert found(scratch, "hay") == new + late + old


def test_a_search_with_no_index_reads_a_bounded_stretch_and_goes_on(scratch, monkeypatch):
    monkeypatch.setattr(finding, "MOST_READ", 4)
    monkeypatch.setattr("hamsift.search.index.UNINDEXED_AT_ONCE", 2)
    needles, hay = fill(scratch, 3, "needle"), fill(scratch, 9)
    assert finding.run(scratch.view(), Search(text="needle"), "", 5) == ([], hay[3])
    assert found(scratch, "needle") == needles


@on_sqlite
async def test_the_api_pages_and_keeps_bodies_from_a_helpdesk(node, visitor, scratch):
    text = read_text("a xylophone", {"author": "Zoë"})
    ids = [scratch.deliver_excerpt(text).id for _ in range(4)][::-1]
    index(scratch)
    first = await visitor.api("GET", "/v1/verdicts", q="zoe xylophone", limit=3)
    rest = await visitor.api("GET", "/v1/verdicts", q="zoe xylophone", before=first["next"])
    assert ([row["id"] for row in first["rows"] + rest["rows"]], rest["next"]) == (ids, None)
    helpdesk = await node.holder("hal", "helpdesk")
    assert await helpdesk.api("GET", "/v1/verdicts", q="xylophone") == {"rows": [], "next": None}
    rows = (await helpdesk.api("GET", "/v1/verdicts", **{"from": "zoë"}))["rows"]
    assert [row["text"] for row in rows] == [""] * 4
    for name in ("fate", "note", "label", "since", "before", "limit"):
        assert (await visitor.api("GET", "/v1/verdicts", 400, **{name: "x"}))["field"] == name


@on_sqlite
def test_the_command_prints_a_line_a_verdict_and_says_how_to_go_on(scratch):
    ids, settings = fill(scratch, 3, "hay\x1b[31m"), scratch.settings()
    _, out, err = run_command(settings, "search", "HAY", "--limit", 2)
    assert [line.split()[0] for line in out.splitlines()] == ids[:2]
    assert f"--before {ids[1]}" in err
    assert run_command(settings, "search", "hay", "--before", ids[1]).out.startswith(ids[2])
    assert "must be one of" in run_command(settings, "search", "--fate", "lost").err
