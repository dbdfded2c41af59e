"""Delivers to a Maildir with a Junk folder, for trying hamsift with no mail server."""

import contextlib
import secrets
import time
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path

from hamsift.core.verdict import Deferral
from hamsift.outlets.base import OK, Delivery, MailFrom, Outlet, OutletError, RcptTo, Reply
from hamsift.system.disk import Disk
from hamsift.system.private_files import sync_folder, write_synced
from hamsift_filters.message import header_values
from hamsift_filters.message.addresses import addresses_in, plain
from hamsift_filters.message.fields import MAX_HEADER_BYTES

FOLDER = "Maildir"
JUNK_FOLDER = ".Junk"
FROM_HEADER, TO_HEADER = "X-Hamsift-Envelope-From", "X-Hamsift-Envelope-To"
PEOPLES_HEADERS = ("from", "sender", "reply-to", "to", "cc", "bcc")


class Maildir(Outlet):
    own_headers = (FROM_HEADER, TO_HEADER)

    def __init__(self, root: Path, timeout: float) -> None:
        self.root = root
        self.disk = Disk(timeout)

    @property
    def healthy(self) -> bool:
        return super().healthy and not self.disk.hung

    def begin(self) -> Delivery:
        return _MaildirDelivery(self)

    def close(self) -> None:
        """The outlet holds nothing open."""

    def store(self, pieces: Iterable[bytes | bytearray], *, junk: bool) -> None:
        folder = self.root / JUNK_FOLDER if junk else self.root
        if not (folder / "new").is_dir():
            self._create()
        name = f"{time.time():.6f}".replace(".", ".M") + f"R{secrets.token_hex(8)}.hamsift"
        draft = folder / "tmp" / name
        try:
            write_synced(draft, pieces)
            draft.rename(folder / "new" / name)
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()
            raise
        sync_folder(folder / "new")

    def _create(self) -> None:
        for folder in (self.root, self.root / JUNK_FOLDER):
            for path in (folder, folder / "tmp", folder / "cur", folder / "new"):
                path.mkdir(mode=0o700, exist_ok=True)
                sync_folder(path.parent)


def files_of(root: Path, user: str) -> list[Path]:
    """Finds the mail from or to a plain address, in any folder that it has been moved to."""
    return [file for file in sorted(root.glob("**/*.hamsift*")) if user in _people_in(file)]


def erase(files: Iterable[Path]) -> None:
    folders = set()
    for file in files:
        file.unlink(missing_ok=True)
        folders.add(file.parent)
    for folder in folders:
        sync_folder(folder)


def _people_in(file: Path) -> set[str]:
    try:
        with file.open("rb") as mail:
            header = mail.read(MAX_HEADER_BYTES)
    except FileNotFoundError:
        return set()
    envelope = header_values(header, FROM_HEADER, TO_HEADER)
    named = header_values(header, *PEOPLES_HEADERS)
    return {*map(plain, envelope), *(each for value in named for each in addresses_in(value))}


class _MaildirDelivery(Delivery):
    def __init__(self, maildir: Maildir) -> None:
        self._maildir = maildir
        self._sender = ""
        self._recipients: list[str] = []

    async def mail(self, sender: MailFrom, sole_recipient: RcptTo | None = None) -> Reply:
        if sender.xforward:
            # A mail server sent this mail and expects it back; here its users would never see it.
            raise OutletError(
                Deferral.NO_NEXT_HOP, "4.3.5 Set smtp.next_hop in hamsift to get mail back from it"
            )
        self._sender = sender.address
        return OK

    async def rcpt(self, recipient: RcptTo) -> Reply:
        self._recipients.append(recipient.address)
        return OK

    async def data(self, pieces: Iterable[bytes | bytearray], *, junk: bool) -> list[Reply]:
        # All recipients share the folder, and the message's own headers may not name them.
        envelope = f"{FROM_HEADER}: <{self._sender}>\r\n" + "".join(
            f"{TO_HEADER}: <{address}>\r\n" for address in self._recipients
        )
        content = chain([envelope.encode(errors="surrogateescape")], pieces)
        try:
            await self._maildir.disk.run(partial(self._maildir.store, content, junk=junk))
        except OSError as error:
            public = "4.3.0 Cannot store the message"
            raise OutletError(Deferral.MAILDIR, public, str(error)) from error
        return [Reply(250, "2.0.0 Delivered")] * len(self._recipients)

    def close(self) -> None:
        """No file exists before `data`, so there is nothing to undo."""
