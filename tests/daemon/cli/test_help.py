"""The command line guides: help, examples, suggestions and completion."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from hamsift.cli.commands import COMMANDS, parse

ROOT = Path(__file__).parents[3]


@pytest.fixture
def said(capsys, monkeypatch):
    """Gives what a command line prints when it ends before any command runs."""
    monkeypatch.setenv("COLUMNS", "1000")

    def said(*words, status=0):
        with pytest.raises(SystemExit) as ended:
            parse(words)
        assert ended.value.code == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return said


def pages(said, *words):
    """Gives the help of a command, and of each of its actions."""
    page = said(*words, "--help")
    yield words, page
    for action in re.findall(r"(?m)^    ([a-z]+)\b", page):
        yield from pages(said, *words, action)


def arguments_of(line):
    words = shlex.split(line, comments=True)[1:]
    return words[: words.index(">")] if ">" in words else words


def test_every_command_is_listed_under_a_heading(said):
    groups = re.findall(r"(?m)^[A-Z].*:\n((?:  .*\n)+)", page := said("--help"))
    assert len(groups) > 1
    assert [line.split()[0] for group in groups for line in group.splitlines()] == list(COMMANDS)
    assert said(status=2) == page


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_every_argument_and_has_examples_that_parse(said, name):
    for words, page in pages(said, name):
        body, examples = re.split(r"\nexamples?:\n", page)
        # A long flag has its help on the next line.
        entries = re.findall(r"(?m)^  \S.*", re.sub(r"\n {10,}", "  ", body))
        assert entries
        for entry in entries:
            assert re.match(r"  \S.*?  +\S", entry) or entry.startswith(("  A PATH", "  imaps"))
        assert examples
        for example in examples.splitlines():
            assert example.split()[: len(words) + 1] == ["hamsift", *words]
            parse(arguments_of(example))


def test_the_command_lines_in_the_docs_parse():
    text = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    lines = re.findall(rf"(?m)^    +(hamsift (?:{'|'.join(COMMANDS)})\b[^|&;<\\\n]*)", text)
    assert len(lines) > 50
    for line in lines:
        parse(arguments_of(line))


@pytest.mark.parametrize(
    ("typed", "advice"),
    [("trian", "mean train"), ("whatif", "mean what-if"), ("Score", "mean score"), ("x", "--help")],
)
def test_a_mistyped_command_gets_a_suggestion(said, typed, advice):
    assert advice in said(typed, "--json", status=2)


def test_config_goes_before_or_after_the_command():
    for line in ("--config a token list", "token --config a list", "token list --config a"):
        assert parse(line.split()).config == "a"
    assert parse(["search", "--", "--config"]).q == ["--config"]


@pytest.mark.parametrize(("line", "wanted"), [("--help", set()), ("score --help", {"scoring"})])
def test_a_command_starts_without_the_modules_of_the_others(line, wanted):
    code = (
        "import atexit, sys; from hamsift.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    run = subprocess.run(
        [sys.executable, "-c", code, *line.split()], capture_output=True, text=True
    )
    loaded = run.stderr.split()
    assert {c.module for c in COMMANDS.values() if f"hamsift.cli.{c.module}" in loaded} == wanted
    assert ("numpy" in loaded, "argcomplete" in loaded) == (bool(wanted), False)


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("wh", "what-if"),
        ("--config J", "Junk.mbox"),
        ("train --spam Junk.mbox --ha", "--ham"),
        ("setup postfix --way m", "milter"),
    ],
)
def test_bash_completes_commands_files_flags_and_choices(said, tmp_path, line, wanted):
    (tmp_path / "Junk.mbox").touch()
    typing = f"""{said("--completion", "bash")}
        COMP_LINE="hamsift {line}" COMP_POINT=${{#COMP_LINE}} COMP_TYPE=9
        spec=($(complete -p hamsift))
        ${{spec[-2]}} {Path(sys.executable).with_name("hamsift")}
        echo "${{COMPREPLY[@]}}"
    """
    run = subprocess.run(["bash", "-c", typing], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.split() == [wanted]
