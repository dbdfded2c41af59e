"""Reads a folder on an IMAP server, and changes nothing there."""

import atexit
import contextlib
import getpass
import ipaddress
import os
import ssl
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient, SocketTimeout
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from hamsift.system.errors import UserError

PASSWORD_VARIABLE = "HAMSIFT_IMAP_PASSWORD"
CONNECT_SECONDS = 15
READ_SECONDS = 120
# A search is answered in one line, and imaplib refuses a line over a megabyte.
SEARCH_MESSAGES = 20_000
BATCH_MESSAGES = 200
BATCH_BYTES = 4 * 2**20

# No message quotes a URL that was not understood, since it might hold a password.
_FORM = "an IMAP folder is written imaps://USER@HOST[:PORT]/FOLDER, or imap:// for STARTTLS"


@dataclass(frozen=True, slots=True)
class ImapAccount:
    user: str
    host: str
    port: int
    implicit_tls: bool

    def __str__(self) -> str:
        return f"{self.user} at {self.host} port {self.port}"


def parse_url(url: str) -> tuple[ImapAccount, str]:
    """Give the account and the folder's name that a URL holds."""
    scheme, _, rest = url.partition("://")
    # The URL is split by hand, since # and ? are ordinary in the name of a folder.
    authority, _, folder = rest.partition("/")
    try:
        parts = urlsplit(f"//{authority}")
        port = parts.port
    except ValueError:
        raise UserError(_FORM) from None
    if parts.password is not None:
        raise UserError(f"others can see a password in a URL; put it in {PASSWORD_VARIABLE}")
    if not (parts.username and parts.hostname and folder.strip("/")):
        raise UserError(_FORM)
    tls = scheme.lower() == "imaps"
    account = ImapAccount(
        unquote(parts.username), parts.hostname, port or (993 if tls else 143), tls
    )
    return account, unquote(folder.rstrip("/"))


def count_folder(url: str) -> int:
    account, folder = parse_url(url)
    with _explained(account):
        return len(_session(account).uids(folder))


def read_folder(url: str) -> Iterator[tuple[int, bytes, datetime | None]]:
    """Give each message's UID, content and time of arrival, the oldest first."""
    account, folder = parse_url(url)
    with _explained(account):
        session = _session(account)
        for batch in session.batches(folder):
            fetched = session.fetch(folder, batch, "BODY.PEEK[]", "INTERNALDATE")
            for uid in batch:
                # It may have been deleted since the search.
                if raw := fetched.get(uid, {}).get(b"BODY[]"):
                    yield uid, raw, fetched[uid].get(b"INTERNALDATE")


class _Session:
    def __init__(self, account: ImapAccount, client: IMAPClient) -> None:
        self._account = account
        self._client = client
        self._open = ""
        self._validity: dict[str, int] = {}

    def uids(self, folder: str) -> list[int]:
        found: set[int] = set()
        # The search starts at the top, so a deletion meanwhile repeats a message and skips none.
        for last in range(self._examine(folder), 0, -SEARCH_MESSAGES):
            # Some clients move a message by copying it and marking the original deleted.
            window = f"{max(last - SEARCH_MESSAGES, 0) + 1}:{last}"
            found.update(self._client.search([window, "UNDELETED"]))
        return sorted(found)

    def batches(self, folder: str) -> Iterator[list[int]]:
        """Give batches of UIDs whose messages fit in BATCH_BYTES. A larger message goes alone."""
        uids = self.uids(folder)
        for start in range(0, len(uids), BATCH_MESSAGES):
            sizes = self.fetch(folder, uids[start : start + BATCH_MESSAGES], "RFC822.SIZE")
            batch: list[int] = []
            total = 0
            for uid in sorted(sizes):
                size = sizes[uid].get(b"RFC822.SIZE", 0)
                if batch and total + size > BATCH_BYTES:
                    yield batch
                    batch, total = [], 0
                batch.append(uid)
                total += size
            yield batch

    def fetch(self, folder: str, uids: list[int], *items: str) -> dict[int, dict[bytes, Any]]:
        if self._open != folder:
            self._examine(folder)
        while True:
            try:
                return dict(self._client.fetch(uids, items))
            except IMAPClientAbortError:
                raise
            except IMAPClientError:
                # A server may refuse them all if one has been expunged (RFC 2180, 4.1.2).
                self._client.noop()
                left = self._client.search(["UID", ",".join(map(str, uids))])
                if len(left) >= len(uids):
                    raise
                uids = left

    def _examine(self, folder: str) -> int:
        """Open the folder read-only, and say how many messages it holds."""
        self._open = ""
        try:
            status = self._client.select_folder(folder, readonly=True)
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            listed = self._client.list_folders()
            names = sorted(str(name) for flags, _, name in listed if rb"\Noselect" not in flags)
            raise UserError(
                f"{self._account} has no readable folder {folder!r}; "
                f"there are {', '.join(map(repr, names))}"
            ) from None
        validity = status.get(b"UIDVALIDITY", 0)
        if self._validity.setdefault(folder, validity) != validity:
            raise UserError(f"{self._account}: {folder!r} was replaced while being read; try again")
        self._open = folder
        return int(status[b"EXISTS"])


@cache
def _session(account: ImapAccount) -> _Session:
    """An account's folders share a session, since servers limit connections and users type once."""
    # The password is asked for first, since a server does not wait long for a login.
    password = _password(account)
    context, timeout = ssl.create_default_context(), SocketTimeout(CONNECT_SECONDS, READ_SECONDS)
    client = IMAPClient(
        account.host, account.port, ssl=account.implicit_tls, ssl_context=context, timeout=timeout
    )
    client.normalise_times = False
    try:
        if not (account.implicit_tls or _is_loopback(client)):
            _start_tls(client, account, context)
        _log_in(client, account, password)
    except BaseException:
        with contextlib.suppress(OSError):
            client.shutdown()
        raise
    atexit.register(_log_out, client)
    return _Session(account, client)


def _password(account: ImapAccount) -> str:
    if password := os.environ.get(PASSWORD_VARIABLE):
        return password
    # With no terminal, getpass would warn and then read standard input, which may be mail.
    with warnings.catch_warnings(action="error", category=getpass.GetPassWarning):
        try:
            return getpass.getpass(f"Password for {account}: ")
        except (getpass.GetPassWarning, EOFError):
            raise UserError(f"{account} needs a password; set {PASSWORD_VARIABLE}") from None


def _is_loopback(client: IMAPClient) -> bool:
    return ipaddress.ip_address(client.socket().getpeername()[0]).is_loopback


def _start_tls(client: IMAPClient, account: ImapAccount, context: ssl.SSLContext) -> None:
    if not client.has_capability("STARTTLS"):
        raise UserError(f"{account}: no STARTTLS, so the password was not sent; try imaps://")
    client.starttls(context)


def _log_in(client: IMAPClient, account: ImapAccount, password: str) -> None:
    # LOGIN carries only ASCII.
    log_in = client.plain_login if client.has_capability("AUTH=PLAIN") else client.login
    try:
        log_in(account.user, password)
    except (IMAPClientError, UnicodeError):
        # The server's own words are left out, since they may quote the command.
        raise UserError(f"{account}: the login was refused; check the user and password") from None


def _log_out(client: IMAPClient) -> None:
    with contextlib.suppress(OSError, IMAPClientError):
        client.socket().settimeout(1)
        client.logout()


@contextlib.contextmanager
def _explained(account: ImapAccount) -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise UserError(
            f"{account}: the certificate is not trusted ({error.verify_message}); "
            "for a private authority, set SSL_CERT_FILE"
        ) from None
    except ssl.SSLError as error:
        raise UserError(
            f"{account}: TLS failed ({error.reason}); imaps:// is for port 993, imap:// for 143"
        ) from None
    except (OSError, IMAPClientError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"cannot read mail of {account}: {cause}") from None
