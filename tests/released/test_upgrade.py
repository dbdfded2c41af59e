"""The ledgers and backups that the releases made. The two makers say what is in them."""

import contextlib
import copy
import json
import re
import shutil
import signal
import sqlite3
from pathlib import Path

import psycopg
import pytest

from hamsift.store.migrations import FORMAT, migrate
from hamsift.store.sqlite import Sqlite
from hamsift_filters.models import FEATURE_VERSION
from tests.released.page import Browser
from tests.released.shapes import check
from tests.released.stored import (
    RELEASE_1_0,
    RELEASE_1_1,
    campaigns,
    imports,
    lines,
    quality_at,
    query,
    rulings,
    run_patched,
    searched,
    tables,
)
from tests.support.waiting import wait_for

RELEASES = [RELEASE_1_0, RELEASE_1_1]

KILL_IN_MIGRATION = """
import os, signal
from hamsift.store.database import Database
from hamsift.store.migrations import FORMAT

def run(self, sql, *parameters, run=Database.run):
    if sql.startswith("INSERT INTO migrations") and parameters == (FORMAT,):
        os.kill(os.getpid(), signal.SIGKILL)
    return run(self, sql, *parameters)

Database.run = run
"""
READING_COMMANDS = [
    "stats",
    "score unseen",
    "explain spare.eml",
    "search word",
    "export lessons",
    "lessons",
    "reporters",
    "features",
    "correct word",
    "check --counts",
    "what-if",
    "lists",
    "token list",
    "campaigns",
    "undo --reporter bob",
]
# What no command shows in full.
KEPT_COLUMNS = {
    "verdicts": "id, at, inlet, label, score, counted, stratum, chance, drawn, origin",
    "reviews": "verdict, queued_at, is_check, answered",
    "tallies": "span, start, said, stratum, truth, reported, audit, n",
}
# The two databases' schemas differ only in these columns' collation, and in two types.
ORDERED_COLUMNS = (
    r"\b(?:id|verdict|campaign|oldest|through|beyond) TEXT|\bname TEXT(?= UNIQUE| NOT NULL)"
)


def only(*releases):
    return pytest.mark.parametrize("release", releases, ids=lambda release: release.version)


on_sqlite = pytest.mark.parametrize("empty", ["sqlite"], indirect=True)


@pytest.fixture(params=RELEASES, ids=lambda release: release.version)
def release(request):
    return request.param


@pytest.fixture
def said(release):
    said = copy.deepcopy(release.said)
    # Release 1.1 showed no fate for a message that release 1.0 had deferred.
    said["verdicts"]["deferred"]["fate"] = "deferred"
    return said


@pytest.fixture
def released(release, tmp_path):
    return release.unpack(tmp_path / "released")


@pytest.fixture
def mail(released):
    return released / "mail"


@pytest.fixture(params=["sqlite", "postgresql"])
def empty(request, site, release):
    """Where the site's ledger is to be: a path or a URL."""
    site.set(release.settings)
    if request.param == "sqlite":
        return site.data / "ledger.sqlite3"
    url = request.getfixturevalue("postgresql").new_database()
    site.set({"ledger.url": url})
    return url


@pytest.fixture
def ledger(empty, released):
    """The site's ledger, as the release left it."""
    if isinstance(empty, Path):
        empty.parent.mkdir(mode=0o700)
        shutil.copy(released / "ledger.sqlite3", empty)
    else:
        load_into_postgresql(released / "ledger.sqlite3", empty)
    return empty


@pytest.fixture(params=["in-place", "restored"])
def opened(request, site, empty, released):
    """The same, by either way to a new release."""
    if request.param == "in-place":
        return request.getfixturevalue("ledger")
    before = (backup := released / "backup.sqlite3").read_bytes()
    site.run("restore", backup)
    unchanged = backup.read_bytes() == before
    assert unchanged
    assert format_of(empty) == FORMAT
    return empty


def load_into_postgresql(file, url):
    with psycopg.connect(url) as connection:
        schema = "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY type DESC"
        for (sql,) in query(file, schema):
            sql = sql.replace("BLOB", "BYTEA").replace("INTEGER", "BIGINT")
            connection.execute(re.sub(ORDERED_COLUMNS, r'\g<0> COLLATE "C"', sql))
        for table in tables(file):
            with connection.cursor().copy(f"COPY {table} FROM STDIN") as loading:
                for row in query(file, f"SELECT * FROM {table}"):
                    loading.write_row(row)


def rows(ledger, table, columns="*"):
    return set(query(ledger, f"SELECT {columns} FROM {table}"))


def changed_tables(ledger, original):
    """Only the names, since a difference in the snapshot is megabytes long."""
    names, before = set(tables(ledger)), set(tables(original))
    changed = {name for name in names & before if rows(ledger, name) != rows(original, name)}
    return changed | (names ^ before)


def format_of(ledger):
    return query(ledger, "SELECT max(version) FROM migrations")[0][0]


def scores(site, mail):
    verdicts = lines(site, "score", mail / "unseen")
    return {Path(v["path"]).name: [v["label"], v["score"]] for v in verdicts}


def lessons(site):
    return lines(site, "lessons", "--limit", 0)


def check_whole(site, said, ledger, released, *, without_spare=False):
    """All but the scores, which new features may move."""
    gone = said["spare"] if without_spare else None
    check(lessons(site), [lesson for lesson in said["lessons"] if lesson["id"] != gone])
    check(lines(site, "reporters"), said["reporters"])
    stats, taught = site.json("stats"), said["stats"]["lessons"]
    assert stats["lessons"] == taught | {"spam": taught["spam"] - without_spare}
    assert stats["verdicts"] == said["stats"]["verdicts"]
    assert quality_at(site, said["moment"]) == said["quality"]
    for table, columns in KEPT_COLUMNS.items():
        # A young model adds questions of its own to the reviews.
        kept = "reviews WHERE is_chosen = 0" if table == "reviews" else table
        assert rows(ledger, kept, columns) == rows(released / "ledger.sqlite3", table, columns)
    check_labels(site, said, released / "mail")
    site.run("check", "--counts")


def check_labels(site, said, mail):
    labels = {name: label for name, (label, _) in scores(site, mail).items()}
    assert labels == {name: label for name, (label, _) in said["scores"].items()}


def check_answers(site, said, mail):
    """Until it retrains, a migrated ledger gives the release's own answers."""
    check(site.json("stats"), said["stats"])
    for name in ("missed", "comment", "deferred"):
        # The counts are the same, as the digest shows, but a release may weigh them differently.
        weighed = ("now", "clues", "clues_then")
        stored = {key: value for key, value in said["verdicts"][name].items() if key not in weighed}
        check(site.json("explain", said["ids"][name]), stored, name)
    explained, before = site.json("explain", mail / "spam/00.eml"), said["explained file"]
    assert (explained["label"], explained.keys() >= before.keys()) == (before["label"], True)
    check(site.json("features", "--top", 3), said["features"])
    for word, corrected in said["corrections"].items():
        assert site.run("correct", word).stdout.split() == [corrected]
    bobs = [lesson for lesson in said["lessons"] if lesson["reporter"] == "bob"]
    check(lines(site, "undo", "--dry-run", "--reporter", "bob"), bobs)


def check_export(site, said):
    """All is exported, and the lessons import as they were."""
    assert len(site.run("export", "verdicts").stdout.splitlines()) == said["stats"]["verdicts"]
    (file := site.folder / "lessons.jsonl").write_text(site.run("export", "lessons").stdout)
    exported = list(map(json.loads, file.read_text().splitlines()))
    assert len(exported) == sum(said["stats"]["lessons"].values())
    assert {row["kind"] for row in exported} == {"mail", "text"}
    assert not re.search("learned|replaced", site.run("train", "--table", file).stdout)


def check_served(site, said, ledger, released):
    """The daemon retrains by itself for today's features, and the old model's clues go with it."""
    assert format_of(ledger) == FORMAT
    wait_for(lambda: site.events("retrained"))
    [(model,)] = rows(ledger, "head", "model")
    assert json.loads(model)["version"] == FEATURE_VERSION
    for name, recorded in said["verdicts"].items():
        given = {key: value for key, value in recorded.items() if key not in ("now", "clues_then")}
        check(site.api(f"/v1/verdicts/{said['ids'][name]}", token="admin")[1], given, name)
    check_whole(site, said, ledger, released)


def check_review(site, said):
    def pending_from_before():
        ((chosen,),) = site.sql("SELECT count(*) FROM reviews WHERE is_chosen = 1 AND answered = 0")
        return site.metric("reviews_pending") - chosen

    # A young model may be adding its own questions meanwhile.
    wait_for(lambda: pending_from_before() == said["reviews pending"])
    Browser(site).post("/review", id=said["ids"]["untouched"], label="ham")
    wait_for(lambda: pending_from_before() == said["reviews pending"] - 1)


def check_comment_decides_only_its_authors_copies(site, said):
    check(site.api("/v1/score", said["comment"])[1], {"label": "spam", "note": "reported"})
    check(site.api("/v1/score", said["comment"] | {"author": "ann"})[1], {"note": None})


def check_listings(site, said):
    check(lines(site, "lists"), said["lists"])
    check(lines(site, "token", "list"), said["tokens"])
    check(campaigns(site), said["campaigns"])
    assert {words: searched(site, words) for words in said["searches"]} == said["searches"]


@only(RELEASE_1_1)
@on_sqlite
def test_every_command_that_reads_first_says_to_migrate(site, ledger, released, mail):
    for command in READING_COMMANDS:
        words = [mail / word if (mail / word).exists() else word for word in command.split()]
        assert "run `hamsift migrate`" in site.run(*words, status=1).stderr, command
    assert not changed_tables(ledger, released / "ledger.sqlite3")


def test_an_old_ledger_is_checked_and_backed_up_untouched(site, release, ledger, released):
    site.run("check")
    assert f"has format {release.format}" in site.run("stats", status=1).stderr
    site.run("backup", backup := site.folder / "backup.sqlite3")
    assert format_of(ledger) == format_of(backup) == release.format
    assert not changed_tables(ledger, released / "ledger.sqlite3")
    assert not changed_tables(backup, released / "backup.sqlite3")


def test_migrate_is_whole_even_after_a_kill(site, release, said, ledger, released, mail):
    killed = run_patched(site, KILL_IN_MIGRATION, "migrate")
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert not changed_tables(ledger, released / "ledger.sqlite3")

    assert f"from format {release.format}" in site.run("migrate").stdout
    assert "already" in site.run("migrate").stdout
    check_answers(site, said, mail)
    check_whole(site, said, ledger, released)
    check_export(site, said)


@on_sqlite
def test_only_what_reports_reach_changes_the_digest(site, said, ledger, released):
    site.run("migrate")
    assert site.digest() != said["digest"]
    sql = "SELECT id, fingerprint FROM reports WHERE fingerprint IS NOT NULL"
    for number, fingerprint in query(released / "ledger.sqlite3", sql):
        query(ledger, f"UPDATE reports SET fingerprint = {fingerprint} WHERE id = {number}")
    query(ledger, "UPDATE reports SET audience = NULL")
    query(ledger, "UPDATE head SET replay_after = last_report")
    assert "unfinished" in site.run("stats", status=1).stderr
    site.run("migrate")
    assert site.digest() == said["digest"]


def test_earlier_imports_are_numbered_and_can_be_undone(site, ledger):
    standing = "SELECT count(*) FROM reports WHERE source = 'import' AND withdrawn_at IS NULL"
    site.run("migrate")
    listed = [json.loads(line) for line in site.run("imports", "--json").stdout.splitlines()]
    assert sum(each["standing"] for each in listed) >= query(ledger, standing)[0][0] > 0
    for each in listed:
        site.run("undo", "--import", each["import"])
    assert query(ledger, standing)[0][0] == 0
    site.digest()


def test_old_rows_are_converted_and_undo_subtracts_them_exactly(site, release, said, ledger):
    if release is RELEASE_1_0:
        site.run("migrate")
        assert query(ledger, "SELECT fate FROM verdicts WHERE counted = 0") == [("deferred",)]
    else:
        cited = said["ids"]["flood"]
        grounds = "ann reported lesson 3 as ham, in lesson 17"
        change = f"note = 'personal', grounds = '{grounds}'"
        query(ledger, f"UPDATE verdicts SET {change} WHERE id = '{cited}'")
        site.run("migrate")
        assert query(ledger, "SELECT id, lesson FROM verdicts WHERE lesson > 0") == [(cited, 17)]
    by_model = "counted = 1 AND coalesce(note, 'untrained') = 'untrained'"
    assert query(ledger, "SELECT sum(n) FROM bands") == query(
        ledger, f"SELECT count(*) FROM verdicts WHERE {by_model}"
    )

    before = site.digest()
    site.run("undo", "--reporter", "ann@site.test")
    check(lessons(site), [one for one in said["lessons"] if one["reporter"] != "ann@site.test"])
    assert site.digest() != before


@only(RELEASE_1_0)
@on_sqlite
def test_a_damaged_excerpt_does_not_stop_the_migration(site, said, ledger):
    query(ledger, "UPDATE messages SET excerpt = x'c1' WHERE id = 1")
    query(ledger, "UPDATE verdicts SET excerpt = x'c1'")
    site.run("migrate")
    assert site.json("stats")["lessons"] == said["stats"]["lessons"]


@only(RELEASE_1_0)
def test_a_sqlite_that_cannot_drop_columns_migrates_alike(released, monkeypatch):
    def migrated(version):
        monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
        file = Path(shutil.copy(released / "ledger.sqlite3", released / f"{version[1]}.sqlite3"))
        with contextlib.closing(Sqlite(file)) as db:
            migrate(db)
        return file

    usual, old = migrated(sqlite3.sqlite_version_info), migrated((3, 34, 1))
    assert changed_tables(old, usual) == {"stamps"}  # They are random.
    for sql in (
        "PRAGMA table_info(head)",
        "PRAGMA table_info(verdicts)",
        "SELECT name, sql FROM sqlite_master WHERE type = 'index' ORDER BY name",
    ):
        assert query(old, sql) == query(usual, sql)


def test_migrate_makes_no_ledger(site):
    assert "no ledger" in site.run("migrate", status=1).stderr
    assert not site.data.exists()


@pytest.mark.parametrize(
    ("release", "empty", "command"),
    [
        *((RELEASE_1_0, "sqlite", name) for name in ("train", "report", "purge", "retrain")),
        (RELEASE_1_0, "postgresql", "purge"),
        (RELEASE_1_1, "sqlite", "purge"),
        (RELEASE_1_1, "postgresql", "retrain"),
    ],
    ids=lambda value: getattr(value, "version", value),
    indirect=["empty"],
)
def test_a_command_that_writes_migrates(site, said, ledger, released, mail, command):
    arguments = {
        "train": ["--spam", mail / "spare.eml"],
        "report": ["--ham", said["ids"]["junked"], "--reporter", "bob"],  # As he has already.
        "purge": [said["spare"]],
        "retrain": [],
    }
    site.run(command, *arguments[command])
    assert format_of(ledger) == FORMAT
    check_whole(site, said, ledger, released, without_spare=command == "purge")


@only(RELEASE_1_0)
def test_a_daemon_serves_format_1_whole(site, said, opened, released):
    check_served(site.start(), said, opened, released)
    check_review(site, said)
    check_comment_decides_only_its_authors_copies(site, said)


@only(RELEASE_1_1)
def test_a_daemon_serves_format_2_whole_and_its_rules_still_act(
    site, sink, said, opened, released, mail
):
    check_served(site.set({"model.authserv_id": "mx.site.test"}).start(), said, opened, released)
    check_listings(site, said)
    for name, status in {"helen": 200, "shop": 403, "leaver": 401}.items():
        bearer = {"Authorization": f"Bearer {said['secrets'][name]}"}
        assert site.get("/v1/lists", bearer)[0] == status, name
    check_review(site, said)
    # That mail is blatant spam from an allowed sender whom nothing proves.
    expected = said["rulings"] | {"allowed-bob": ["spam", None]}
    assert rulings(site, sink, mail) == expected

    site.run("undo", "--reporter", "ann@site.test")
    site.run("campaigns", said["ids"]["flood"], "--undo")
    site.run("unlist", "@pest.example")
    site.stop()
    lifted = {name: ["ham", None] for name in ("personal-ann", "campaign-bob", "blocked-bob")}
    assert rulings(site.start(), sink, mail) == expected | lifted
    site.run("check", "--counts")


@pytest.mark.parametrize(
    ("empty", "settings"),
    [("postgresql", {}), ("sqlite", {"model.authserv_id": "mx.site.test"})],
    ids=["as-before", "authserv_id"],
    indirect=["empty"],
)
@pytest.mark.usefixtures("ledger")
def test_old_imports_are_still_known(site, said, mail, settings):
    site.set(settings)
    for arguments in imports(mail):
        site.run("train", *arguments)
    check(lessons(site), said["lessons"])

    # It has two Authentication-Results, so the setting changes what is read of it.
    assert site.json("report", "--forget", mail / "spare.eml")["outcome"] == "forgotten"
    assert site.json("stats")["lessons"]["spam"] == said["stats"]["lessons"]["spam"] - 1
    site.run("check", "--counts")


@only(RELEASE_1_0)
@on_sqlite
def test_retraining_keeps_what_a_reported_text_decides(site, said, ledger):
    site.run("retrain")
    check_comment_decides_only_its_authors_copies(site.start(), said)
