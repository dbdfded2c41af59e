"""`hamsift restore`"""

import contextlib
from argparse import Namespace
from pathlib import Path

from hamsift.errors import UserError
from hamsift.ledger import open_database
from hamsift.ledger.copying import copy_ledger
from hamsift.ledger.sqlite import Sqlite
from hamsift.settings import Settings

SQLITE_MAGIC = b"SQLite format 3\0"


def run(args: Namespace, settings: Settings) -> None:
    path = Path(args.file)
    with path.open("rb") as file:
        is_sqlite = file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
    with (
        contextlib.closing(Sqlite(path, shared=False)) as source,
        contextlib.closing(open_database(settings)) as target,
    ):
        if not (is_sqlite and source.has_table("head")):
            raise UserError(f"{path} is not a hamsift ledger")
        copy_ledger(source, target)
    print(f"Copied {path} into {target.name}.")
