"""Which clients a worker's listeners take, and the draining of their connections.

Mail and HTTP each have `limits.connections` places, so that neither can shut the other out.
"""

import asyncio
import contextlib
import ipaddress
from collections.abc import Callable
from enum import StrEnum, auto
from functools import lru_cache
from typing import Any, Protocol

from hamsift.core.message import Inlet
from hamsift.core.verdict import Deferral
from hamsift.settings.schema import Limits
from hamsift.system import log


class Refusal(StrEnum):
    """A refusal says why a client or a message is turned away. Each inlet words it its own way."""

    STRANGER = auto()
    CROWDED = auto()
    TOO_BIG = auto()
    NO_MEMORY = auto()
    NO_DISK = auto()
    FORGED_HEADERS = auto()
    BAD_COMPRESSION = auto()


class Client(Protocol):
    def stop_if_idle(self) -> None:
        """Closes the connection now if it is between messages."""

    def stop(self) -> None: ...


class Admission:
    def __init__(self, limits: Limits, deferred: Callable[[Inlet, Deferral, str], None]) -> None:
        self.limits = limits
        self.draining = False
        self.buffered_bytes = 0
        self.lingering = 0
        """This counts the refused clients that stay connected until they have read why."""
        self._deferred = deferred
        # Dicts keep the order of arrival.
        self._mail: dict[Client, None] = {}
        self._http: dict[Client, None] = {}
        self._mail_gone = asyncio.Event()

    def admit(
        self,
        client: Client,
        inlet: Inlet,
        peer: Any = None,
        networks: tuple[str, ...] | None = None,
    ) -> Refusal | None:
        """A client that is not refused has a place until it `leave`s."""
        if networks is not None and not _is_allowed(peer, networks):
            log.warning("client_refused", inlet=inlet, peer=peer)
            return Refusal.STRANGER
        places = self._http if inlet is Inlet.HTTP else self._mail
        if places is self._http:
            self._make_room_for_http()
        if len(places) >= self.limits.connections or (self.draining and places is self._mail):
            return self.refuse(inlet, Refusal.CROWDED)
        places[client] = None
        return None

    def leave(self, client: Client) -> None:
        self._http.pop(client, None)
        self._mail.pop(client, None)
        if self.draining and not self._mail:
            self._mail_gone.set()

    def refuse(self, inlet: Inlet, refusal: Refusal) -> Refusal:
        """Logs the refusal, and counts it if the client should try again."""
        if refusal in (Refusal.CROWDED, Refusal.NO_MEMORY, Refusal.NO_DISK):
            self._deferred(inlet, Deferral.BUSY, refusal)
        else:
            log.warning("message_refused", inlet=inlet, cause=refusal)
        return refusal

    async def drain(self) -> None:
        """Lets mail under way finish. A client cut off has had no 250, and will retry."""
        self.draining = True
        for client in list(self._mail):
            client.stop_if_idle()
        if self._mail:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._mail_gone.wait(), self.limits.drain_seconds)
        for client in list(self._mail):
            client.stop()

    def _make_room_for_http(self) -> None:
        """HTTP clients expect to lose an idle connection, and a health check must get in."""
        if len(self._http) >= self.limits.connections:
            for client in list(self._http):
                client.stop_if_idle()
                if client not in self._http:
                    return


def _is_allowed(peer: Any, networks: tuple[str, ...]) -> bool:
    """Who may use a Unix socket is decided by its folder's permissions."""
    return _is_within(peer[0], networks) if isinstance(peer, tuple) else peer is not None


@lru_cache(maxsize=1024)
def _is_within(host: str, networks: tuple[str, ...]) -> bool:
    address = ipaddress.ip_address(host)
    return any(address in ipaddress.ip_network(network) for network in networks)
