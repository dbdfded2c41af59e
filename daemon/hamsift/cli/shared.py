"""What several commands need: the engine, and messages from paths."""

import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from hamsift.cli.output import warn
from hamsift.engine import retraining
from hamsift.engine.core import Core
from hamsift.engine.judge import Judge
from hamsift.engine.lookup import is_awaited
from hamsift.engine.report import Rank, Report
from hamsift.errors import UserError
from hamsift.ledger import open_database, reports, verdicts
from hamsift.mailboxes import Kind, Mail, is_imap, read_messages
from hamsift.settings import Settings
from hamsift.tagging import issued_id
from hamsift_filters.message import Excerpt, decode_text, read_mail, read_text


def open_core(settings: Settings, *, impose_model: bool = False) -> Core:
    core = Core(settings, open_database(settings))
    if core.open(impose_model=impose_model):
        model = f"{settings.model.kind}, with the labels {', '.join(settings.label_names)}"
        warn(f"the ledger held another model, and is now retrained as {model}")
    return core


def judge_for(core: Core) -> Judge:
    """A judge with the model in the settings. The ledger is not switched to it."""
    if core.counts.model.spec == core.settings.spec:
        return core.judge
    warn("the ledger holds another model, so this run relearns; `hamsift retrain` makes it last")
    with core.db.reading():
        counts = retraining.relearn(core.db, core.settings, store=False)
    return Judge(counts, core.settings, core.clock)


def excerpt_of(raw: bytes, kind: str, settings: Settings) -> Excerpt:
    if kind == "text":
        return read_text(decode_text(raw))
    return read_mail(raw, settings.model.authserv_id or None)


def messages_at(path: str, kind: Kind) -> Iterator[Mail]:
    mail = None
    for mail in read_messages(path, kind):
        yield mail
    if mail is None:
        warn(f"{path} holds no messages")


def report_on(raw: bytes, blank: Report, kind: str, settings: Settings) -> Report:
    verdict_id = issued_id(raw) if kind == "mail" else ""
    return replace(blank, verdict_id=verdict_id, excerpt=excerpt_of(raw, kind, settings))


def reports_on(
    target: str, blank: Report, args: Namespace, settings: Settings
) -> Iterator[tuple[str, Report]]:
    """A name and a report for an id, or for each message at a path."""
    if verdicts.is_id(target.strip().lower()) and not Path(target).exists():
        yield target, replace(blank, verdict_id=target.strip().lower())
        return
    if target != "-" and not is_imap(target) and not Path(target).exists():
        raise UserError(f"{target}: no such file, and not a verdict id (32 hexadecimal digits)")
    for mail in messages_at(target, args.kind):
        yield mail.name, report_on(mail.raw, blank, args.kind, settings)


def wait_for_verdict(core: Core, report: Report) -> None:
    asked = time.time()
    while is_awaited(core.db, report, asked):
        time.sleep(0.05)


def labelled_paths(args: Namespace, settings: Settings) -> list[tuple[str, str]]:
    """From --spam, --ham and --label."""
    paths = [("spam", path) for path in args.spam] + [("ham", path) for path in args.ham]
    return paths + [(known_label(label.lower(), settings), path) for label, path in args.label]


def known_label(label: str, settings: Settings) -> str:
    if label not in settings.label_names:
        raise UserError(
            f"unknown label {label!r}; use one of {', '.join(settings.label_names)}, "
            "or add it under [labels] in the settings"
        )
    return label


def people_lessons(core: Core) -> Iterator[tuple[Excerpt, str]]:
    with core.db.reading():
        for lesson in reports.lessons(core.db):
            if lesson.rank > Rank.SELF_TAUGHT:
                yield Excerpt.from_bytes(lesson.excerpt), lesson.label


def readiness(judge: Judge) -> str:
    needs = [f"{count} more {side}" for side, count in judge.lessons_needed().items() if count]
    return f"not ready: it says unsure until it has {' and '.join(needs)}" if needs else "ready"
