"""A light next hop in a process of its own. It discards mail, or appends it to one file."""

import asyncio
import contextlib
import subprocess
import sys

import uvloop

from tests.peers.programs import DEPLOY
from tests.support.ports import free_port, is_listening
from tests.support.waiting import wait_for


class Session(asyncio.Protocol):
    def __init__(self, mailbox):
        self.mailbox = mailbox
        self.buffer, self.in_data = bytearray(), False

    def connection_made(self, transport):
        self.transport = transport
        transport.write(b"220 sink\r\n")

    def data_received(self, data):
        self.buffer += data
        if self.in_data and self.buffer.endswith(b"\r\n.\r\n"):
            if self.mailbox:
                self.mailbox.write((len(self.buffer) - 3).to_bytes(4) + self.buffer[:-3])
            self.buffer, self.in_data = bytearray(), False
            self.transport.write(b"250 queued\r\n")
        while not self.in_data and (end := self.buffer.find(b"\n")) >= 0:
            verb = bytes(self.buffer[:4])
            del self.buffer[: end + 1]
            self.in_data = verb == b"DATA"
            offers = b"250-sink\r\n250-PIPELINING\r\n250 8BITMIME\r\n"
            self.transport.write({b"DATA": b"354 go\r\n", b"EHLO": offers}.get(verb, b"250 ok\r\n"))


class NextHop:
    def __init__(self, mailbox):
        self.port = free_port()
        self._command = [sys.executable, "-m", __name__, str(self.port), mailbox]

    def start(self):
        self._process = subprocess.Popen(self._command, cwd=DEPLOY.parent)
        wait_for(lambda: is_listening(self.port), "the next hop")

    def kill(self):
        self._process.kill()
        self._process.wait()


@contextlib.contextmanager
def running_next_hop(mailbox=""):
    next_hop = NextHop(mailbox)
    next_hop.start()
    try:
        yield next_hop
    finally:
        next_hop.kill()


async def serve(port, path):
    with open(path, "ab", buffering=0) if path else contextlib.nullcontext() as mailbox:  # noqa: PTH123
        loop = asyncio.get_running_loop()
        server = await loop.create_server(lambda: Session(mailbox), "127.0.0.1", int(port))
        await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(*sys.argv[1:]))
