"""`hamsift setup` puts files on standard output or in a folder, and advice on standard error."""

import os
import shlex
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hamsift.cli import flags
from hamsift.settings import Settings
from hamsift.settings.loader import SYSTEM_FILE
from hamsift.setup import dovecot, exim, mail, postfix, shipped, systemd
from hamsift.setup.plan import Plan
from hamsift.system.errors import UserError

POSTFIX, DOVECOT = Path("/etc/postfix"), Path("/etc/dovecot")

Option = Callable[..., object]


def declare_setup(command: ArgumentParser) -> None:
    flags.runs(command, setup, "mail --mailboxes /var/vmail --output /root/hamsift", "systemd")
    targets = command.add_subparsers(dest="target", required=True, metavar="TARGET", help="one of:")

    def target(name: str, summary: str, server_folder: Path | None = None) -> Option:
        parser = targets.add_parser(name, help=summary, description=summary)
        flags.runs(parser, setup, f"--output /root/hamsift-{name}")
        option = parser.add_argument
        option("--output", metavar="FOLDER", help="write the files here")
        option("--force", action="store_true", help="replace files in FOLDER that differ")
        option("--file", metavar="NAME", help="only this file")
        if server_folder:
            where = f"the server's configuration (default: {server_folder})"
            option("--server-config", default=server_folder, metavar="FOLDER", help=where)
        return option

    option = target("mail", "do the whole of systemd, dovecot and postfix, with first settings")
    for declare in (_systemd_options, _postfix_options, _dovecot_options):
        declare(option)
    option = target("postfix", "add hamsift to Postfix, beside its other filters", POSTFIX)
    _postfix_options(option)
    option("--undo", action="store_true", help="take hamsift out instead")
    _dovecot_options(target("dovecot", "file spam in Junk, and learn from moves", DOVECOT))
    target("exim", "have Exim ask hamsift by the spamd protocol")
    _systemd_options(
        target("systemd", "run hamsift as a service, with its own accounts and timers")
    )
    target("examples", "copy the sample settings, alerts, dashboard and other files")


def _postfix_options(option: Option) -> None:
    way = "how mail reaches hamsift, if the settings allow several ways"
    option("--way", type=str.lower, choices=["content-filter", "milter", "lmtp"], help=way)
    local = "show the milter local mail, as outgoing (default)"
    option("--sendmail", action=BooleanOptionalAction, default=True, help=local)
    own = "a service in master.cf that only your own users reach"
    option("--outgoing", action="append", default=[], metavar="SERVICE", help=own)
    keep = "keep the Authentication-Results that come with a mail, since your gateway writes them"
    option("--keep-results", action="store_true", help=keep)


def _dovecot_options(option: Option) -> None:
    option("--junk-folder", metavar="NAME", help="where spam goes, without the namespace's prefix")
    first = "file spam before users' own rules run (default)"
    option("--spam-first", action=BooleanOptionalAction, default=True, help=first)
    unsure = "leave unsure mail in the inbox, mark it there, or file it (default: as it is now)"
    option("--unsure", type=str.lower, choices=dovecot.UNSURE_CHOICES, help=unsure)
    option("--suspect-folder", metavar="NAME", help="the folder for unsure mail (default: Suspect)")


def _systemd_options(option: Option) -> None:
    option("--mailboxes", metavar="ROOT", help="learn from the Maildirs under it every night")


def setup(args: Namespace, settings: Settings) -> None:
    plan = _plan(args, settings)
    if args.file:
        if args.file not in plan.files:
            raise UserError(f"there is no file {args.file}; there are {', '.join(plan.files)}")
        plan.files = {args.file: plan.files[args.file]}
    if args.output:
        folder = Path(args.output).absolute()
        plan.write(folder, force=args.force)
        advice = [f"The files are in {folder}."]
    else:
        _print(plan.files)
        advice = ["Nothing was changed. Add --output FOLDER to write the files."]
    place = shlex.quote(str(folder)) if args.output else "FOLDER"
    advice += [step.replace("{folder}", place) for step in plan.steps]
    print(*advice, *(f"Note: {note}" for note in plan.notes), sep="\n", file=sys.stderr)


def _plan(args: Namespace, settings: Settings) -> Plan:
    if args.target == "examples":
        return Plan(shipped.examples(), [])
    if args.target == "exim":
        return exim.plan(settings)
    if args.target == "dovecot":
        return _dovecot(args, Path(args.server_config).absolute(), settings)
    if args.target == "postfix":
        return _postfix(args, Path(args.server_config).absolute(), settings)
    config = Path(args.config or os.environ.get("HAMSIFT_CONFIG") or SYSTEM_FILE).absolute()
    mailboxes = Path(args.mailboxes).absolute() if args.mailboxes else None
    if args.target == "systemd":
        return systemd.plan(settings, config, mailboxes)
    return mail.plan(
        settings,
        config,
        args.way,
        mailboxes,
        dovecot=partial(_dovecot, args, DOVECOT),
        postfix=partial(_postfix, args, POSTFIX),
        postfix_folder=POSTFIX,
    )


def _dovecot(args: Namespace, folder: Path, settings: Settings) -> Plan:
    unsure = dovecot.unsure_mail(folder, args.unsure, args.suspect_folder)
    return dovecot.plan(settings, folder, args.junk_folder, unsure, spam_first=args.spam_first)


def _postfix(args: Namespace, folder: Path, settings: Settings) -> Plan:
    return postfix.plan(
        settings,
        folder,
        args.way,
        sendmail=args.sendmail,
        outgoing=args.outgoing,
        keep_results=args.keep_results,
        undo=getattr(args, "undo", False),
    )


def _print(files: dict[str, str]) -> None:
    """Several files are shown as comments, so that appending them all to one does no harm."""
    for name, text in files.items():
        if len(files) == 1:
            print(text, end="")
        else:
            print(f"# ==> {name} <==", *(f"#  {line}" for line in text.splitlines()), "", sep="\n")
