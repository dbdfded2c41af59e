"""`hamsift restore`"""

import contextlib
from argparse import Namespace
from pathlib import Path

from hamsift.errors import UserError
from hamsift.ledger import open_database
from hamsift.ledger.copying import copy_ledger
from hamsift.ledger.sqlite import Sqlite
from hamsift.settings import Settings


def run(args: Namespace, settings: Settings) -> None:
    path = Path(args.file)
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    with (
        contextlib.closing(Sqlite(path, shared=False)) as source,
        contextlib.closing(open_database(settings)) as target,
    ):
        if not source.has_table("head"):
            raise UserError(f"{path} is not a hamsift ledger")
        copy_ledger(source, target)
    print(f"Copied {path} into {target.name}.")
