"""One connection from the mail server, carrying any number of messages."""

import asyncio
import math
import socket
import struct
import time
from collections import Counter
from dataclasses import dataclass, field

from hamsift.core.content import tagging
from hamsift.core.message import Envelope, Incoming, Inlet
from hamsift.core.verdict import Action, Deferral, Fate, Verdict
from hamsift.inlets.milter import wire
from hamsift.inlets.milter.wire import CONTINUE, violation
from hamsift.inlets.shared.admission import Admission, Refusal
from hamsift.inlets.shared.report_mail import learn_from_mail
from hamsift.inlets.shared.report_replies import ReportReplies
from hamsift.inlets.shared.streams import StreamClient
from hamsift.inlets.shared.vouching import is_vouched_for
from hamsift.service import Service
from hamsift.system.errors import LedgerError
from hamsift.system.local_accounts import UNKNOWN_USER
from hamsift.system.tasks import COMMANDS_A_TURN

# The steps of a message, in order. Any but the first and last may be missing.
STEPS = b"MRTLNBE"
# This limit is ten times what Postfix takes by default.
MAX_RECIPIENTS = 10_000
MAX_ADDRESS_BYTES = 2048
MAX_FORGED_HEADERS = 10_000
# The mail server's {daemon_name} for a service whose mail is outgoing though it has no login.
OUTGOING_DAEMON = b"hamsift-outgoing"
_OURS = {name.lower().encode(): name for name in tagging.OUR_HEADERS}

FORGED = wire.smtp_reply("550 5.7.1 Message has too many forged spam filter headers")
BUSY = wire.smtp_reply("452 4.3.1 Too many large messages at once; try again later")
LEDGER_DOWN = wire.smtp_reply("451 4.3.0 The ledger is unavailable; try again later")
REJECTED = wire.smtp_reply("550 5.7.1 Message rejected as spam")


@dataclass(slots=True)
class Message:
    sender: str
    login: str
    outgoing: bool
    step: int = 0
    reports: dict[bytes, str] = field(default_factory=dict)
    """This holds the label of each feedback recipient, keyed as the mail server spelled it."""
    recipients: list[str] = field(default_factory=list)
    forged: Counter[str] = field(default_factory=Counter)
    deadline: float = math.inf


class MilterSession(StreamClient):
    inlet = Inlet.MILTER
    try_later = not_allowed = timed_out = wire.TEMPFAIL

    def __init__(self, service: Service, admission: Admission, replies: ReportReplies) -> None:
        super().__init__(service, admission)
        self._replies = replies
        self._options: int | None = None
        self._client_address = self._helo = ""
        self._daemon_name = b""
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
            for number, (command, payload) in enumerate(frames.feed(data), 1):
                if number % COMMANDS_A_TURN == 0:
                    await asyncio.sleep(0)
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
            if payload[:1] == b"C":
                self._daemon_name = given.get(b"daemon_name", b"")
            return b""
        if command in b"AK":
            self._end_message()
            if command == b"K":  # The connection is kept for another client.
                self._daemon_name = b""
            return b""
        reply = CONTINUE
        if command == b"C":
            self._client_address, self._helo = wire.client_address(payload), ""
        elif command == b"H":
            self._helo = wire.text(payload)
        elif command != b"U":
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
        return wire.agreement(version, actions, self._options)

    async def _step(self, command: bytes, payload: bytes) -> bytes:
        step = STEPS.find(command)
        if command == b"M":
            login = wire.text(self._macros.pop(b"auth_authen", b""))
            outgoing = bool(login) or self._daemon_name == OUTGOING_DAEMON
            self.intake.reset()
            self._message = Message(_address(payload), login, outgoing)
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
        elif command in b"BE" and (message.reports or not message.outgoing):
            # Of other outgoing mail only the headers are needed.
            self._append(message, payload)
        if command != b"E":
            return CONTINUE
        if refusal := self.intake.refusal:
            reply = FORGED if refusal is Refusal.FORGED_HEADERS else BUSY
        else:
            reply = await self._finish(message)
        self._end_message()
        return reply

    def _add_recipient(self, message: Message, payload: bytes) -> bytes:
        if len(payload.partition(b"\0")[0]) > MAX_ADDRESS_BYTES:
            return wire.smtp_reply("501 5.1.3 The address is too long")
        address = _address(payload)
        label = self.service.settings.label_reported_to(address)
        if len(message.recipients) + len(message.reports) >= MAX_RECIPIENTS:
            return wire.smtp_reply("452 4.5.3 Too many recipients")
        if not label:
            message.recipients.append(address)
        elif not self.service.ledger_healthy:
            return self._defer_for_ledger()
        else:
            message.reports[payload.partition(b"\0")[0]] = label
        return CONTINUE

    def _add_header(self, message: Message, payload: bytes) -> None:
        name, _, value = payload.removesuffix(b"\0").partition(b"\0")
        if ours := _OURS.get(name.strip().lower()):
            if message.forged[ours] < MAX_FORGED_HEADERS:
                message.forged[ours] += 1
            elif not self.service.settings.shadow:
                self.intake.refuse(Refusal.FORGED_HEADERS)
        self._append(message, b"%b: %b\r\n" % (name, value))

    def _append(self, message: Message, data: bytes) -> None:
        if message.deadline == math.inf:
            message.deadline = time.monotonic() + self.limits.transfer_seconds
        self.intake.add(data)

    async def _finish(self, message: Message) -> bytes:
        if message.reports:
            labels, reporter = set(message.reports.values()), await self._reporter(message)
            try:
                receipts = await learn_from_mail(
                    self.service, self.intake.content, labels, message.sender, reporter
                )
            except LedgerError:
                return self._defer_for_ledger()
            if reporter is not None:
                self._replies.answer(self.intake.content, message.sender, reporter, receipts)
            if not message.recipients:
                return wire.DISCARD
        envelope = Envelope(
            client_address=self._client_address,
            helo=self._helo,
            sender=message.sender,
            recipients=tuple(message.recipients),
            login=message.login,
            outgoing=message.outgoing,
            queue_id=wire.text(self._macros.get(b"i", b"")),
        )
        incoming = Incoming(self.inlet, self.intake.content, self.intake.arrived, envelope)
        if envelope.outgoing:
            self.service.record_outgoing(incoming)
            return b"".join(map(wire.delete_recipient, message.reports)) + CONTINUE
        try:
            verdict = await self.service.check(incoming)
        except LedgerError:
            return self._defer_for_ledger()
        if verdict.action is Action.REJECT:
            self.service.record(incoming, verdict, Fate.REJECTED)
            return REJECTED
        self.service.record(incoming, verdict)
        return _edits(message, verdict) + CONTINUE

    async def _reporter(self, message: Message) -> str | None:
        """The reporter is None on the public path."""
        # Postfix does not tell a milter which account ran `sendmail`.
        submitters = [] if message.login else [UNKNOWN_USER]
        if message.outgoing and await is_vouched_for(
            self.service.settings, self.writer.transport, submitters
        ):
            return message.login or message.sender
        return None

    def _defer_for_ledger(self) -> bytes:
        self.service.deferred(self.inlet, Deferral.LEDGER)
        return LEDGER_DOWN

    def _end_message(self) -> None:
        self._message, self._macros = None, {}
        self.intake.reset()


def _edits(message: Message, verdict: Verdict) -> bytes:
    edits = list(map(wire.delete_recipient, message.reports))
    for name in tagging.reserved_names(verdict):
        # From the last, since deleting one renumbers those after it.
        edits += (wire.delete_header(name, nth) for nth in range(message.forged[name], 0, -1))
    edits += (wire.insert_header(*header) for header in reversed(tagging.headers_for(verdict)))
    return b"".join(edits)


def _address(payload: bytes) -> str:
    return wire.text(payload).strip("<> ")
