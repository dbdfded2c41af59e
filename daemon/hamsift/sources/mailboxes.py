"""Read messages from where people keep them: Maildirs, mboxes, files, IMAP and TREC indexes."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal

import msgspec

from hamsift.content.dates import parse_date, received_at
from hamsift.sources import mbox
from hamsift.system.errors import UserError
from hamsift_filters.message import decode_text, header_values

Kind = Literal["mail", "text"]

STANDARD_INPUT = "-"
_CHUNK = 64 * 1024
_ENVELOPE_TIME = re.compile(rb" (\w{3} +\d+ \d+:\d\d:\d\d) (?:\S+ )?(\d{4})")
_MAILDIR_TIME = re.compile(r"(?:^|/)(?:cur|new)/(\d{9,10})\.[^/]*$")
_MAILDIR_FOLDERS = ("cur", "new")
_IMAP_SCHEMES = ("imap://", "imaps://")


class Mail(msgspec.Struct, frozen=True, gc=False):
    name: str
    """For display: the path, with `:3` for the third message of an mbox or for IMAP's UID 3."""
    raw: bytes
    path: str = STANDARD_INPUT
    envelope: bytes = b""
    """The `From ` line that came before the message."""

    @property
    def arrived(self) -> float:
        """The best known time of arrival, in seconds since the epoch. Worked out on each use."""
        # Copying mail resets file times and senders forge Date, so those two come last.
        received = header_values(self.raw, "received")
        if received and (when := received_at(received[0])):
            return when
        if named := _MAILDIR_TIME.search(self.path):
            return float(named[1])
        stamp = _ENVELOPE_TIME.search(self.envelope)
        dates = [b" ".join(stamp.groups()).decode()] if stamp else []
        for date in dates + header_values(self.raw, "date"):
            if when := parse_date(date):
                return when
        if self.path == STANDARD_INPUT:
            return datetime.now(UTC).timestamp()
        try:
            return Path(self.path).stat().st_mtime
        except OSError as error:
            raise _unreadable(self.path, error) from error


def read_messages(path: str, kind: Kind = "mail") -> Iterator[Mail]:
    """The messages in a Maildir, an mbox, a folder of files, one file, an IMAP URL, or `-`."""
    if is_imap(path):
        yield from _read_imap(path)
        return
    for file, may_be_mbox in _files(path):
        try:
            if file == STANDARD_INPUT:
                yield from _read_file(file, sys.stdin.buffer.read, kind == "mail")
                continue
            descriptor = os.open(file, os.O_RDONLY)
            try:
                read = partial(os.read, descriptor)
                yield from _read_file(file, read, kind == "mail" and may_be_mbox)
            finally:
                os.close(descriptor)
        except OSError as error:
            # A mail client may move a message while its Maildir is being read.
            if may_be_mbox or not isinstance(error, FileNotFoundError):
                raise _unreadable(file, error) from error


def count_messages(path: str, kind: Kind = "mail") -> int:
    """How many messages `read_messages` gives. A pipe can be read only once, and counts as one."""
    if is_imap(path):
        from hamsift.sources.imap import count_folder

        return count_folder(path)
    return sum(
        _count_in(file) if kind == "mail" and may_be_mbox else 1
        for file, may_be_mbox in _files(path)
    )


def is_imap(path: str) -> bool:
    return path[:8].lower().startswith(_IMAP_SCHEMES)


def read_index(path: str | Path) -> list[tuple[str, str, Path]]:
    """The rows of a TREC index: the label in lower case, the path as written, and the file."""
    try:
        text = decode_text(Path(path).read_bytes())
    except OSError as error:
        raise _unreadable(str(path), error) from error
    folder = Path(path).absolute().parent
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := line.strip().split(None, 1)) or words[0].startswith("#"):
            continue
        if len(words) < 2:
            raise UserError(
                f"{path}, line {number}: expected a label and a path, such as "
                f"'spam data/1', but found {line[:80]!r}"
            )
        label, written = words
        file = folder / written
        if not os.path.isfile(file):  # noqa: PTH113  Path.is_file raises on an overlong name.
            raise UserError(f"{path}, line {number}: there is no file {str(file)[:300]!r}")
        rows.append((label.lower(), written, file))
    if not rows:
        raise UserError(f"{path}: the index lists no messages")
    return rows


def _read_imap(url: str) -> Iterator[Mail]:
    # Only those who use IMAP pay for importing its client.
    from hamsift.sources.imap import read_folder

    for uid, raw, arrived in read_folder(url):
        envelope = f"From - {arrived.astimezone(UTC).ctime()}" if arrived else ""
        yield Mail(f"{url}:{uid}", raw, envelope=envelope.encode())


def _files(path: str) -> Iterator[tuple[str, bool]]:
    """Each file under `path`, and whether it could hold several messages."""
    if path == STANDARD_INPUT or not os.path.isdir(path):  # noqa: PTH112  Path() costs 3 µs.
        return iter([(path, True)])
    return _walk(path, set())


def _walk(folder: str, visited: set[str]) -> Iterator[tuple[str, bool]]:
    # Symbolic links may lead back to a folder already read.
    if (real := os.path.realpath(folder)) in visited:
        return
    visited.add(real)
    entries = _entries(folder)
    subfolders = {entry.name: entry.path for entry in entries if entry.is_dir()}
    maildir = [subfolders[name] for name in _MAILDIR_FOLDERS if name in subfolders]
    # Archives drop empty folders, so `cur` alone is enough. `new` alone is just a name.
    if "cur" in subfolders or (maildir and "tmp" in subfolders):
        for entry in chain.from_iterable(map(_entries, maildir)):
            if entry.is_file():
                yield entry.path, False
        return
    for entry in entries:
        if entry.name in subfolders:
            yield from _walk(entry.path, visited)
        elif entry.is_file():
            yield entry.path, True


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            shown = {entry.name: entry for entry in entries if not entry.name.startswith(".")}
    except OSError as error:
        raise _unreadable(folder, error) from error
    return [shown[name] for name in sorted(shown)]


def _count_in(file: str) -> int:
    if file == STANDARD_INPUT or not os.path.isfile(file):  # noqa: PTH113
        return 1
    try:
        with io.FileIO(file) as stream:
            if not (head := stream.read(_CHUNK)).startswith(mbox.STARTS):
                return 1
            chunks = iter(partial(stream.read, _CHUNK), b"")
            return sum(1 for _ in mbox.split(head, chunks))
    except OSError as error:
        raise _unreadable(file, error) from error


def _read_file(file: str, read: Callable[[int], bytes], may_be_mbox: bool) -> Iterator[Mail]:
    chunks = iter(partial(read, _CHUNK), b"")
    head = next(chunks, b"") + (second := next(chunks, b""))
    if not may_be_mbox or not head.startswith(mbox.STARTS):
        yield Mail(file, b"".join([head, *chunks]) if second else head, file)
        return
    if not second and mbox.is_one_entry(head):
        yield _from_mbox(file, file, head)
        return
    entries = mbox.split(head, chunks)
    first, following = next(entries), next(entries, None)
    if following is None:
        yield _from_mbox(file, file, first)
        return
    for number, entry in enumerate(chain([first, following], entries), 1):
        yield _from_mbox(f"{file}:{number}", file, entry)


def _from_mbox(name: str, file: str, entry: bytes) -> Mail:
    envelope, raw = mbox.open_entry(entry)
    return Mail(name, raw, file, envelope)


def _unreadable(path: str, error: OSError) -> UserError:
    return UserError(f"cannot read {path}: {error.strerror}")
