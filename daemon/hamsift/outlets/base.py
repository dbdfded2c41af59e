"""What an outlet offers: the steps of one mail transaction, each with a reply to pass back."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from hamsift.domain.decision import Deferral


class Reply(NamedTuple):
    code: int
    text: str
    """Lines are separated by a newline."""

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
class Sender:
    """MAIL, as the client gave it."""

    address: str
    """Empty for the null sender."""
    parameters: dict[str, str] = field(default_factory=dict)
    xforward: dict[str, str] = field(default_factory=dict)


class Delivery(ABC):
    """Each step may raise OutletError."""

    @abstractmethod
    async def mail(self, sender: Sender, sole_recipient: str = "") -> Reply:
        """With `sole_recipient`, the client has already sent that RCPT and then DATA."""

    @abstractmethod
    async def rcpt(self, address: str) -> Reply: ...

    @abstractmethod
    async def data(self, pieces: Iterable[bytes | bytearray], *, junk: bool) -> list[Reply]:
        """A reply for each accepted recipient, in order, once the message is safe."""

    @abstractmethod
    def close(self) -> None:
        """End the transaction, at whatever step it is."""


class Outlet(ABC):
    replies_per_recipient = False

    @abstractmethod
    def begin(self) -> Delivery: ...

    @abstractmethod
    def close(self) -> None: ...
