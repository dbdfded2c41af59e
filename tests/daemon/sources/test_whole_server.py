"""`train --mailboxes`"""

import os
import sqlite3
import time
from contextlib import closing

import pytest

from hamsift.core.ids import DAY, key_of
from hamsift.sources.accounts import find_accounts
from hamsift.sources.plan import ImportPlan
from hamsift.sources.roles import FolderRole, Roles
from hamsift.sources.skipped import Skipped
from hamsift.store.fact_kinds import FactKind
from tests.peers.programs import open_folder
from tests.support.mail import mail

NOW = time.time()


def put(folder, raw=b"", days=30, flags=":2,S"):
    for name in ("cur", "new", "tmp"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    place = folder / ("cur" if flags else "new")
    file = place / f"{NOW - days * DAY:.0f}.M{len([*place.iterdir()])}.mx{flags}"
    file.write_bytes(raw)
    return str(file)


def plan_of(root, per_user=100):
    plan = ImportPlan(Roles(), per_user, NOW, 365, Skipped())
    for account in find_accounts(str(root), plan.roles, plan.skipped):
        plan.add(account)
    return plan


def folders_of(plan):
    return {(each.user, each.name, str(each.role)) for each in plan.folders}


def paths(plan, role):
    return [each.path for each in plan.chosen(role)]


@pytest.mark.parametrize(
    ("home", "user"),
    [
        ("site.test/ann/Maildir", "ann@site.test"),
        ("site.test/ann", "ann@site.test"),
        ("ann@site.test/mail", "ann@site.test"),
        ("ann/Maildir", "ann"),
        ("ann/.maildir", "ann"),
    ],
)
@pytest.mark.parametrize(
    "layout",
    [
        ["", ".Junk", ".Archive.2025", ".Entw&APw-rfe"],
        ["", "Junk", "Archive/2025", "Entw&APw-rfe"],
        ["INBOX", "Junk", "Archive/2025", "Entwürfe"],
    ],
    ids=["maildir++", "fs", "fs with INBOX"],
)
def test_every_layout_gives_the_same_folders(tmp_path, home, user, layout):
    for folder in layout:
        put(tmp_path / home / folder)
    roles = {"INBOX": "ham", "Junk": "spam", "Archive/2025": "ham", "Entwürfe": "skip"}
    assert folders_of(plan_of(tmp_path)) == {(user, *each) for each in roles.items()}


def test_folders_in_lower_case_are_no_users(tmp_path):
    for folder in ("inbox", "junk", "unwanted"):
        put(tmp_path / "a.test/cy" / folder)
    roles = {"inbox": "ham", "junk": "spam", "unwanted": "other"}
    assert folders_of(plan_of(tmp_path)) == {("cy@a.test", *each) for each in roles.items()}


def test_junk_is_never_taken_for_an_inbox(tmp_path):
    for folder in ("a.test/ann/Junk", "a.test/bob/.Spam", "a.test/spam", "a.test/cy"):
        put(tmp_path / folder)
    assert folders_of(plan_of(tmp_path)) == {
        ("ann@a.test", "Junk", "spam"),
        ("bob@a.test", "Spam", "spam"),
        ("spam@a.test", "INBOX", "skip"),
        ("cy@a.test", "INBOX", "ham"),
    }
    assert not paths(plan_of(tmp_path / "a.test/bob/.Spam"), FolderRole.HAM)


@pytest.mark.parametrize(
    ("name", "usually", "as_given"),
    [
        ("INBOX/spam", "spam", "spam"),
        ("[Gmail]/Sent Mail", "sent", "sent"),
        ("junk_email/old", "spam", "spam"),
        ("Junk/Not spam", "skip", "skip"),
        ("Trash/Junk", "skip", "skip"),
        ("Trash/Work", "skip", "skip"),
        ("Archive 2024/Work", "ham", "ham"),
        ("Archive/Sent", "sent", "sent"),
        ("Archive/Spam", "spam", "spam"),
        ("INBOX/Work", "other", "ham"),
        ("Lists/Spam", "other", "ham"),
        ("Roskaposti", "other", "spam"),
        ("Notes", "skip", "ham"),
    ],
)
def test_roles(name, usually, as_given):
    given = Roles(
        [
            (FolderRole.SPAM, "roskaposti"),
            *((FolderRole.HAM, n) for n in ("*", "Lists.spam", "Notes")),
        ]
    )
    assert (Roles().of(name.split("/")), given.of(name.split("/"))) == (usually, as_given)


def test_what_is_left_out(tmp_path):
    inbox, junk = tmp_path / "ann", tmp_path / "ann/.Junk"
    ham = [put(inbox, days=40, flags=""), put(inbox, days=2, flags=":2,Sa")]
    for flags in ("", ":2,", ":2,ST", ":2,DS", ":2,Sb"):
        put(inbox, days=2, flags=flags)
    (inbox / "dovecot-keywords").write_text("0 NonJunk\n1 $Junk\n")
    migrated = put(inbox, days=0, flags=":2,")
    os.utime(migrated, (0, NOW - 50 * DAY))
    spam = put(junk, days=0, flags="")
    put(junk, flags=":2,T")
    plan = plan_of(tmp_path)
    assert (paths(plan, FolderRole.HAM), paths(plan, FolderRole.SPAM)) == ([migrated, *ham], [spam])


@pytest.mark.parametrize(("spam", "ham", "taken"), [(9, 9, (3, 3)), (1, 9, (1, 5)), (9, 2, (4, 2))])
def test_the_cap_takes_the_latest_and_starves_neither_side(tmp_path, spam, ham, taken):
    spams = [put(tmp_path / "ann/.Junk", days=200 - n) for n in range(spam)]
    hams = [put(tmp_path / "ann" / (".Archive" * (n % 2)), days=20 - n) for n in range(ham)]
    bobs = put(tmp_path / "bob", days=900)
    plan = plan_of(tmp_path, per_user=6)
    assert paths(plan, FolderRole.SPAM) == spams[-taken[0] :]
    assert paths(plan, FolderRole.HAM) == [bobs, *hams[-taken[1] :]]


def test_links_neither_loop_nor_rename(tmp_path):
    root = tmp_path / "vmail"
    for folder in ("vmail/z.test/ann", "vmail/z.test/bob/.Junk", "vmail/z.test/cy", "far/dee", "x"):
        put(tmp_path / folder)
    links = {
        "alias.test": "z.test",
        "up": "..",
        "z.test/dee": "../../far/dee",
        "z.test/ann/.self": ".self",
        "z.test/ann/cur/self": "self",
        "z.test/ann/.Archive": "../bob/.Junk",
        "z.test/cy/.Archive": "../bob/.Junk",
        "z.test/ann/.loop": "../..",
    }
    for link, target in links.items():
        (root / link).symlink_to(target)
    inboxes = {(f"{user}@z.test", "INBOX", "ham") for user in ("ann", "cy", "dee")}
    assert folders_of(plan_of(root)) == {*inboxes, ("bob@z.test", "Junk", "spam")}


def test_what_cannot_be_read_stops_nothing():
    with open_folder() as root:
        files = [put(root / user, mail("ham", 1)) for user in ("ann", "bob", "cy", "dee", "eve")]
        locked = {root / "ann": 0, root / "bob/cur": 0, files[2]: 0, root / "eve": 0o444}
        for path, mode in locked.items():
            os.chmod(path, mode)  # noqa: PTH101
        user = os.geteuid()
        os.seteuid(user or 65534)
        try:
            plan = plan_of(root)
            flaws = [each.read().flaw for each in plan.chosen(FolderRole.HAM)]
        finally:
            os.seteuid(user)
    assert flaws == ["a file that cannot be read: Permission denied", ""]
    assert "a folder that cannot be read: Permission denied" in plan.skipped.lines()[0]


def sent(to, seed, extra=""):
    head = f"From: Ann <a.n@site.test>\nTo: {to}\nMessage-ID: <{seed}@site.test>\n{extra}"
    return f"{head}\nhello\n".encode()


def test_a_whole_server(site):
    root = site.folder / "vmail"
    ann, bob = root / "site.test/ann/Maildir", root / "bob/Maildir"
    for seed, folder in enumerate([ann, ann / ".Archive", ann / ".Work", ann / ".Trash.Old", bob]):
        put(folder, mail("ham", seed))
    put(ann / ".Junk", mail("spam", 1))
    put(bob / "Junk", b"CRYPTED\x03\x07")
    put(ann / ".Sent", sent('"Far, A" <new@far.example>', 1, "Bcc: b@far.example\n"), days=3)
    put(ann / ".Sent", sent("old@far.example", 2), days=300)
    put(ann / ".Sent", sent("ancient@far.example", 3), days=400)
    put(ann / ".Sent", sent("robot@far.example", 4, "Auto-Submitted: auto-replied\n"))
    put(bob / "Sent", sent("bobs@far.example", 5), days=100)
    train = ("train", "--mailboxes", root)

    rows = [line.split() for line in site.run(*train, "--dry-run").stdout.splitlines()]
    assert ["ann@site.test", "Sent", "sent", "3", "1", "too", "old"] in rows
    assert not site.data.exists()

    first = site.run(*train)
    assert "spam: 1 learned\nham: 3 learned\nsent: 3 gave" in first.stdout
    assert "skipped 1: encrypted" in first.stderr
    assert "such as Work" in first.stderr

    def age(kind, *key):
        with closing(sqlite3.connect(site.data / "ledger.sqlite3")) as db:
            sql = "SELECT at FROM facts WHERE kind = ? AND key = ?"
            found = db.execute(sql, (kind, key_of(*key))).fetchone()
        return found and round((NOW - found[0]) / DAY)

    names = ("new", "b", "old", "ancient", "robot", "bobs")
    ages = [age(FactKind.CORRESPONDENT, "ann@site.test", f"{name}@far.example") for name in names]
    assert ages == [3, 3, 300, None, None, None]
    assert age(FactKind.CORRESPONDENT, "a.n@site.test", "bobs@far.example") == 100
    assert age(FactKind.SENT, "ann@site.test", "new@far.example", "1@site.test") == 3
    assert age(FactKind.SENT, "ann@site.test", "old@far.example", "2@site.test") is None

    for file in (ann / ".Sent/cur").iterdir():
        file.unlink()
    put(ann / ".Sent", sent("new@far.example", 6), days=200)
    again = site.run(*train, "--folder", "ham=work", "--again").stdout
    assert "spam: 1 unchanged\nham: 1 learned, 3 unchanged\n" in again
    assert age(FactKind.CORRESPONDENT, "ann@site.test", "new@far.example") == 3


def test_correspondents_go_with_the_last_import_that_brought_them(site):
    def known():
        sql = f"SELECT key FROM facts WHERE kind = {FactKind.CORRESPONDENT} AND value IS NOT NULL"
        keys = {key for (key,) in site.sql(sql)}
        return [name for name in "abc" if key_of("ann@site.test", f"{name}@far.example") in keys]

    for root, names in (("one", "ab"), ("two", "bc")):
        for name in names:
            folder = site.folder / root / "site.test/ann/Maildir"
            put(folder, mail("ham", 1))
            put(folder / ".Sent", sent(f"{name}@far.example", name))
        assert "takes it back" in site.run("train", "--mailboxes", site.folder / root).stdout
    assert "2 sent mail" in site.run("imports").stdout
    site.run("undo", "--import", "1", "--dry-run")
    assert known() == ["a", "b", "c"]
    site.run("undo", "--import", "1")
    assert known() == ["b", "c"]
    site.run("undo", "--import", "2")
    assert site.sql("SELECT key FROM facts WHERE kind IN (5, 6) AND value IS NOT NULL") == []
    site.run("train", "--mailboxes", site.folder / "one", "--again")
    assert known() == ["a", "b"]


def test_the_lists_still_work_after_mailboxes_are_read(site):
    put(site.folder / "vmail/ann/Maildir", mail("ham", 1))
    site.run("train", "--mailboxes", site.folder / "vmail")
    site.run("block", "--author", "pest")
    assert site.json("lists")["author"] == "pest"


def test_mistakes_are_named(site):
    put(site.folder / "trash/ann/.Trash", mail("ham", 1))
    (site.folder / "dbox/ann/mdbox").mkdir(parents=True)
    for arguments, expected in [
        (["--mailboxes", site.folder / "absent"], "No such file"),
        (["--mailboxes", site.folder / "dbox"], "import it by IMAP"),
        (["--mailboxes", site.folder / "trash"], "nothing was learned"),
        (["--spam", site.folder / "trash", "--dry-run"], "need --mailboxes"),
    ]:
        assert expected in site.run("train", *arguments, status=1).stderr
