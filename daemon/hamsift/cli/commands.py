"""Lists the commands, and reads a command line.

Only the module of the chosen command is imported, which keeps start-up short. There the function
`declare_NAME` gives the command its flags, its examples and the function that it runs.
"""

import argparse
import difflib
import importlib
import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import NamedTuple

from hamsift import __version__


class Command(NamedTuple):
    name: str
    module: str
    summary: str

    def declare(self, parser: ArgumentParser) -> None:
        parser.description = f"{self.summary[0].upper()}{self.summary[1:]}."
        module = importlib.import_module(f"hamsift.cli.{self.module}")
        getattr(module, f"declare_{self.name.replace('-', '_')}")(parser)


GROUPS = {
    "Set up and run": [
        Command("setup", "setup", "print or write the files for a mail server or for systemd"),
        Command("check", "check", "check the settings and print them as they take effect"),
        Command("serve", "upkeep", "run the daemon"),
        Command("token", "tokens", "make, list and revoke named tokens for the pages and the API"),
    ],
    "Teach": [
        Command("train", "train", "import mailboxes or tables as lessons"),
        Command("imports", "imports", "list the runs of train, which undo can take back"),
        Command("label", "label", "label the unsorted messages that teach most, one key each"),
        Command("report", "lessons", "correct a verdict, or unlearn a message"),
        Command("lessons", "lessons", "list standing reports, newest first"),
        Command("undo", "lessons", "take reports back"),
        Command("digest", "digest", "send each user a list of their junked mail now"),
        Command("reporters", "lessons", "show how far each reporter is trusted"),
    ],
    "Look at messages": [
        Command("score", "scoring", "judge messages without recording them"),
        Command("explain", "scoring", "show what decided a message"),
        Command("search", "search", "find verdicts, newest first"),
        Command("campaigns", "campaigns", "list the largest groups of near-copies, or label one"),
    ],
    "Allow and block senders": [
        Command("allow", "lists", "never junk mail from these senders"),
        Command("block", "lists", "always junk mail from these senders"),
        Command("unlist", "lists", "take senders off the lists"),
        Command("lists", "lists", "show the allowed and blocked senders"),
    ],
    "Measure the model": [
        Command("stats", "stats", "show the model's size and readiness, and live quality"),
        Command("what-if", "what_if", "show what other budgets or thresholds would do"),
        Command("evaluate", "evaluate", "score then learn a corpus in a scratch model"),
        Command("features", "words", "list the most informative words for each label"),
        Command("correct", "words", "undo disguised spellings, by the site's learned words"),
    ],
    "Look after the ledger": [
        Command("backup", "upkeep", "copy the ledger to one file, while daemons run"),
        Command("restore", "upkeep", "fill an empty ledger from a backup or another SQLite ledger"),
        Command("migrate", "upkeep", "bring an earlier release's ledger to this release's format"),
        Command("export", "export", "write verdicts or lessons to standard output, oldest first"),
        Command("retrain", "upkeep", "learn every lesson afresh, with the model in the settings"),
        Command("purge", "purging", "erase stored mail, and unlearn it"),
    ],
}
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}

CONFIG_HELP = "TOML settings (default: $HAMSIFT_CONFIG, or /etc/hamsift/hamsift.toml if it exists)"

# A flag's date is followed by a clock, or its clock by a zone. A NUL stands between the words.
_ZONE = r"(?i:utc|gmt)([+-][\d:]+)?|Z|[A-Z]{1,3}[DES]T|[+-]\d\d:?\d\d"
_SPLIT_TIME = re.compile(
    rf"--[a-z-]+[=\0]\d\d\d\d-\d\d-\d\d(\0\d\d?:\d\d[^\0]*|([ T][\d:.]+)?\0({_ZONE}))$"
)


def parse(arguments: Sequence[str] | None = None) -> Namespace:
    """Reads a command line. After help or a mistake it ends the process, as argparse does."""
    if "_ARGCOMPLETE" in os.environ:
        _complete(os.environ.get("COMP_LINE", ""))
    program = _program()
    program.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    given = program.parse_args(arguments)
    if given.completion:
        from argcomplete import shellcode

        print(shellcode(["hamsift"], shell=given.completion), flush=True)
        program.exit()
    if not given.words:
        program.exit(2, program.format_help())
    name, *rest = given.words
    if name not in COMMANDS:
        near = " or ".join(difflib.get_close_matches(name.lower(), COMMANDS, n=2))
        advice = f"did you mean {near}?" if near else "`hamsift --help` lists them"
        program.error(f"there is no command {name!r}; {advice}")
    parser = ArgumentParser(prog=f"hamsift {name}")
    COMMANDS[name].declare(parser)
    return parser.parse_args(_with_whole_times(rest), Namespace(command=name, config=given.config))


def _with_whole_times(words: list[str]) -> list[str]:
    """Rejoins a flag's time that was pasted without quotes, or its hour would pass for an ID."""
    whole: list[str] = []
    for word in words:
        if _SPLIT_TIME.search("\0".join([*whole[-2:], word])):
            whole[-1] += f" {word}"
        else:
            whole.append(word)
    return whole


def _program() -> ArgumentParser:
    lines = ["A spam filter that learns from feedback."]
    for heading, group in GROUPS.items():
        lines += ["", f"{heading}:", *(f"  {each.name:<11}{each.summary}" for each in group)]
    program = ArgumentParser(
        prog="hamsift",
        usage="%(prog)s [--config FILE] COMMAND ...",
        description="\n".join(lines),
        epilog="`hamsift COMMAND --help` shows a command's flags, with examples.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    option = program.add_argument
    option("--version", action="version", version=f"hamsift {__version__}")
    option(
        "--completion",
        choices=["bash", "zsh", "fish"],
        help="print a script with which this shell completes commands and flags",
    )
    option("--config", metavar="FILE", help=CONFIG_HELP)
    return program


def _complete(line: str) -> None:
    """Answers the shell's Tab key, and ends the process."""
    import argcomplete

    program = _program()
    parsers = program.add_subparsers(prog="hamsift")
    for command in COMMANDS.values():
        parser = parsers.add_parser(command.name, help=command.summary)
        if command.name in line.split():
            command.declare(parser)
    argcomplete.autocomplete(program, always_complete_options=False)
