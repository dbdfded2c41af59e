"""Times name their zone, and mean the same wherever they are pasted."""

import re
import time
from datetime import UTC, datetime
from urllib.parse import quote

import pytest

from hamsift.cli.commands import parse
from hamsift.core.times import format_moment, parse_moment
from tests.support.commands import run_command
from tests.support.waiting import wait_for

# These rules need no zone files.
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
NEWFOUNDLAND = "NST3:30NDT,M3.2.0,M11.1.0"
HAVANA = "CST5CDT,M3.2.0/0,M11.1.0/1"


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


TEN = utc(2026, 3, 1, 10)


@pytest.fixture(autouse=True)
def move_to():
    with pytest.MonkeyPatch.context() as patch:

        def move_to(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        move_to(BERLIN)
        yield move_to
    time.tzset()


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01 10:00 UTC",
        "2026-03-01 10:00:00 utc",
        "2026-03-01T10:00Z",
        "2026-03-01T10:00 UTC",
        "2026-03-01T10:00:00.000+00:00",
        "2026-03-01 05:00 -05:00",
        "2026-03-01 15:30 +0530",
        "2026-03-01 06:30:00 UTC-03:30",
        "2026-03-01 11:00",
        "2026-03-01T11:00",
        "1772359200",
    ],
)
def test_a_time_means_the_same_with_and_without_quotes(text):
    for command in ("undo", "lessons", "campaigns"):
        for words in (["--since", text], ["--since", *text.split()], f"--since={text}".split()):
            args = parse([command, *words])
            assert args.since == TEN
            assert not any(getattr(args, name, None) for name in ("ids", "id"))


def test_what_follows_a_time_is_left_alone():
    args = parse(["undo", "--since", "2026-03-01", "10:00", "UTC", "1041"])
    assert (args.since, args.ids) == (TEN, ["1041"])
    args = parse(["undo", "--since", "2026-03-01", "DHL", "10:00"])
    assert (args.since, args.ids) == (utc(2026, 2, 28, 23), ["DHL", "10:00"])
    assert parse_moment("2026-03-01 UTC") == utc(2026, 3, 1)
    assert parse_moment(" 2026-03-01\N{NO-BREAK SPACE}10:00\nUTC\t") == TEN


@pytest.mark.parametrize("text", ["2026-03-01 10:00 CST", "2026-03-01 25:00 UTC", "0001-01-01"])
def test_a_time_that_is_not_understood_is_refused(text, capsys):
    with pytest.raises(SystemExit):
        parse(["undo", "--since", *text.split()])
    assert f"{text!r} is not like 2026-03-01 14:00 UTC" in capsys.readouterr().err


@pytest.mark.parametrize("zone", [BERLIN, NEWFOUNDLAND, HAVANA, "UTC0"])
def test_what_is_printed_is_read_back_in_any_zone_all_year(zone, move_to):
    moments = range(int(utc(2026, 1, 1)), int(utc(2027, 1, 1)), 3600)
    move_to(zone)
    printed = [format_moment(at) for at in moments]
    move_to(BERLIN)
    assert list(map(parse_moment, printed)) == list(moments)


def test_when_the_clocks_change(move_to):
    with pytest.raises(ValueError, match="skipped when the local clocks go forward"):
        parse_moment("2026-03-29 02:30")
    assert format_moment(parse_moment("2026-03-29 02:30 UTC")) == "2026-03-29 04:30:00 UTC+02:00"
    assert format_moment(parse_moment("2026-10-25 02:30")) == "2026-10-25 02:30:00 UTC+02:00"
    move_to(HAVANA)
    assert format_moment(parse_moment("2026-03-08")) == "2026-03-08 01:00:00 UTC-04:00"


def test_undo_takes_a_time_from_a_page_and_says_back_the_period(scratch):
    for hour in (9, 10, 11):
        scratch.now = utc(2026, 3, 1, hour, 0, 30)
        scratch.report(scratch.deliver("spam", hour), "spam")
    since, until = "2026-03-01 10:00 UTC", "2026-03-01 11:00 UTC"
    done = run_command(scratch.settings(), "undo", "--since", *since.split(), "--until", until)
    assert "from 2026-03-01 11:00:00 UTC+01:00 until 2026-03-01 12:00:00 UTC+01:00" in done.err
    assert "Took back 1 " in done.out
    left = re.findall(r"2026-03-01 \S+ UTC\S+", run_command(scratch.settings(), "lessons").out)
    assert sorted(left) == ["2026-03-01 10:00:30 UTC+01:00", "2026-03-01 12:00:30 UTC+01:00"]
    assert "until 1970-01-01" in run_command(scratch.settings(), "undo", "--until", "999999d").err


def test_search_takes_no_part_of_a_time_for_a_word(scratch):
    scratch.now = TEN + 30
    verdict = scratch.deliver("spam", 1)
    scratch.upkeep()

    def search(since):
        return run_command(scratch.settings(), "search", "--since", *since.split())

    assert f"{verdict.id}  2026-03-01 11:00:30 UTC+01:00" in search("2026-03-01 10:00 UTC").out
    assert search("2026-03-01 10:01 UTC").out == ""
    assert "is not like" in search("2026-03-01 10:00 CST").err


def test_the_api_takes_the_same_times(site):
    site.start().api("/v1/score", b"hello", "text/plain")
    wait_for(lambda: site.sql("SELECT id FROM verdicts"))
    time_now = time.time()
    for at, count in ((time_now - 600, 1), (time_now + 600, 0)):
        page, command = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at)), format_moment(at)
        iso = datetime.fromtimestamp(at).astimezone().isoformat()
        for text in (quote(page), quote(command), quote(command, safe="+"), iso):
            found = site.api(f"/v1/verdicts?since={text}", token="admin")[1]["rows"]
            assert len(found) == count, text
