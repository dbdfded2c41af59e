"""Finds the account of this machine that is at the other end of a connection."""

import asyncio
import contextlib
import ipaddress
import socket
import struct
import sys
from pathlib import Path
from typing import Any

UNKNOWN_USER = -1
# A sandbox can hide /proc/net, which is only a link to these.
_TABLES = (Path("/proc/self/net/tcp"), Path("/proc/self/net/tcp6"))
_CREDENTIALS = struct.Struct("iII")

Endpoint = tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]


async def user_behind(transport: asyncio.BaseTransport) -> int | None:
    """Gives the client's user id. It is None for another machine, and on systems but Linux."""
    if sys.platform != "linux":
        return None
    theirs, ours = transport.get_extra_info("peername"), transport.get_extra_info("sockname")
    if isinstance(theirs, tuple) and isinstance(ours, tuple):
        return await asyncio.to_thread(_owner, _endpoint(*theirs[:2]), _endpoint(*ours[:2]))
    connection = transport.get_extra_info("socket")
    if connection is not None and connection.family == socket.AF_UNIX:
        with contextlib.suppress(OSError):
            packed = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
            return int(_CREDENTIALS.unpack(packed)[1])
    return UNKNOWN_USER


def _owner(client: Endpoint, server: Endpoint) -> int | None:
    port = f":{client[1]:04X} "
    # The kernel may skip a row while other sockets come and go, so a miss is read again.
    for table in _TABLES * 2:
        with contextlib.suppress(FileNotFoundError), table.open() as rows:
            for row in (line.split() for line in rows if port in line):
                if (_listed(row[1]), _listed(row[2])) == (client, server):
                    # A socket that has been closed has no inode, and is listed as root's.
                    return int(row[7]) if int(row[9]) else UNKNOWN_USER
    return UNKNOWN_USER if client[0].is_loopback or client[0] == server[0] else None


def _listed(text: str) -> Endpoint:
    """The kernel prints an address as 32-bit words, each in the machine's byte order."""
    host, port = text.split(":")
    words = (int(host[start : start + 8], 16) for start in range(0, len(host), 8))
    return _endpoint(b"".join(word.to_bytes(4, sys.byteorder) for word in words), int(port, 16))


def _endpoint(host: Any, port: int) -> Endpoint:
    address = ipaddress.ip_address(host)
    return getattr(address, "ipv4_mapped", None) or address, port
