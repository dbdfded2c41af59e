"""Keeps a revoked token revoked when the ledger goes back to an older copy.

The ledger cannot remember what happened after its copy was made, so each node also keeps the hashes
of revoked tokens in `data_dir`, as the names of empty files. The ledger passes them between nodes.
"""

from pathlib import Path

from hamsift.store.database import Database
from hamsift.system.private_files import sync_folder

FOLDER = "revoked"


def add(db: Database, token_hash: str) -> None:
    db.insert("revocations", [(token_hash,)], "ON CONFLICT (hash) DO NOTHING")


def apply(db: Database, hashes: set[str]) -> None:
    """Revokes these hashes in a ledger of any format. Call it under `Database.lock`."""
    if db.has_table("tokens"):
        db.run_in("DELETE FROM tokens WHERE hash IN", sorted(hashes))
    if db.has_table("revocations"):
        for token_hash in hashes:
            add(db, token_hash)


def revoke_again(db: Database, hashes: set[str]) -> None:
    with db.locked():
        apply(db, hashes)


def copy_to_disk(db: Database, data_dir: str) -> set[str]:
    """Copies the ledger's revocations to `data_dir`, and returns those that it has forgotten."""
    folder = Path(data_dir) / FOLDER
    in_ledger = {token_hash for (token_hash,) in db.run("SELECT hash FROM revocations")}
    noted = on_disk(data_dir)
    if new := in_ledger - noted:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for token_hash in filter(str.isalnum, new):
            (folder / token_hash).touch(mode=0o600)
        sync_folder(folder)
    return noted - in_ledger


def forgotten(db: Database, data_dir: str) -> set[str]:
    """Calls `copy_to_disk` for a daemon, which a full disk must not stop. The next call retries."""
    try:
        return copy_to_disk(db, data_dir)
    except OSError:
        return set()


def on_disk(data_dir: str) -> set[str]:
    return {path.name for path in (Path(data_dir) / FOLDER).glob("*")}
