"""The two bearer tokens, made at first start."""

import contextlib
import hmac
import secrets
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Self

from hamsift.settings import Settings
from hamsift.system.errors import UserError
from hamsift.system.private_files import sync_folder, write_synced

MIN_TOKEN_LENGTH = 16


class Role(IntEnum):
    NOBODY = 0
    CLIENT = 1
    ADMINISTRATOR = 2


@dataclass(frozen=True, slots=True, repr=False)
class Tokens:
    client: str
    administrator: str

    @classmethod
    def load(cls, settings: Settings) -> Self:
        folder = Path(settings.data_dir)
        return cls(_read_or_make(folder / "client.token"), _read_or_make(folder / "admin.token"))

    def role_of(self, offered: str) -> Role:
        given = offered.strip().encode(errors="replace")
        if hmac.compare_digest(given, self.administrator.encode()):
            return Role.ADMINISTRATOR
        return Role.CLIENT if hmac.compare_digest(given, self.client.encode()) else Role.NOBODY


def _read_or_make(path: Path) -> str:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        write_synced(path, [f"{secrets.token_urlsafe(32)}\n".encode()])
        sync_folder(path.parent)
    token = path.read_text("utf-8-sig", errors="replace").strip()
    if len(token) < MIN_TOKEN_LENGTH:
        raise UserError(
            f"{path}: a token needs {MIN_TOKEN_LENGTH} characters; delete it for a new one"
        )
    return token
