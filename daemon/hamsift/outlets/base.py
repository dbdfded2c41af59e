"""What an outlet offers: the steps of one mail transaction, each with a reply to pass back."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from hamsift.core.verdict import Deferral

# One lost connection is no outage.
FAILURES_IN_A_ROW = 3
# An outlet that is sent nothing more cannot show that it works again.
FAILURE_SECONDS = 15


class Reply(NamedTuple):
    code: int
    text: str
    """The text's lines are separated by a newline."""

    @property
    def ok(self) -> bool:
        return 200 <= self.code < 300

    @property
    def temporary(self) -> bool:
        return 400 <= self.code < 500

    def __str__(self) -> str:
        if "\n" not in self.text:
            return f"{self.code} {self.text}"
        *leading, last = self.text.split("\n")
        return "".join(f"{self.code}-{line}\r\n" for line in leading) + f"{self.code} {last}"


OK = Reply(250, "2.0.0 OK")


class OutletError(Exception):
    """The message was not passed on, through no fault of its own, and must be sent again."""

    def __init__(self, reason: Deferral, public: str, cause: str = "") -> None:
        super().__init__(cause or public)
        self.reason = reason
        self.reply = Reply(451, public)


@dataclass(slots=True)
class MailFrom:
    """This is the MAIL command, as the client gave it."""

    address: str
    """The address is empty for the null sender."""
    parameters: dict[str, str] = field(default_factory=dict)
    xforward: dict[str, str] = field(default_factory=dict)


class RcptTo(NamedTuple):
    """This is the RCPT command, as the client gave it."""

    address: str
    parameters: dict[str, str]
    """The parameters can be NOTIFY and ORCPT (RFC 3461)."""


class Delivery(ABC):
    """A delivery is one mail transaction with an outlet. Each step may raise OutletError."""

    @abstractmethod
    async def mail(self, sender: MailFrom, sole_recipient: RcptTo | None = None) -> Reply:
        """With `sole_recipient`, the client has already sent that RCPT and then DATA."""

    @abstractmethod
    async def rcpt(self, recipient: RcptTo) -> Reply: ...

    @abstractmethod
    async def data(self, pieces: Iterable[bytes | bytearray], *, junk: bool) -> list[Reply]:
        """Gives a reply for each accepted recipient, in order, once the message is safe."""

    @abstractmethod
    def close(self) -> None:
        """Ends the transaction, at whatever step it is."""


class Outlet(ABC):
    replies_per_recipient = False
    takes_dsn = False
    """hamsift writes no notices, so it offers DSN only where it can hand the duty on."""
    own_headers: tuple[str, ...] = ()
    """The outlet adds these headers, so the message may not bring them along."""
    _failures = 0
    _failed_at = 0.0

    @property
    def healthy(self) -> bool:
        recent = time.monotonic() < self._failed_at + FAILURE_SECONDS
        return not (recent and self._failures >= FAILURES_IN_A_ROW)

    def note(self, *, working: bool) -> None:
        if working:
            self._failures = 0
        else:
            self._failures, self._failed_at = self._failures + 1, time.monotonic()

    @abstractmethod
    def begin(self) -> Delivery: ...

    @abstractmethod
    def close(self) -> None: ...
