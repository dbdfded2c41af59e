"""The commands of an SMTP session. aiosmtpd's own MAIL, RCPT, DATA and errors would lose mail."""

import asyncio
import math
import re
import ssl
from typing import Any, ClassVar

from aiosmtpd.smtp import TLSSetupException

from hamsift.core.message import Envelope, Inlet
from hamsift.core.verdict import Deferral
from hamsift.inlets.shared.admission import Refusal
from hamsift.inlets.shared.mail_intake import MailIntake
from hamsift.inlets.smtp import syntax
from hamsift.inlets.smtp.connection import SmtpConnection
from hamsift.inlets.smtp.syntax import RefusedError
from hamsift.inlets.smtp.transaction import MailTransaction, Route
from hamsift.outlets.base import OK, MailFrom, Reply
from hamsift.system import log

COMMANDS = ("MAIL", "RCPT", "DATA", "RSET", "NOOP", "QUIT", "VRFY", "XFORWARD", "STARTTLS")
OUR_FAULT = Reply(451, "4.3.0 Internal error; try again later")
REFUSALS = {
    Refusal.STRANGER: Reply(554, "5.7.1 This client is not in allowed_networks"),
    Refusal.CROWDED: Reply(421, "4.3.2 Too many connections; try again later"),
    Refusal.NO_MEMORY: Reply(452, "4.3.1 Too many large messages at once; try again later"),
    Refusal.NO_DISK: Reply(452, "4.3.1 No disk space for so large a message; try again later"),
}


class SmtpServer(SmtpConnection):
    greetings: ClassVar[tuple[str, ...]] = ("EHLO", "HELO")

    def __init__(self, route: Route, tls: ssl.SSLContext | None) -> None:
        self._route = route
        self._transaction: MailTransaction | None = None
        self._xforward: dict[str, str] = {}
        self._offers_dsn = False
        ident = "ESMTP hamsift" if route.inlet is Inlet.SMTP else "LMTP hamsift"
        super().__init__(route.hostname, ident, tls, route.admission.limits)

    def __dir__(self) -> list[str]:
        """aiosmtpd offers the commands that it finds here; a short list also connects faster."""
        return [f"smtp_{command}" for command in (*self.greetings, *COMMANDS)]

    async def converse(self) -> None:
        route = self._route
        assert self.session
        admission, peer = route.admission, self.session.peer
        if refusal := admission.admit(self, route.inlet, peer, route.allowed_networks):
            self.hang_up(str(REFUSALS[refusal]))
            return
        try:
            await super().converse()
        except ConnectionError:
            self.stop()
        finally:
            self.reset()
            admission.leave(self)

    async def push(self, status: Any) -> None:
        await super().push(status)
        if self._route.admission.draining:
            self.stop_if_idle()

    async def handle_exception(self, error: Exception) -> str:
        if isinstance(error, RefusedError):
            return str(error.reply)
        if isinstance(error, OSError | EOFError) or self.transport is None:
            raise asyncio.CancelledError  # The client is gone; this is how aiosmtpd ends a session.
        if not isinstance(error, TLSSetupException):
            self._note_fault(error)
        self.reset()
        return str(OUR_FAULT)

    async def smtp_EHLO(self, hostname: str) -> None:  # noqa: N802
        if not hostname:
            raise RefusedError(501, f"5.5.4 Syntax: {self.greetings[0]} hostname")
        assert self.session
        self.reset()
        self.session.host_name, self.session.extended_smtp = hostname, True
        offers = [
            self.hostname,
            "PIPELINING",
            "SIZE",
            "8BITMIME",
            "SMTPUTF8",
            "ENHANCEDSTATUSCODES",
            f"XFORWARD {' '.join(syntax.XFORWARD_ATTRIBUTES)}",
        ]
        self._offers_dsn = self._route.outlet.takes_dsn
        if self._offers_dsn:
            offers.append("DSN")
        if self.tls_context and not self.is_encrypted:
            offers.append("STARTTLS")
        await self.push(Reply(250, "\n".join(offers)))

    async def smtp_STARTTLS(self, arg: str) -> None:  # noqa: N802
        if self.is_encrypted:
            raise RefusedError(503, "5.5.1 TLS is already active")
        await super().smtp_STARTTLS(arg)

    async def smtp_VRFY(self, arg: str) -> None:  # noqa: N802
        await self.push("252 2.0.0 Cannot verify; send the message")

    async def smtp_XFORWARD(self, arg: str | None) -> None:  # noqa: N802
        if self._transaction:
            raise RefusedError(503, "5.5.1 Mail transaction in progress")
        self._xforward |= syntax.parse_xforward(arg)
        await self.push_in_group(OK)

    async def smtp_MAIL(self, arg: str | None) -> None:  # noqa: N802
        if not (self.session and self.session.host_name):
            raise RefusedError(503, f"5.5.1 Send {self.greetings[0]} first")
        if self._transaction:
            raise RefusedError(503, "5.5.1 Nested MAIL command")
        address, parameters = syntax.parse_path("FROM", arg)
        syntax.check_mail_parameters(parameters, dsn=self._offers_dsn)
        sender = MailFrom(address, parameters, self._xforward)
        assert self.transport
        self._transaction = MailTransaction(self._route, sender, self._client(), self.transport)
        self.deadline = math.inf  # The outlet bounds its own waits.
        reply = await self._transaction.start(syntax.sole_recipient(self.input.unread))
        if not reply.ok:
            self.reset()
        await self.push_in_group(reply)

    def _client(self) -> Envelope:
        """A mail server that passes mail on tells us of its own client, with XFORWARD."""
        assert self.session
        if told := self._xforward:
            address, helo, queue_id = (syntax.xtext(told, key) for key in ("ADDR", "HELO", "IDENT"))
            return Envelope(re.sub("(?i)^IPv6:", "", address), helo, queue_id=queue_id)
        peer = self.session.peer
        return Envelope(peer[0] if isinstance(peer, tuple) else "", self.session.host_name or "")

    async def smtp_RCPT(self, arg: str | None) -> None:  # noqa: N802
        if not self._transaction:
            raise RefusedError(503, "5.5.1 Send MAIL first")
        recipient = syntax.parse_recipient(arg, dsn=self._offers_dsn)
        self.deadline = math.inf
        await self.push_in_group(await self._transaction.add_recipient(recipient))

    async def smtp_DATA(self, arg: str) -> None:  # noqa: N802
        transaction = self._transaction
        if not (transaction and transaction.recipients):
            raise RefusedError(503, "5.5.1 No valid recipients")
        await self.push("354 End data with <CR><LF>.<CR><LF>")
        replies = await self._receive(transaction)
        self.reset()
        await self.push(self._final_reply(replies))

    async def _receive(self, transaction: MailTransaction) -> list[Reply]:
        route, limits = self._route, self.limits
        cutoff = self.loop.time() + limits.transfer_seconds

        def progress() -> None:
            self.deadline = min(self.loop.time() + limits.idle_seconds, cutoff)

        with MailIntake(route.admission, route.inlet, route.service.settings) as intake:
            intake.keeps_whole = not all(transaction.recipients)
            await self.input.read_content(intake, progress)
            self.deadline = math.inf
            whole = await intake.whole()
            if intake.refusal:
                return [REFUSALS[intake.refusal]] * len(transaction.recipients)
            try:
                return await transaction.finish(intake.content, whole)
            except Exception as error:
                self._note_fault(error)
                return [OUR_FAULT] * len(transaction.recipients)

    def _final_reply(self, replies: list[Reply]) -> str:
        return str(next((reply for reply in replies if not reply.ok), replies[0]))

    def stop_if_idle(self) -> None:
        if not self._transaction:
            self.stop()

    def stop(self) -> None:
        self.hang_up("421 4.3.2 Shutting down; try again later")

    def _note_fault(self, error: Exception) -> None:
        log.fault("smtp_fault", error)
        self._route.service.deferred(self._route.inlet, Deferral.INTERNAL)

    def reset(self) -> None:
        if self._transaction:
            self._transaction.close()
        self._transaction, self._xforward = None, {}


class LmtpServer(SmtpServer):
    """LMTP (RFC 2033) is SMTP with another greeting, and a reply for each recipient."""

    greetings = ("LHLO",)

    async def smtp_LHLO(self, hostname: str) -> None:  # noqa: N802
        await self.smtp_EHLO(hostname)

    def _final_reply(self, replies: list[Reply]) -> str:
        return "\r\n".join(map(str, replies))
