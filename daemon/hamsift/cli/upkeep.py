"""`hamsift serve`, `backup`, `restore`, `migrate` and `retrain` keep a site going."""

import time
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from hamsift.access import named
from hamsift.cli import flags
from hamsift.cli.output import printable
from hamsift.features import new_learner
from hamsift.quality.threshold import hold_out
from hamsift.settings import Settings, load_settings
from hamsift.store import backups, migrations
from hamsift.system.errors import UserError


def declare_serve(command: ArgumentParser) -> None:
    flags.runs(command, serve, "--config hamsift.toml")


def serve(args: Namespace, settings: Settings) -> None:
    # The other commands here need not wait for every inlet to be imported.
    from hamsift.server import daemon

    daemon.serve(settings, partial(load_settings, args.config))


def declare_backup(command: ArgumentParser) -> None:
    flags.runs(command, backup, "/srv/backups/hamsift.sqlite3")
    summary = "the file to write, or a folder for a dated file (default: the current folder)"
    command.add_argument("file", nargs="?", default=".", metavar="FILE", help=summary)
    summary = "then delete all but the latest N dated backups in that folder"
    command.add_argument("--keep", type=flags.within(int, 1), metavar="N", help=summary)


def backup(args: Namespace, settings: Settings) -> None:
    target = Path(args.file)
    if target.is_dir() or args.file.endswith("/"):
        target /= time.strftime(backups.DATED_NAME)
    elif args.keep:
        raise UserError(f"--keep needs a folder, and {target} is none")
    backups.back_up(settings, target)
    if args.keep:
        backups.delete_older(target, args.keep)
    print(target)


def declare_restore(command: ArgumentParser) -> None:
    flags.runs(command, restore, "/srv/backups/hamsift.sqlite3")
    command.add_argument("file", metavar="FILE", help="the backup or ledger to copy")


def restore(args: Namespace, settings: Settings) -> None:
    path = Path(args.file)
    ledger, tokens = backups.restore(settings, path, partial(named.settle_restored, settings))
    print(f"Copied {path} into {ledger}.")
    new_learner(settings).migrate()
    if tokens:
        print(printable(f"These named tokens work: {', '.join(tokens)}."))


def declare_migrate(command: ArgumentParser) -> None:
    flags.runs(command, migrate, "")
    command.description = f"{command.description}\nBack up and stop every node first."


def migrate(_: Namespace, settings: Settings) -> None:
    if (was := new_learner(settings).migrate()) < migrations.FORMAT:
        print(f"Migrated the ledger from format {was} to format {migrations.FORMAT}.")
    else:
        print(f"The ledger has format {was} already.")


def declare_retrain(command: ArgumentParser) -> None:
    flags.runs(command, retrain, "")


def retrain(_: Namespace, settings: Settings) -> None:
    learner = new_learner(settings)
    learner.impose_model(even_if_current=True)
    hold_out(learner)
    print(f"Retrained as {settings.model.kind}. Running daemons switch to it by themselves.")
