"""Joins the plans for the service, Dovecot and Postfix, in an order in which no mail is held up."""

import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path

from hamsift.settings import Settings, load_settings
from hamsift.setup import shipped, systemd
from hamsift.setup.plan import Plan, install, script
from hamsift.setup.postconf import Configuration
from hamsift.setup.postfix import REQUEUE_COMMAND

SETTINGS = "hamsift.toml"
_EXAMPLES = {"content-filter": "content-filter", "milter": "milter", "lmtp": "dovecot"}
_TRANSPORTS = (
    "virtual_transport",
    "mailbox_transport",
    "mailbox_command",
    "local_transport",
    "transport_maps",
)

Planner = Callable[[Settings], Plan]


def plan(
    settings: Settings,
    config: Path,
    way: str | None,
    mailboxes: Path | None,
    *,
    dovecot: Planner,
    postfix: Planner,
    postfix_folder: Path,
) -> Plan:
    """A site that has no settings yet gets the example for its way in."""
    files = {}
    if not config.exists():
        files[SETTINGS], settings = _first_settings(way or "content-filter")
    parts = {
        "systemd": systemd.plan(settings, config, mailboxes),
        "dovecot": dovecot(settings),
        "postfix": postfix(settings),
    }
    for folder, part in parts.items():
        files |= {f"{folder}/{name}": text for name, text in part.files.items()}
    timers = [name for name in parts["systemd"].files if name.endswith(".timer")]
    copying = shlex.join(map(str, install(SETTINGS, config, "640")))
    files["apply.sh"] = script(
        "Starts hamsift, and adds it to Dovecot and Postfix.",
        [
            f"test -e {shlex.quote(str(config))} || {copying}",
            "systemd/apply.sh",
            "dovecot/apply.sh",
            "systemctl enable hamsift",
            "systemctl restart hamsift dovecot",
            ["systemctl", "enable", "--now", *timers],
            "postfix/apply.sh",
            "postfix reload",
        ],
    )
    undoing = ["--config", config, "setup", "postfix", "--undo", *(["--way", way] if way else [])]
    files["undo.sh"] = script(
        "Takes hamsift out. Its settings, ledger and backups stay.",
        [
            [*systemd.program(), *undoing, "--output", "postfix-undo", "--force"],
            "postfix-undo/apply.sh",
            "postfix reload",
            "dovecot/undo.sh",
            "systemctl restart dovecot",
            f"{REQUEUE_COMMAND} # Queued mail remembers its content filter.",
            "postqueue -f",
            "systemd/undo.sh",
        ],
    )
    notes = [note for part in parts.values() for note in part.notes]
    if not Configuration.read(postfix_folder).main.keys() & {*_TRANSPORTS}:
        notes.append("Postfix does not seem to deliver through Dovecot, so no spam will be filed.")
    steps = ["To apply, run {folder}/apply.sh.", "To undo, run {folder}/undo.sh."]
    return Plan(files, steps, notes)


def _first_settings(way: str) -> tuple[str, Settings]:
    text = shipped.examples()[f"config/{_EXAMPLES[way]}.toml"].replace("# spool_dir", "spool_dir")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        return text, load_settings(file.name, {})
