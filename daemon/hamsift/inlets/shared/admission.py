"""Limits that a worker's listeners share, and the draining of their connections."""

import asyncio
import contextlib
import ipaddress
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Protocol

from hamsift.settings.schema import Limits


class Client(Protocol):
    def stop_if_idle(self) -> None:
        """Close now if between messages."""

    def stop(self) -> None: ...


class Admission:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.draining = False
        self.buffered_bytes = 0
        self._clients: set[Client] = set()
        self._all_gone = asyncio.Event()

    @property
    def full(self) -> bool:
        return self.draining or len(self._clients) >= self.limits.connections

    @contextlib.contextmanager
    def serving(self, client: Client) -> Iterator[None]:
        self._clients.add(client)
        self._all_gone.clear()
        try:
            yield
        finally:
            self._clients.remove(client)
            if not self._clients:
                self._all_gone.set()

    async def drain(self) -> None:
        """Let messages under way finish. A client cut off has had no 250, and will retry."""
        self.draining = True
        for client in list(self._clients):
            client.stop_if_idle()
        if self._clients:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._all_gone.wait(), self.limits.drain_seconds)
        for client in list(self._clients):
            client.stop()


class Allowance:
    """One message's share of the memory for messages."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._held = 0

    def __enter__(self) -> "Allowance":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def grow_to(self, size: int) -> bool:
        """False if other messages have the memory."""
        admission, extra = self._admission, size - self._held
        # Small messages pass regardless, so that a few huge ones cannot shut out all mail.
        if size > 2**18 and admission.buffered_bytes + extra > admission.limits.buffered_bytes:
            return False
        admission.buffered_bytes += extra
        self._held = size
        return True

    def release(self) -> None:
        self.grow_to(0)


def is_allowed(peer: Any, networks: tuple[str, ...]) -> bool:
    """Who may use a Unix socket is decided by its folder's permissions."""
    return _is_within(peer[0], networks) if isinstance(peer, tuple) else peer is not None


@lru_cache(maxsize=1024)
def _is_within(host: str, networks: tuple[str, ...]) -> bool:
    address = ipaddress.ip_address(host)
    return any(address in ipaddress.ip_network(network) for network in networks)
