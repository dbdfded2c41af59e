"""The flags that several commands share, and the means to declare a command."""

import argparse
import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import TypeVar

from hamsift.cli.commands import CONFIG_HELP
from hamsift.core.times import parse_moment
from hamsift.settings import Settings

T = TypeVar("T")

PATH_HELP = "a Maildir, an mbox, a folder, a file, imaps://USER@HOST/FOLDER, or - for stdin"
TARGET_HELP = "a verdict id, the message_id that it was published with, or messages at a path"
TIME_HELP = "2026-03-01 14:00 UTC (local if it has no zone), or ago: 90m, 2h, 7d"


def runs(
    command: ArgumentParser, function: Callable[[Namespace, Settings], int | None], *examples: str
) -> None:
    """Names the command's function, which may give an exit status, and the examples in its help."""
    command.set_defaults(run=function)
    command.formatter_class = argparse.RawDescriptionHelpFormatter
    lines = (f"  {command.prog} {example}".rstrip() for example in examples)
    command.epilog = "\n".join(["examples:" if examples[1:] else "example:", *lines])
    # With no default here, a --config that came before the command's name stands.
    command.add_argument("--config", metavar="FILE", help=CONFIG_HELP, default=argparse.SUPPRESS)


def add_json(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")


def add_kind(command: ArgumentParser) -> None:
    command.add_argument(
        "--kind",
        type=str.lower,
        choices=["mail", "text"],
        default="mail",
        help="mail, or bare UTF-8 text with one message a file (default: mail)",
    )


def add_message_id(command: ArgumentParser) -> None:
    option = command.add_argument
    option("--message-id", action="store_true", help="ID is a message_id, and never a path")
    option(
        "--publisher",
        type=str.strip,
        default="",
        metavar="NAME",
        help="who published that message_id",
    )


def add_authors(command: ArgumentParser, summary: str, whose: str = "author") -> None:
    option = command.add_argument
    option("--author", dest="authors", action="append", default=[], metavar="NAME", help=summary)
    summary = f"whose {whose} it is (default: that of messages with no publisher)"
    option("--publisher", type=str.strip, default="", metavar="NAME", help=summary)


def add_period(command: ArgumentParser) -> None:
    option, moment = command.add_argument, parsed_by(parse_moment)
    option("--since", type=moment, metavar="TIME", help=f"only from this time: {TIME_HELP}")
    option("--until", type=moment, metavar="TIME", help="only up to this time")


def add_limit(command: ArgumentParser) -> None:
    summary = "list at most this many, or all for 0 (default: %(default)s)"
    command.add_argument("--limit", type=within(int, 0), default=50, metavar="N", help=summary)


def within(kind: type[float], low: float, high: float = math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise ArgumentTypeError(f"must be {limits}, not {text}")
        return value

    return number


def parsed_by(parse: Callable[[str], T]) -> Callable[[str], T]:
    """Makes an argument's type that shows the words of a ValueError, which argparse would drop."""

    def parsed(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise ArgumentTypeError(str(error)) from None

    return parsed
