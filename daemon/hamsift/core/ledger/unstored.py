"""Verdicts that the ledger would not take before a worker stopped. They wait in `data_dir`."""

import secrets
from collections.abc import Sequence
from pathlib import Path

import msgspec

from hamsift.core.feature import Feature
from hamsift.core.ledger import verdicts
from hamsift.core.records import StoredVerdict
from hamsift.store import migrations
from hamsift.store.bad_rows import store_apart
from hamsift.store.database import Database
from hamsift.system import log
from hamsift.system.private_files import sync_folder, write_synced

FOLDER = "unstored"


def set_aside(data_dir: str, rows: Sequence[StoredVerdict]) -> None:
    """Raise OSError if the disk will not take the verdicts either."""
    folder = Path(data_dir) / FOLDER
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = folder / f"{secrets.token_hex(8)}.draft"
    try:
        write_synced(draft, [msgspec.msgpack.encode(list(map(verdicts.packed, rows)))])
        draft.rename(draft.with_suffix(".verdicts"))
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(folder)


def take_in(db: Database, data_dir: str, features: Sequence[Feature]) -> None:
    """Store the verdicts that were set aside. Several processes may do so at once."""
    for path in sorted((Path(data_dir) / FOLDER).glob("*.verdicts")):
        try:
            rows = list(map(verdicts.unpacked, msgspec.msgpack.decode(path.read_bytes())))
        except FileNotFoundError:
            continue
        except msgspec.DecodeError as error:
            log.warning("verdicts_not_stored", file=str(path), cause=str(error))
            rows = []
        parts = store_apart(lambda some: _store_new(db, some, features), rows, _drop)
        path.unlink(missing_ok=True)
        if stored := [row for part in parts for row in part]:
            log.info("verdicts_recovered", count=len(stored))
            for feature in features:
                if follower := feature.follower(does_upkeep=False):
                    follower.take(db, stored)


def _store_new(
    db: Database, rows: Sequence[StoredVerdict], features: Sequence[Feature]
) -> list[StoredVerdict]:
    with db.locked():
        migrations.check_whole(db)
        return verdicts.add_new(db, rows, features)


def _drop(row: StoredVerdict, error: Exception) -> list[StoredVerdict]:
    log.fault("verdict_dropped", error, id=row.id)
    return []
