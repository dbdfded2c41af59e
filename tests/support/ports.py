"""Loopback ports for the servers that tests start.

A server binds its port long after the port was chosen, and again after a restart. So each process
takes its ports from blocks of its own, and claims a block by listening on the first port in it.
"""

import contextlib
import random
import socket

# These are below the kernel's range for outgoing connections, which could take a port first.
FIRST, END, BLOCK = 12_000, 32_000, 100

_claims, _unused = [], []


def free_port():
    while True:
        while not _unused:
            _claim_a_block()
        with (
            contextlib.suppress(OSError),
            socket.create_server(("127.0.0.1", port := _unused.pop())),
        ):
            return port


def _claim_a_block():
    starts = range(FIRST, END, BLOCK)
    for start in random.SystemRandom().sample(starts, len(starts)):
        with contextlib.suppress(OSError):
            _claims.append(socket.create_server(("127.0.0.1", start)))
            _unused.extend(range(start + 1, start + BLOCK))
            return
    raise RuntimeError("the tests have used every port that is set aside for them")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
