"""`hamsift label` in a real pseudo-terminal, and tables that have no labels."""

import json
import os
import re
import signal

import pytest

from hamsift.cli.label import gains_little
from tests.support.mail import mail, text
from tests.support.terminal import PROMPT, Terminal, comment, write_table


@pytest.fixture
def terminal(site):
    opened = []

    def start(*arguments):
        opened.append(Terminal(site, *arguments))
        return opened[-1]

    yield start
    for each in opened:
        each.close()


def lessons(site):
    return [row[0] for row in site.sql("SELECT label FROM reports WHERE in_force = 1 ORDER BY id")]


def test_two_sittings_make_a_filter_and_its_forecast_is_true(site, terminal):
    site.set({"thresholds.spam": None})
    table, seen = write_table(site.folder / "pool.csv", range(200)), []
    for count, last_words in ((8, "not ready"), (42, "would now catch")):
        sitting = terminal("--table", table, "--count", count)
        for left in reversed(range(count)):
            seen.append(tuple(sitting.message))
            sitting.press(sitting.right_key, PROMPT if left else "go on.")
        assert last_words in sitting.screen.partition("Labelled")[2]
        assert sitting.has_ended_well()
    assert len(set(seen)) == len(lessons(site)) == 50

    later = write_table(site.folder / "later.csv", range(200, 400))
    scored = site.run("score", "--json", "--table", later).stdout.splitlines()
    junked = [json.loads(line)["label"] == "spam" for line in scored]
    forecast = int(re.search(r"about (\d+) % of the spam, and lose [^\n]*\nRun", sitting.screen)[1])
    assert sum(junked[::2]) / 2 == pytest.approx(forecast, abs=15)
    assert (sum(junked[::2]) > 140, sum(junked[1::2])) == (True, 0)


def test_skip_undo_and_stopping(site, terminal):
    sitting = terminal("--table", write_table(site.folder / "pool.csv", range(20)))
    first = sitting.message
    assert "nothing to undo" in sitting.press("u")
    sitting.press("S")
    second = sitting.message
    sitting.press("k")
    assert (lessons(site), sitting.message in (first, second)) == (["spam"], False)
    sitting.press("u")
    assert (lessons(site), sitting.message) == (["spam"], second)
    sitting.press("u")
    assert (lessons(site), sitting.message) == ([], first)
    sitting.press("xh")
    # The Home key ends in an H.
    os.write(sitting.keys, b"\x1b[H")
    sitting.process.send_signal(signal.SIGINT)
    assert "Labelled 1." in sitting.read("go on.")
    assert (sitting.has_ended_well(), lessons(site)) == (True, ["ham"])


def test_mail_is_inert_and_its_copies_are_asked_once(site, terminal):
    (folder := site.folder / "mail").mkdir()
    for seed in range(6):
        body = f"\x1b[2J\x9b31m\u202e\r\n{text('spam', 0, 80)} {seed}"
        headers = "Content-Type: text/plain; charset=utf-8\r\n"
        (folder / f"{seed}.eml").write_bytes(mail("spam", seed, headers, body))
    sitting = terminal(folder)
    assert "| Subject: " in sitting.screen
    assert not re.search("[\x1b\x9b\u202e]", sitting.screen.partition("Message 1")[2])
    assert "Nothing is left" in sitting.press("s", "go on.")
    assert (sitting.has_ended_well(), lessons(site)) == (True, ["spam"])


def test_label_needs_a_terminal_and_a_source(site):
    assert "terminal" in site.run("label", site.folder, stdin="s", status=1).stderr
    assert "PATH or --table" in site.run("label", status=1).stderr


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("text\nwell, yes; no\n", ()),
        ('label,text\nwho knows,"well, yes; no"\n', ()),
        ('{"text": "well, yes; no"}\n', ()),
        ("7\twell, yes; no\n", ("--column", "text=2")),
    ],
)
def test_score_takes_a_table_whatever_its_labels(site, content, flags):
    (table := site.folder / "table").write_text(content)
    (alone := site.folder / "alone").write_text("well, yes; no")
    site.train()
    if flags:
        table.write_text(f"{content}8\tplain\n")
    first = site.run("score", "--json", "--table", table, *flags).stdout.splitlines()[0]
    expected = site.json("score", "--kind", "text", alone)
    line = content.count("\n")
    assert json.loads(first) == expected | {"path": f"{table}:{line}"}


def test_more_labels_gain_little_only_once_the_forecast_has_settled():
    assert not gains_little({30: 0.8, 70: 0.8})
    assert not gains_little({30: 0.7, 80: 0.8})
    assert gains_little({20: 0.3, 30: 0.79, 80: 0.8})


def test_evaluate_asks_as_label_does(site):
    site.set({"thresholds.spam": None})
    rows = (f"{label},{comment(label, n)}\n" for n in range(200) for label in ("spam", "ham"))
    (table := site.folder / "sorted.csv").write_text("".join(["label,text\n", *rows]))
    few, enough = (
        site.json("evaluate", "--table", table, "--report-rate", 0, "--ask", n) for n in (10, 40)
    )
    assert (few["messages"], few["before_ready"], few["recall"]) == (200, 200, 0)
    assert (enough["recall"] > 0.7, enough["ham_loss"]) == (True, 0)
