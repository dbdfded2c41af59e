"""`hamsift restore`"""

import contextlib
from argparse import Namespace
from pathlib import Path

from hamsift.errors import UserError
from hamsift.ledger import open_database
from hamsift.ledger.copying import copy_ledger
from hamsift.ledger.sqlite import Sqlite, is_ledger_file
from hamsift.settings import Settings


def run(args: Namespace, settings: Settings) -> None:
    if not is_ledger_file(path := Path(args.file)):
        raise UserError(f"{path} is not a hamsift ledger")
    with (
        contextlib.closing(Sqlite(path, shared=False)) as source,
        contextlib.closing(open_database(settings)) as target,
    ):
        copy_ledger(source, target)
    print(f"Copied {path} into {target.name}.")
