"""One connection from the mail server, carrying any number of messages."""

import math
import socket
import struct
import time
from collections import Counter
from dataclasses import dataclass, field

from hamsift import tagging
from hamsift.engine.service import Engine, Fate
from hamsift.inlets.milter import wire
from hamsift.inlets.milter.wire import CONTINUE, violation
from hamsift.inlets.shared.admission import Admission
from hamsift.inlets.shared.marking import Marking, mark
from hamsift.inlets.shared.report_mail import learn_from_mail
from hamsift.inlets.shared.streams import StreamClient
from hamsift.ledger import LedgerError
from hamsift.metrics.counters import Deferral, Inlet

# The steps of a message, in order. Any but the first and last may be missing.
STEPS = b"MRTLNBE"
MAX_REPORT_RECIPIENTS = 1000
MAX_FORGED_HEADERS = 10_000
_OURS = {name.lower().encode(): name for name in tagging.OUR_HEADERS}

TOO_BIG = wire.smtp_reply("552 5.3.4 Message is too big for the spam filter")
BUSY = wire.smtp_reply("452 4.3.1 Too many large messages at once; try again later")
LEDGER_DOWN = wire.smtp_reply("451 4.3.0 Reports cannot be stored now; try again later")
REJECTED = wire.smtp_reply("550 5.7.1 Message rejected as spam")


@dataclass(slots=True)
class Message:
    sender: str
    login: str
    step: int = 0
    reports: dict[bytes, str] = field(default_factory=dict)
    """The label of each feedback recipient, keyed as the mail server spelled it."""
    recipients: int = 0
    content: bytearray = field(default_factory=bytearray)
    forged: Counter[str] = field(default_factory=Counter)
    refusal: bytes = b""
    deadline: float = math.inf


class MilterSession(StreamClient):
    inlet = Inlet.MILTER
    try_later = not_allowed = timed_out = wire.TEMPFAIL

    def __init__(self, engine: Engine, admission: Admission) -> None:
        super().__init__(engine, admission)
        self._options: int | None = None
        self._macros: dict[bytes, bytes] = {}
        self._message: Message | None = None

    def stop_if_idle(self) -> None:
        if not self._message:
            self.stop()

    async def converse(self) -> None:
        frames, frame_started = wire.Frames(), 0.0
        while data := await self._receive(frame_started if frames.unread else None):
            if not frames.unread:
                frame_started = time.monotonic()
            for command, payload in frames.feed(data):
                if command == b"Q":
                    return
                if reply := await self._answer(command, payload):
                    await self.send(reply)
                frame_started = time.monotonic()
            if self.admission.draining and not self._message:
                return
        if frames.unread:
            raise violation("the connection ended inside a frame")

    async def _receive(self, frame_started: float | None) -> bytes:
        limits, now = self.limits, time.monotonic()
        # We hear nothing while the mail server waits for its client, and then for its message.
        deadline = now + limits.idle_seconds + limits.transfer_seconds
        if frame_started is not None or self._options is None:
            deadline = (frame_started or now) + limits.idle_seconds
        if self._message:
            deadline = min(deadline, self._message.deadline)
        connection = self.writer.get_extra_info("socket")
        if hasattr(socket, "TCP_QUICKACK") and connection.family != socket.AF_UNIX:
            # With no reply to ride on, a delayed ACK would stall each message for 40 ms.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return await self.receive(deadline - now)

    async def _answer(self, command: bytes, payload: bytes) -> bytes:
        if command == b"O":
            return self._negotiate(payload)
        if self._options is None:
            raise violation("a command came before the negotiation")
        if command == b"D":
            words = payload[1:].split(b"\0")
            given = dict(zip((word.strip(b"{}") for word in words[::2]), words[1::2], strict=False))
            self._macros |= {name: given[name] for name in (b"i", b"auth_authen") if name in given}
            return b""
        if command in b"AK":
            self._end_message()
            return b""
        if command in b"CHU":
            return CONTINUE
        reply = await self._step(command, payload)
        return b"" if self._options & wire.NO_REPLY.get(command, 0) else reply

    def _negotiate(self, payload: bytes) -> bytes:
        if len(payload) < 12:
            raise violation("the negotiation is cut short")
        version, actions, offered = struct.unpack_from(">III", payload)
        if version < 2 or actions & wire.NEEDED_ACTIONS != wire.NEEDED_ACTIONS:
            raise violation("the mail server must let milters change headers and recipients")
        self._end_message()
        self._options = offered & (wire.SKIPPED_STEPS | sum(wire.NO_REPLY.values()))
        agreed = (min(version, wire.VERSION), wire.NEEDED_ACTIONS, self._options)
        return wire.frame(b"O", struct.pack(">III", *agreed))

    async def _step(self, command: bytes, payload: bytes) -> bytes:
        step = STEPS.find(command)
        if command == b"M":
            login = self._macros.get(b"auth_authen", b"").decode(errors="replace")
            self._message = Message(_address(payload), login)
            self._macros.pop(b"auth_authen", None)
            return CONTINUE
        message = self._message
        if not message or step < message.step:
            raise violation(f"the command {command!r} is unknown or out of order")
        if message.step < STEPS.find(b"N") <= step:
            self._append(message, b"\r\n")
        message.step = step
        if command == b"R":
            return self._add_recipient(message, payload)
        if command == b"L":
            self._add_header(message, payload)
        elif command in b"BE":
            self._append(message, payload)
        if command != b"E":
            return CONTINUE
        reply = message.refusal or await self._finish(message)
        self._end_message()
        return reply

    def _add_recipient(self, message: Message, payload: bytes) -> bytes:
        label = self.engine.settings.report_addresses.get(_address(payload).lower())
        if not label:
            message.recipients += 1
        elif not self.engine.ledger_healthy:
            return self._defer_report()
        elif len(message.reports) >= MAX_REPORT_RECIPIENTS:
            return wire.smtp_reply("452 4.5.3 Too many recipients")
        else:
            message.reports[payload.partition(b"\0")[0]] = label
        return CONTINUE

    def _add_header(self, message: Message, payload: bytes) -> None:
        name, _, value = payload.removesuffix(b"\0").partition(b"\0")
        if ours := _OURS.get(name.strip().lower()):
            message.forged[ours] += 1
            if message.forged[ours] > MAX_FORGED_HEADERS:
                message.refusal = TOO_BIG
        self._append(message, b"%b: %b\r\n" % (name, value))

    def _append(self, message: Message, data: bytes) -> None:
        if not message.content:
            message.deadline = min(
                message.deadline, time.monotonic() + self.limits.transfer_seconds
            )
        if message.refusal:
            return
        message.content += data
        if len(message.content) > self.limits.message_bytes:
            message.refusal = TOO_BIG
        elif not self.allowance.grow_to(len(message.content)):
            self.engine.deferred(self.inlet, Deferral.BUSY)
            message.refusal = BUSY
        if message.refusal:
            message.content.clear()
            self.allowance.release()

    async def _finish(self, message: Message) -> bytes:
        if message.reports:
            labels, reporter = set(message.reports.values()), message.login or None
            try:
                await learn_from_mail(
                    self.engine, message.content, labels, message.sender, reporter
                )
            except LedgerError:
                return self._defer_report()
            if not message.recipients:
                return wire.DISCARD
        marking = await mark(self.engine, message.content)
        marking.record(
            self.inlet,
            Fate.REJECTED if marking.rejected else Fate.PASSED,
            bytes=len(message.content),
            recipients=message.recipients,
            queue_id=self._macros.get(b"i", b"").decode(errors="replace") or None,
        )
        return REJECTED if marking.rejected else _edits(message, marking) + CONTINUE

    def _defer_report(self) -> bytes:
        self.engine.deferred(self.inlet, Deferral.LEDGER)
        return LEDGER_DOWN

    def _end_message(self) -> None:
        self._message, self._macros = None, {}
        self.allowance.release()


def _edits(message: Message, marking: Marking) -> bytes:
    edits = list(map(wire.delete_recipient, message.reports))
    for name in marking.ours:
        # From the last, since deleting one renumbers those after it.
        edits += (wire.delete_header(name, nth) for nth in range(message.forged[name], 0, -1))
    edits += (wire.insert_header(*header) for header in reversed(marking.headers()))
    return b"".join(edits)


def _address(payload: bytes) -> str:
    return payload.partition(b"\0")[0].decode(errors="replace").strip("<> ")
