"""`hamsift check` checks the settings, the counts, or all that the daemon depends on."""

import json
import os
import time
from argparse import ArgumentParser, Namespace
from typing import Any

import msgspec

from hamsift.cli import flags
from hamsift.cli.output import printable, share, warn
from hamsift.core import health
from hamsift.core.view import View, digests, latest_digest
from hamsift.features import open_view
from hamsift.server.reloading import tls_context
from hamsift.settings import Settings
from hamsift.settings.address import without_password
from hamsift.system.errors import LedgerError, UserError

# A budget this large was more likely meant as a percentage.
LAVISH_BUDGET = 0.1
# A daemon is a moment behind the ledger, so its counts are compared several times.
COMPARISONS, PAUSE_SECONDS = 10, 0.3


def declare_check(command: ArgumentParser) -> None:
    flags.runs(command, check, "--config hamsift.toml", "--live")
    instead = command.add_mutually_exclusive_group().add_argument
    instead("--counts", action="store_true", help="instead, compare the counts with a rebuild")
    instead("--live", action="store_true", help="instead, try next hops, ledger, broker and spool")
    live = command.add_argument_group("with --live").add_argument
    live("--user", metavar="NAME", help="the service's account (default: the owner of data_dir)")
    live(
        "--report-group",
        default="hamsift-report",
        metavar="NAME",
        help="the group that writes the spool (default: %(default)s)",
    )
    live(
        "--timeout",
        type=flags.within(float, 0.1, 600),
        default=10,
        metavar="SECONDS",
        help="how long the tries may take (default: %(default)s)",
    )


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
    followed, rebuilt = digests(view := open_view(settings))
    if followed != rebuilt:
        raise UserError("the counts differ from a rebuild of the lessons; run `hamsift retrain`")
    _check_daemon(view, followed)
    print(f"The counts equal a rebuild of the lessons: {rebuilt}")
    return 0


def _check_daemon(view: View, followed: str) -> None:
    # A plain check need not wait for the HTTP client to be imported.
    from hamsift.setup import probes

    seen = {followed}
    for _ in range(COMPARISONS):
        if (held := probes.held_digest(view.settings)) is None:
            return
        seen.add(latest_digest(view))
        if held in seen:
            print("The running daemon holds the ledger's counts.")
            return
        time.sleep(PAUSE_SECONDS)
    if len(seen) > COMPARISONS / 2:
        warn("the running daemon was not compared, since the lessons keep changing")
        return
    raise UserError("the running daemon's counts are not the ledger's; see its log, and restart it")


def _check_live(args: Namespace, settings: Settings) -> int:
    # A plain check need not wait for the broker's client to be imported.
    from hamsift.setup import live

    findings = live.try_all(settings, args.user, args.report_group, args.timeout)
    for finding in findings:
        print(printable(f"{finding.state:<7} {finding.subject}: {finding.text}"))
    return os.EX_UNAVAILABLE if any(found.state == live.FAILED for found in findings) else 0


def _check_database(settings: Settings) -> None:
    """A database that is out of reach is no fault in the settings; the daemon would wait for it."""
    try:
        health.check_encoding(settings)
    except LedgerError as error:
        warn(f"the database was not checked: {error}")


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
