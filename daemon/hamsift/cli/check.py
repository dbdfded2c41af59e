"""`hamsift check`"""

import json
from argparse import Namespace
from typing import Any

import msgspec

from hamsift.cli.shared import open_core
from hamsift.engine.counts import Counts
from hamsift.errors import UserError
from hamsift.ledger import journal
from hamsift.server.tls import tls_context
from hamsift.settings import Settings
from hamsift.settings.address import without_password


def run(args: Namespace, settings: Settings) -> None:
    if args.counts:
        _check_counts(settings)
        return
    tls_context(settings)
    _print_toml(msgspec.to_builtins(settings))


def _print_toml(table: dict[str, Any], section: str = "") -> None:
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    if section and values:
        print(f"\n[{section}]")
    for key, value in values.items():
        shown = without_password(value) if key == "url" else value
        print(
            f"# {key} is not set"
            if value is None
            else f"{key} = {json.dumps(shown, ensure_ascii=False)}"
        )
    for key, value in table.items():
        if isinstance(value, dict):
            _print_toml(value, f"{section}.{key}".lstrip("."))


def _check_counts(settings: Settings) -> None:
    core = open_core(settings)
    with core.db.reading():
        core.counts.follow(core.db, journal.read_head(core.db))
        rebuilt = Counts(core.counts.model.spec, settings.scoring)
        rebuilt.rebuild(core.db)
    if (digest := rebuilt.digest()) != core.counts.digest():
        raise UserError("the counts differ from a rebuild of the lessons; run `hamsift retrain`")
    print(f"The counts equal a rebuild of the lessons: {digest}")
