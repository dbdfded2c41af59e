"""Makes the systemd unit, with its sandbox opened for just the places that the settings name."""

import os
import sys
from pathlib import Path

from hamsift.settings import Address, Settings
from hamsift.setup.plan import Plan, install, script, unit_word
from hamsift.setup.shipped import filled
from hamsift.system.errors import UserError

UNIT = Path("/etc/systemd/system/hamsift.service")
ACCOUNTS = Path("/etc/sysusers.d/hamsift.conf")
STATE, RUNTIME = Path("/var/lib/hamsift"), Path("/run/hamsift")
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


def plan(settings: Settings, config: Path, mailboxes: Path | None = None) -> Plan:
    """The timer that learns from mailboxes is made only if their root is given."""
    data = Path(settings.data_dir)
    if data == Path(os.path.expanduser(Settings().data_dir)):  # noqa: PTH111
        raise UserError(
            f'a service needs a data_dir of its own; put data_dir = "{STATE}" in {config}'
        )
    listeners = [Address.parse(text) for text in settings.listeners.values()]
    folders = [data, *(Path(address.path).parent for address in listeners if address.path)]
    if settings.feedback.spool_dir:
        folders.append(Path(settings.feedback.spool_dir))
    writable = [Path("/var/spool/hamsift"), *(f for f in folders if f not in (STATE, RUNTIME))]
    command = program()
    values = {
        "/opt/hamsift/bin/hamsift": " ".join(unit_word("the program's path", w) for w in command),
        "HAMSIFT_CONFIG=/etc/hamsift/hamsift.toml": unit_word(
            "the path of the settings", f"HAMSIFT_CONFIG={config}"
        ),
        "-/var/spool/hamsift": " ".join(unit_word(str(f), f"-{f}") for f in writable),
        "TimeoutStopSec=90": f"TimeoutStopSec={settings.limits.drain_seconds + 60:.0f}",
    }
    nightly = _nightly_units(values, mailboxes)
    timers = [name for name in nightly if name.endswith(".timer")]
    if any(0 < address.port < 1024 for address in listeners):
        keys = ("CapabilityBoundingSet", "AmbientCapabilities")
        values["CapabilityBoundingSet="] = "\n".join(f"{key}=CAP_NET_BIND_SERVICE" for key in keys)
    applying: list[list[object]] = [
        install("hamsift.sysusers.conf", ACCOUNTS),
        ["systemd-sysusers", ACCOUNTS],
        ["mkdir", "-p", "-m", "700", data],
        # Only a folder that holds nothing else is ours to give away.
        *([["chown", "-R", "hamsift:", data]] if _is_only_ours(data) else []),
        ["chgrp", "hamsift", config],
        ["chmod", "g+r", config],
        install("hamsift.service", UNIT),
        *(install(name, UNIT.with_name(name)) for name in nightly),
        ["systemctl", "daemon-reload"],
    ]
    undoing: list[list[object]] = [
        ["systemctl", "disable", "--now", "hamsift", *timers],
        ["rm", "-f", UNIT, *map(UNIT.with_name, nightly), ACCOUNTS],
        ["systemctl", "daemon-reload"],
    ]
    files = {
        "hamsift.service": filled("systemd/hamsift.service", values),
        **nightly,
        "hamsift.sysusers.conf": filled("systemd/hamsift.sysusers.conf"),
        "apply.sh": script("Installs the service.", applying),
        "undo.sh": script("Removes the service. The settings, ledger and backups stay.", undoing),
    }
    steps = [
        "To apply, run {folder}/apply.sh and "
        f"`systemctl enable --now hamsift {' '.join(timers)}`.",
        "To undo, take hamsift out of the mail server, then run {folder}/undo.sh.",
    ]
    notes = [
        f"The service cannot see {path}. Move it out of {hidden}."
        for path in (Path(command[0]), config, *folders)
        for hidden in HIDDEN
        if path.is_relative_to(hidden)
    ]
    if not _is_only_ours(data):
        notes.append(f"{data} holds other things. Let the user hamsift write there.")
    if not mailboxes:
        notes.append("To learn from users' Maildirs every night, add --mailboxes ROOT.")
    elif not mailboxes.is_dir():
        notes.append(f"There is no folder {mailboxes} yet, and the nightly run fails without it.")
    return Plan(files, steps, notes)


def _nightly_units(values: dict[str, str], mailboxes: Path | None) -> dict[str, str]:
    jobs = ["backup"]
    if mailboxes:
        jobs.append("train")
        values = values | {"/var/vmail": unit_word("the mailboxes' path", str(mailboxes))}
    names = [f"hamsift-{job}.{kind}" for job in jobs for kind in ("service", "timer")]
    return {name: filled(f"systemd/{name}", values) for name in names}


def program() -> list[str]:
    command = Path(sys.executable).with_name("hamsift")
    return [str(command)] if command.exists() else [sys.executable, "-m", "hamsift"]


def _is_only_ours(data: Path) -> bool:
    return not data.exists() or data.name.startswith("hamsift")
