"""`hamsift backup`"""

import contextlib
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from hamsift.errors import UserError
from hamsift.ledger import open_database, sqlite_path
from hamsift.ledger.copying import copy_ledger
from hamsift.ledger.sqlite import Sqlite, is_ledger_file
from hamsift.private_files import sync_folder
from hamsift.settings import Settings


def run(args: Namespace, settings: Settings) -> None:
    target = Path(args.file)
    if target.is_dir() or args.file.endswith("/"):
        target /= time.strftime("hamsift-%Y%m%d-%H%M%S.sqlite3")
    if target.resolve() == sqlite_path(settings).resolve():
        raise UserError(f"{target} is the ledger itself")
    if not target.parent.is_dir():
        raise UserError(f"cannot write {target}: no such folder")
    if target.exists() and not (target.is_file() and _is_replaceable(target)):
        raise UserError(f"{target} exists and is not a backup; name the file to write")
    if not (settings.ledger.url or sqlite_path(settings).exists()):
        raise UserError(f"there is no ledger in {settings.data_dir} to back up")
    # Built aside, so that a failure never spoils an earlier backup of the same name.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".hamsift-") as scratch:
        draft = Path(scratch) / "ledger"
        with contextlib.closing(Sqlite(draft, shared=False)) as copy:
            copy_ledger(open_database(settings), copy)
        draft.replace(target)
    sync_folder(target.parent)
    print(target)


def _is_replaceable(file: Path) -> bool:
    """An earlier backup, or the empty file that mktemp leaves."""
    return not file.stat().st_size or is_ledger_file(file)
