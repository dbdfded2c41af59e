"""The operator's commands: serve, check, back up, restore, retrain and purge."""

import contextlib
import json
import os
import sys
import time
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from hamsift.cli.inputs import references_in
from hamsift.cli.output import printable, share, warn
from hamsift.domain.addresses import plain
from hamsift.learning import purging
from hamsift.learning.learner import Learner
from hamsift.ledger import backups
from hamsift.queries import status, verdicts
from hamsift.queries.view import open_view
from hamsift.server.reloading import tls_context
from hamsift.settings import Settings, load_settings
from hamsift.settings.address import without_password
from hamsift.system.errors import LedgerError, UserError

# On a terminal, purge asks before it erases more messages than this.
MANY = 10
# A budget this large was more likely meant as a percentage.
LAVISH_BUDGET = 0.1


def serve(args: Namespace, settings: Settings) -> None:
    # The other commands here need not wait for every inlet to be imported.
    from hamsift.server import daemon

    daemon.serve(settings, partial(load_settings, args.config))


def check(args: Namespace, settings: Settings) -> int:
    if (budget := settings.thresholds.ham_loss) >= LAVISH_BUDGET:
        warn(
            f"thresholds.ham_loss = {budget:g} lets {share(budget)} of good mail be junked; "
            f"for {budget:g} %, write {budget / 100:g}"
        )
    if args.live:
        tls_context(settings)
        return _check_live(args, settings)
    if not args.counts:
        tls_context(settings)
        _check_database(settings)
        _print_toml(msgspec.to_builtins(settings))
        return 0
    followed, rebuilt = status.digests(open_view(settings))
    if followed != rebuilt:
        raise UserError("the counts differ from a rebuild of the lessons; run `hamsift retrain`")
    print(f"The counts equal a rebuild of the lessons: {rebuilt}")
    return 0


def _check_live(args: Namespace, settings: Settings) -> int:
    # The other commands here need not wait for the broker's client to be imported.
    from hamsift.setup import live

    findings = live.try_all(settings, args.user, args.report_group, args.timeout)
    for finding in findings:
        print(printable(f"{finding.state:<7} {finding.subject}: {finding.text}"))
    return os.EX_UNAVAILABLE if any(found.state == live.FAILED for found in findings) else 0


def _check_database(settings: Settings) -> None:
    """One that is out of reach is no fault in the settings, and the daemon would wait for it."""
    try:
        status.check_encoding(settings)
    except LedgerError as error:
        print(f"hamsift: the database was not checked: {error}", file=sys.stderr)


def backup(args: Namespace, settings: Settings) -> None:
    target = Path(args.file)
    if target.is_dir() or args.file.endswith("/"):
        target /= time.strftime("hamsift-%Y%m%d-%H%M%S.sqlite3")
    backups.back_up(settings, target)
    print(target)


def restore(args: Namespace, settings: Settings) -> None:
    path = Path(args.file)
    print(f"Copied {path} into {backups.restore(settings, path)}.")


def retrain(_: Namespace, settings: Settings) -> None:
    learner = Learner(settings)
    learner.impose_model(even_if_current=True)
    learner.hold_out()
    print(f"Retrained as {settings.model.kind}. Running daemons switch to it by themselves.")


def purge(args: Namespace, settings: Settings) -> int:
    if not (args.targets or args.address):
        raise UserError("purge needs an ID, a PATH or --address")
    names, fingerprints = set(), set()
    for target in args.targets:
        for _, reference in references_in(target, args.kind, settings, with_wrappers=True):
            names.add(reference.verdict_id)
            if reference.excerpt:
                fingerprints.add(reference.excerpt.fingerprint)
    view, user = open_view(settings), plain(args.address)
    with contextlib.closing(view.db) as db:
        if fingerprints or args.address:
            names |= verdicts.names_matching(view, fingerprints, args.address)
        found = purging.stored_among(db, list(filter(None, names)))
        if args.dry_run:
            for name in found:
                print(name)
            return _say_purged("Would purge", purging.preview(db, found, user))
    if len(found) > MANY and not args.yes and not _is_confirmed(len(found)):
        raise UserError("nothing was purged")
    learner = Learner(settings)
    learner.open()
    return _say_purged("Purged", learner.purge(found, user))


def _is_confirmed(count: int) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        return True
    print(f"Erase {count} messages for good? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _say_purged(verb: str, purged: purging.Purged) -> int:
    """Gives the exit status."""
    print(f"{verb} {purged.messages} of the stored messages.")
    if purged.facts:
        print(
            f"{verb} {purged.facts} of the correspondents, sent ids, personal lessons and listings."
        )
    if purged.reporters:
        print(f"{verb} {purged.reporters} of the reporters' names.")
    return 0 if any(purged) else 1


def _print_toml(table: dict[str, Any], section: str = "") -> None:
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    if section and values:
        print(f"\n[{section}]")
    for key, value in values.items():
        shown = without_password(value) if key == "url" else value
        if key == "password" and value:
            shown = "***"
        print(
            f"# {key} is not set"
            if value is None
            else f"{key} = {json.dumps(shown, ensure_ascii=False)}"
        )
    for key, value in table.items():
        if isinstance(value, dict):
            name = json.dumps(key, ensure_ascii=False) if section == "recipients" else key
            _print_toml(value, f"{section}.{name}".lstrip("."))
