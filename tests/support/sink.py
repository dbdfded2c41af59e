"""A next hop that keeps what it is sent, and misbehaves on request."""

import contextlib
import socket
import socketserver
import threading
from dataclasses import dataclass, field

from tests.support.ports import free_port
from tests.support.waiting import wait_for

DROP, HANG = "drop", "hang"
EXTENSIONS = ["PIPELINING", "SIZE", "8BITMIME", "SMTPUTF8", "XFORWARD NAME ADDR PROTO HELO IDENT"]


@dataclass
class Received:
    mail: str = ""
    xforward: list = field(default_factory=list)
    recipients: list = field(default_factory=list)
    rcpt: list = field(default_factory=list)
    """The commands, with their parameters."""
    wire: bytes = b""

    @property
    def content(self):
        return (b"\r\n" + self.wire).replace(b"\r\n.", b"\r\n")[2:]


class Sink:
    def __init__(self):
        self.port = free_port()
        self.received = []
        self.connections = 0
        self.extensions = EXTENSIONS
        self.answers = {}
        """Replies by command prefix, or by `greeting`, `.` or `.RECIPIENT`; or DROP or HANG."""
        self.hanging = threading.Event()
        self.release = threading.Event()
        self._open = set()
        self.start()

    def start(self):
        self._server = _Server(("127.0.0.1", self.port), _Session)
        self._server.sink = self
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._open):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def wait(self, count):
        wait_for(lambda: len(self.received) >= count, f"{count} messages at the next hop")
        return self.received[count - 1]


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.sink = self.server.sink
        self.sink.connections += 1
        self.sink._open.add(self.connection)
        self.message, self.lmtp = Received(), False
        with contextlib.suppress(OSError):
            self.answer("greeting", "220 sink")
            for line in self.rfile:
                self.command(line.decode(errors="surrogateescape").rstrip("\r\n"))
        self.sink._open.discard(self.connection)

    def command(self, line):
        verb = line[:4].upper()
        if verb in ("EHLO", "LHLO"):
            self.lmtp = verb == "LHLO"
            offers = "".join(f"250-{name}\r\n" for name in ["sink", *self.sink.extensions])
            self.answer(line, f"{offers}250 HELP")
        elif verb == "DATA":
            if self.answer(line, "354 go"):
                self.data()
        elif self.answer(line, "221 bye" if verb == "QUIT" else "250 2.0.0 ok"):
            if verb == "MAIL":
                self.message.mail = line
            elif verb == "RCPT":
                self.message.recipients.append(line[9 : line.rindex(">")])
                self.message.rcpt.append(line)
            elif verb == "XFOR":
                self.message.xforward += line.split()[1:]
            elif verb == "RSET":
                self.message = Received()

    def data(self):
        lines = [b"\r\n"]
        while (line := self.rfile.readline()) != b".\r\n" or not lines[-1].endswith(b"\r\n"):
            if not line:
                raise ConnectionError
            lines.append(line)
        message, self.message = self.message, Received()
        message.wire = b"".join(lines[1:])
        if "." not in self.sink.answers:
            self.sink.received.append(message)
        for recipient in message.recipients if self.lmtp else [""]:
            self.answer(f".{recipient}", "250 2.0.0 queued")

    def answer(self, prompt, usual):
        special = (reply for key, reply in self.sink.answers.items() if prompt.startswith(key))
        reply = next(special, usual)
        if reply == HANG:
            self.sink.hanging.set()
            self.sink.release.wait(60)
            reply = usual
        if reply == DROP:
            raise ConnectionError
        self.wfile.write(f"{reply}\r\n".encode())
        return reply[0] in "23"
