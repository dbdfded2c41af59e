"""A light SMTP client on loopback, so that the daemon is what gets measured."""

import asyncio
import contextlib
import re
import time

import uvloop

RECIPIENT = b"user@site.test"


def on_the_wire(raw):
    raw = re.sub(rb"\r?\n", b"\r\n", re.sub(rb"\AFrom .*\n", b"", raw)).removesuffix(b"\r\n")
    return (b"\r\n" + raw).replace(b"\r\n.", b"\r\n..")[2:] + b"\r\n.\r\n"


class Client:
    """Pipelines as Postfix does."""

    @classmethod
    @contextlib.asynccontextmanager
    async def connect(cls, port):
        client = cls()
        client.reader, client.writer = await asyncio.open_connection("127.0.0.1", port)
        try:
            client.writer.write(b"EHLO bench\r\n")
            await client.reply(), await client.reply()
            yield client
        finally:
            client.writer.close()

    async def reply(self):
        while (line := await self.reader.readuntil())[3:4] == b"-":
            pass
        return line

    async def send(self, wire, to=RECIPIENT):
        self.writer.write(b"MAIL FROM:<a@far.test>\r\nRCPT TO:<%b>\r\nDATA\r\n" % to)
        replies = [await self.reply() for _ in range(3)]
        if not replies[2].startswith(b"354"):
            raise ConnectionError(replies)
        self.writer.write(wire)
        return await self.reply()


def send(port, wires, connections=10, rate=None):
    """Each message's latency. At a set rate it runs from when the message was due."""
    return uvloop.run(_send_all(port, wires, connections, rate))


async def _send_all(port, wires, connections, rate):
    queue, latencies, start = enumerate(wires), [], time.perf_counter()

    async def sender():
        async with Client.connect(port) as client:
            for number, wire in queue:
                due = start + number / rate if rate else time.perf_counter()
                if (early := due - time.perf_counter()) > 0:
                    await asyncio.sleep(early)
                    due = time.perf_counter()
                reply = await client.send(wire)
                assert reply.startswith(b"250"), reply
                latencies.append(time.perf_counter() - due)

    await asyncio.gather(*(sender() for _ in range(connections)))
    return latencies
