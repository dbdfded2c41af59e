"""`hamsift backup`"""

import contextlib
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from hamsift.errors import UserError
from hamsift.ledger import open_database, sqlite_path
from hamsift.ledger.copying import copy_ledger
from hamsift.ledger.sqlite import Sqlite
from hamsift.private_files import sync_folder
from hamsift.settings import Settings


def run(args: Namespace, settings: Settings) -> None:
    target = Path(args.file)
    if target.is_dir():
        target /= time.strftime("hamsift-%Y%m%d-%H%M%S.sqlite3")
    if target.resolve() == sqlite_path(settings).resolve():
        raise UserError(f"{target} is the ledger itself")
    if not target.parent.is_dir():
        raise UserError(f"cannot write {target}: no such folder")
    # Built aside, so that a failure never spoils an earlier backup of the same name.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".hamsift-") as scratch:
        draft = Path(scratch) / "ledger"
        with contextlib.closing(Sqlite(draft, shared=False)) as copy:
            copy_ledger(open_database(settings), copy)
        draft.replace(target)
    sync_folder(target.parent)
    print(target)
