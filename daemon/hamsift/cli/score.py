"""`hamsift score`"""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import islice

from hamsift.cli.output import printable, warn
from hamsift.cli.shared import excerpt_of, judge_for, messages_at, open_core, readiness
from hamsift.engine.verdict import Verdict
from hamsift.errors import UserError
from hamsift.settings import Settings
from hamsift_filters.message import Excerpt

BATCH = 64


def run(args: Namespace, settings: Settings) -> int:
    judge = judge_for(open_core(settings))
    if not judge.is_ready():
        warn(f"the model is {readiness(judge)}")
    unreadable: list[str] = []
    messages = _read(args, settings, unreadable)
    line = _json_line if args.json else _plain_line
    while batch := list(islice(messages, BATCH)):
        names, excerpts = zip(*batch, strict=True)
        sys.stdout.write("".join(map(line, names, judge.judge_many(excerpts))))
    return 1 if unreadable else 0


def _read(
    args: Namespace, settings: Settings, unreadable: list[str]
) -> Iterator[tuple[str, Excerpt]]:
    for path in args.paths:
        try:
            for mail in messages_at(path, args.kind):
                yield mail.name, excerpt_of(mail.raw, args.kind, settings)
        except UserError as error:
            warn(str(error))
            unreadable.append(path)


def _plain_line(name: str, verdict: Verdict) -> str:
    return f"{verdict.label:<6} {verdict.score:+7.2f} {verdict.probability:.4f} {printable(name)}\n"


def _json_line(name: str, verdict: Verdict) -> str:
    # The verdict is not stored, so it has no id that a report could name.
    return json.dumps({**verdict.as_json(), "id": None, "path": name}) + "\n"
