"""A ledger and a backup that release 1.0.0 made. make_ledger_1.py says what is in them."""

import contextlib
import json
import re
import shutil
import signal
import sqlite3
import tarfile
from pathlib import Path

import psycopg
import pytest

from tests.released.ledger_1 import (
    ANSWERS,
    ARCHIVE,
    SETTINGS,
    imports,
    lines,
    quality_at,
    run_patched,
)
from tests.released.page import Browser
from tests.released.shapes import check

FORMAT = 2
SAID = json.loads(ANSWERS.read_text())
IDS = SAID["ids"]

KILL_IN_MIGRATION = """
import os, signal
from hamsift.ledger.database import Database

def run(self, sql, *parameters, run=Database.run):
    if sql.lstrip().startswith("INSERT INTO migrations"):
        os.kill(os.getpid(), signal.SIGKILL)
    return run(self, sql, *parameters)

Database.run = run
"""
# What no command shows in full.
KEPT_COLUMNS = {
    "verdicts": "id, at, inlet, label, score, counted, stratum, chance, drawn, origin",
    "reviews": "verdict, queued_at, is_check, answered",
    "tallies": "span, start, said, stratum, truth, reported, audit, n",
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVE) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture
def mail(released):
    return released / "mail"


@pytest.fixture(params=["sqlite", "postgresql"])
def empty(request, site):
    """Where the site's ledger is to be: a path or a URL."""
    site.set(SETTINGS)
    if request.param == "sqlite":
        return site.data / "ledger.sqlite3"
    url = request.getfixturevalue("postgresql").new_database()
    site.set({"ledger.url": url})
    return url


@pytest.fixture
def ledger(empty, released):
    """The site's ledger, as release 1 left it."""
    if isinstance(empty, Path):
        empty.parent.mkdir(mode=0o700)
        shutil.copy(released / "ledger.sqlite3", empty)
    else:
        load_into_postgresql(released / "ledger.sqlite3", empty)
    return empty


@pytest.fixture
def upgraded(site, ledger):
    site.start().stop()
    assert format_of(ledger) == FORMAT


def load_into_postgresql(file, url):
    with psycopg.connect(url) as connection:
        schema = "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY type DESC"
        for (sql,) in query(file, schema):
            # Release 1's two schemas differ only in these types.
            sql = sql.replace("BLOB", "BYTEA").replace("INTEGER", "BIGINT")
            ordered = r"\b(?:id|verdict) TEXT(?= PRIMARY KEY)|\bname TEXT(?= UNIQUE)"
            connection.execute(re.sub(ordered, r'\g<0> COLLATE "C"', sql))
        for table in tables(file):
            with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in query(file, f"SELECT * FROM {table}"):
                    copy.write_row(row)


def query(ledger, sql):
    connect = sqlite3.connect if isinstance(ledger, Path) else psycopg.connect
    with contextlib.closing(connect(ledger)) as connection:
        return connection.execute(sql).fetchall()


def tables(ledger):
    if isinstance(ledger, Path):
        sql = "SELECT name FROM sqlite_master WHERE type = 'table'"
    else:
        sql = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    return [name for (name,) in query(ledger, sql)]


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


def check_whole(site, ledger, released, *, without_spare=False):
    """All but the scores, which new features may move."""
    gone = SAID["spare"] if without_spare else None
    check(lessons(site), [lesson for lesson in SAID["lessons"] if lesson["id"] != gone])
    check(lines(site, "reporters"), SAID["reporters"])
    stats, taught = site.json("stats"), SAID["stats"]["lessons"]
    assert stats["lessons"] == taught | {"spam": taught["spam"] - without_spare}
    assert stats["verdicts"] == SAID["stats"]["verdicts"]
    assert quality_at(site, SAID["moment"]) == SAID["quality"]
    for table, columns in KEPT_COLUMNS.items():
        assert rows(ledger, table, columns) == rows(released / "ledger.sqlite3", table, columns)
    check_labels(site, released / "mail")
    site.run("check", "--counts")


def check_labels(site, mail):
    labels = {name: label for name, (label, _) in scores(site, mail).items()}
    assert labels == {name: label for name, (label, _) in SAID["scores"].items()}


def test_export_changes_nothing_and_its_lessons_import_as_they_were(site, ledger, released):
    assert len(site.run("export", "verdicts").stdout.splitlines()) == SAID["stats"]["verdicts"]
    (file := site.folder / "lessons.jsonl").write_text(site.run("export", "lessons").stdout)
    assert not changed_tables(ledger, released / "ledger.sqlite3")
    exported = list(map(json.loads, file.read_text().splitlines()))
    assert len(exported) == sum(SAID["stats"]["lessons"].values())
    assert {row["kind"] for row in exported} == {"mail", "text"}
    assert not re.search("learned|replaced", site.run("train", "--table", file).stdout)


def test_commands_that_read_answer_as_release_1_and_change_nothing(site, ledger, released, mail):
    check(site.json("stats"), SAID["stats"])
    assert quality_at(site, SAID["moment"]) == SAID["quality"]
    check(lessons(site), SAID["lessons"])
    check(lines(site, "reporters"), SAID["reporters"])
    for name in ("missed", "comment", "deferred"):
        check(site.json("explain", IDS[name]), SAID["verdicts"][name], name)
    # The counts are the same, as the digest shows, but a release may weigh them differently.
    explained, before = site.json("explain", mail / "spam/00.eml"), SAID["explained file"]
    assert (explained["label"], explained.keys() >= before.keys()) == (before["label"], True)
    check_labels(site, mail)
    check(site.json("features", "--top", 3), SAID["features"])
    for word, corrected in SAID["corrections"].items():
        assert site.run("correct", word).stdout.split() == [corrected]
    assert site.digest() == SAID["digest"]
    bobs = [lesson for lesson in SAID["lessons"] if lesson["reporter"] == "bob"]
    check(lines(site, "undo", "--dry-run", "--reporter", "bob"), bobs)

    assert format_of(ledger) == 1
    assert not changed_tables(ledger, released / "ledger.sqlite3")


def test_a_backup_of_format_1_is_format_1(site, ledger, released, tmp_path):
    site.run("backup", backup := tmp_path / "backup.sqlite3")
    assert format_of(ledger) == format_of(backup) == 1
    assert not changed_tables(ledger, released / "ledger.sqlite3")
    assert not changed_tables(backup, released / "backup.sqlite3")


def test_restore_is_whole_and_leaves_the_backup_alone(site, empty, released, tmp_path):
    backup = Path(shutil.copy(released / "backup.sqlite3", tmp_path))
    site.run("restore", backup)
    unchanged = backup.read_bytes() == (released / "backup.sqlite3").read_bytes()
    assert unchanged
    check_whole(site, empty, released)


@pytest.mark.parametrize(
    ("empty", "command"),
    [
        *(("sqlite", command) for command in ("train", "report", "undo", "purge", "retrain")),
        ("postgresql", "purge"),
    ],
    indirect=["empty"],
)
def test_a_command_that_writes_migrates(site, ledger, released, mail, command):
    arguments = {
        "train": ["--spam", mail / "spare.eml"],
        "report": ["--ham", IDS["junked"], "--reporter", "bob"],  # As he has already.
        "undo": [SAID["spare"]],
        "purge": [SAID["spare"]],
        "retrain": [],
    }
    site.run(command, *arguments[command])
    assert format_of(ledger) == FORMAT
    check_whole(site, ledger, released, without_spare=command in ("undo", "purge"))


def test_serve_migrates(site, ledger, released):
    site.start()
    assert format_of(ledger) == FORMAT
    for name, recorded in SAID["verdicts"].items():
        given = {key: value for key, value in recorded.items() if key != "now"}
        check(site.api(f"/v1/verdicts/{IDS[name]}", token="admin")[1], given, name)
    check_whole(site, ledger, released)

    assert site.metric("reviews_pending") == SAID["reviews pending"]
    Browser(site).post("/review", id=IDS["untouched"], label="ham")
    assert site.metric("reviews_pending") == SAID["reviews pending"] - 1


@pytest.mark.usefixtures("upgraded")
@pytest.mark.parametrize(
    ("empty", "settings"),
    [("postgresql", {}), ("sqlite", {"model.authserv_id": "mx.site.test"})],
    ids=["as-before", "authserv_id"],
    indirect=["empty"],
)
def test_release_1_imports_are_still_known(site, mail, settings):
    site.set(settings)
    for arguments in imports(mail):
        site.run("train", *arguments)
    check(lessons(site), SAID["lessons"])

    # It has two Authentication-Results, so the setting changes what is read of it.
    assert site.json("report", "--forget", mail / "spare.eml")["outcome"] == "forgotten"
    assert site.json("stats")["lessons"]["spam"] == SAID["stats"]["lessons"]["spam"] - 1
    site.run("check", "--counts")


@pytest.mark.usefixtures("upgraded")
def test_undo_subtracts_a_release_1_report_exactly(site):
    before = site.digest()
    site.run("undo", "--reporter", "ann@site.test")
    check(lessons(site), [one for one in SAID["lessons"] if one["id"] != IDS["missed"]])
    assert site.digest() != before


@pytest.mark.parametrize("retrained", [False, True], ids=["migrated", "retrained"])
def test_a_reported_text_decides_only_its_authors_copies(site, ledger, retrained):
    if retrained:
        site.run("retrain")
    site.start()
    check(site.api("/v1/score", SAID["comment"])[1], {"label": "spam", "note": "reported"})
    check(site.api("/v1/score", SAID["comment"] | {"author": "ann"})[1], {"note": None})


def test_a_kill_in_mid_migration_leaves_format_1(site, ledger, released):
    killed = run_patched(site, KILL_IN_MIGRATION, "retrain")
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert format_of(ledger) == 1
    assert not changed_tables(ledger, released / "ledger.sqlite3")

    site.run("retrain")
    assert format_of(ledger) == FORMAT
    check_whole(site, ledger, released)
