"""One process's service and inlets, from start to drain."""

import asyncio
import contextlib
import os
import signal
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from aiohttp.web import AbstractRouteDef

from hamsift.access.tokens import Tokens
from hamsift.core.message import Inlet
from hamsift.inlets.http.api import Api
from hamsift.inlets.http.monitoring import monitoring_routes
from hamsift.inlets.http.server import Terms, http_protocol
from hamsift.inlets.milter.session import MilterSession
from hamsift.inlets.rspamd.request import MAX_HEADERS
from hamsift.inlets.rspamd.routes import RspamdRoutes
from hamsift.inlets.shared.admission import Admission
from hamsift.inlets.shared.report_replies import ReportReplies
from hamsift.inlets.smtp.server import LmtpServer, SmtpServer
from hamsift.inlets.smtp.transaction import Route
from hamsift.inlets.spamd.session import SpamdSession
from hamsift.outlets.base import Outlet
from hamsift.outlets.digests import Courier
from hamsift.outlets.maildir import FOLDER, Maildir
from hamsift.outlets.relay import Relay
from hamsift.server import systemd
from hamsift.server.health import LedgerHealth
from hamsift.server.reloading import Reloadable
from hamsift.server.sockets import BACKLOG, Sockets
from hamsift.service import Service
from hamsift.settings import Address, Settings
from hamsift.system import log
from hamsift.system.tasks import every, in_background
from hamsift.web.digest import digest_routes
from hamsift.web.routes import web_routes

ProtocolFactory = Callable[[], asyncio.Protocol]

SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
STATE_SECONDS = 0.2


class Assignment(NamedTuple):
    """An assignment is a worker's place in the daemon."""

    number: int
    """Worker 0 also does the chores that one process is enough for."""
    announce: Callable[[str], None]
    lifeline: socket.socket | None = None
    """This socket becomes readable if the supervisor is killed."""


class Worker:
    def __init__(
        self,
        settings: Settings,
        sockets: Sockets,
        tokens: Tokens,
        reloadable: Reloadable,
        assignment: Assignment,
        health: LedgerHealth,
    ) -> None:
        self._settings = settings
        self._sockets = sockets
        self._tokens = tokens
        self._reloadable = reloadable
        self._assignment = assignment
        self._health = health
        self._hostname = settings.smtp.hostname or socket.gethostname()
        self._service = Service(settings, does_upkeep=assignment.number == 0)
        self._service.reload(reloadable.latest)
        self._admission = Admission(settings.limits, self._service.deferred)
        self._outlet = self._make_outlet()
        own_way_out = settings.outgoing.next_hop
        self._outgoing_outlet = (
            self._relay(own_way_out, lmtp=False) if own_way_out else self._outlet
        )
        # Without a next hop the outlet is a Maildir, where no user would see a reply.
        way_to_users = self._outgoing_outlet if own_way_out or settings.smtp.next_hop else None
        self._replies = ReportReplies(way_to_users, settings, self._hostname)
        self._checks: dict[str, Callable[[], bool]] = {
            "ledger": self._ledger_is_healthy,
            "accepting": lambda: not self._admission.draining,
            "outlet": lambda: self._outlet.healthy and self._outgoing_outlet.healthy,
        }

    async def run(self) -> None:
        assignment, stopping = self._assignment, self._listen_for_orders()
        async with (
            self._service.running(),
            self._serving_http(),
            self._serving_digest_pages(),
            self._sending_digests(),
            self._consuming(),
            self._watching_spool(),
            in_background(every(STATE_SECONDS, self._publish_state)),
            self._rspamd_protocol() as rspamd,
            self._serving_mail(self._protocols() | {"rspamd": rspamd}),
        ):
            places = {"listening": self._settings.listeners, "mail_goes_to": self._destination}
            log.info("ready", worker=assignment.number, pid=os.getpid(), **places)
            assignment.announce(systemd.READY)
            await stopping.wait()
            assignment.announce(systemd.STOPPING)
            log.info("draining")
        log.info("stopped")

    def _listen_for_orders(self) -> asyncio.Event:
        """Give an event that is set when it is time to stop."""
        loop, stopping, lifeline = (
            asyncio.get_running_loop(),
            asyncio.Event(),
            self._assignment.lifeline,
        )

        def stop() -> None:
            stopping.set()
            if lifeline:
                loop.remove_reader(lifeline)

        for number in SIGNALS:
            loop.add_signal_handler(number, self._reload if number == signal.SIGHUP else stop)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        if lifeline:
            loop.add_reader(lifeline, stop)
        return stopping

    def _ledger_is_healthy(self) -> bool:
        self._health.note(self._assignment.number, healthy=self._service.ledger_healthy)
        return self._health.is_good

    async def _publish_state(self) -> None:
        counters, checks = self._service.counters, self._checks
        counters.ledger_up.set(checks["ledger"]())
        counters.outlet_up.set(checks["outlet"]())
        counters.spool_up.set("spool" not in checks or checks["spool"]())
        counters.log_lines_dropped.inc(log.take_dropped())

    def _reload(self) -> None:
        if self._reloadable.reload():
            latest = self._reloadable.latest
            self._service.reload(latest)
            log.info("reloaded", needs_restart=self._settings.needing_restart(latest))

    @property
    def _destination(self) -> str:
        return self._settings.smtp.next_hop or str(Path(self._settings.data_dir) / FOLDER)

    def _make_outlet(self) -> Outlet:
        smtp = self._settings.smtp
        if not smtp.next_hop:
            return Maildir(Path(self._destination), smtp.next_hop_timeout_seconds)
        return self._relay(smtp.next_hop, lmtp=smtp.next_hop_protocol == "lmtp")

    def _relay(self, next_hop: str, *, lmtp: bool) -> Relay:
        timeout = self._settings.smtp.next_hop_timeout_seconds
        return Relay(Address.parse(next_hop), self._hostname, timeout, lmtp=lmtp)

    def _protocols(self) -> dict[str, ProtocolFactory]:
        return {
            "smtp": self._mail_protocol("smtp"),
            "feedback": self._mail_protocol("feedback"),
            "outgoing": self._mail_protocol("outgoing"),
            "lmtp": self._mail_protocol("lmtp"),
            "milter": lambda: MilterSession(
                self._service, self._admission, self._replies
            ).protocol(),
            "spamd": lambda: SpamdSession(self._service, self._admission).protocol(),
        }

    def _mail_protocol(self, section: str) -> ProtocolFactory:
        server, inlet = (LmtpServer, Inlet.LMTP) if section == "lmtp" else (SmtpServer, Inlet.SMTP)
        route = Route(
            self._service,
            self._outgoing_outlet if section == "outgoing" else self._outlet,
            self._admission,
            self._replies,
            inlet,
            self._hostname,
            getattr(self._settings, section).allowed_networks,
            trusted=section in ("feedback", "outgoing"),
            outgoing=section == "outgoing",
        )
        return lambda: server(route, self._reloadable.tls)

    def _rspamd_protocol(self) -> contextlib.AbstractAsyncContextManager[ProtocolFactory]:
        routes = RspamdRoutes(self._service, self._admission).routes()
        terms = Terms(Inlet.RSPAMD, self._settings.rspamd.allowed_networks, MAX_HEADERS)
        return http_protocol(routes, self._service, self._admission, terms)

    def _consuming(self) -> contextlib.AbstractAsyncContextManager[None]:
        if not self._settings.amqp.url:
            return contextlib.nullcontext()
        from hamsift.inlets.amqp.consumer import Consumer

        consumer = Consumer(self._service)
        self._checks["amqp"] = lambda: consumer.flowing
        if self._service.can_judge(Inlet.AMQP):
            return consumer.running()

        async def consume_later() -> None:
            """Until the model can judge, messages stay queued, where another node may take them."""
            while not self._service.can_judge(Inlet.AMQP):  # noqa: ASYNC110
                await asyncio.sleep(STATE_SECONDS)
            async with consumer.running():
                await asyncio.Event().wait()

        return in_background(consume_later())

    def _watching_spool(self) -> contextlib.AbstractAsyncContextManager[None]:
        if self._assignment.number or not self._settings.feedback.spool_dir:
            return contextlib.nullcontext()
        from hamsift.inlets.spool import Spool

        spool = Spool(self._service)
        self._checks["spool"] = lambda: spool.healthy
        return in_background(spool.watch())

    def _sending_digests(self) -> contextlib.AbstractAsyncContextManager[None]:
        settings, service = self._settings, self._service
        if self._assignment.number or settings.shadow or not settings.digest.is_on:
            return contextlib.nullcontext()
        return in_background(Courier(settings, service.read, service.change).run())

    @contextlib.asynccontextmanager
    async def _serving_mail(self, protocols: dict[str, ProtocolFactory]) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        servers = []
        for section, factory in protocols.items():
            if listener := self._sockets.get(section):
                servers.append(await loop.create_server(factory, sock=listener, backlog=BACKLOG))
        try:
            yield
        finally:
            for server in servers:
                server.close()
            await self._admission.drain()
            await self._replies.close()
            self._outlet.close()
            self._outgoing_outlet.close()

    def _serving_http(self) -> contextlib.AbstractAsyncContextManager[None]:
        if "http" not in self._sockets:
            return contextlib.nullcontext()
        routes = [
            *monitoring_routes(self._service, self._checks),
            *Api(self._service, self._tokens, self._admission).routes(),
            *web_routes(self._service, self._tokens),
        ]
        return self._serving_routes("http", routes, self._admission)

    def _serving_digest_pages(self) -> contextlib.AbstractAsyncContextManager[None]:
        if "digest" not in self._sockets:
            return contextlib.nullcontext()
        # The public has places of its own, so that it cannot shut out the API or a health check.
        admission = Admission(self._settings.limits, self._service.deferred)
        return self._serving_routes("digest", digest_routes(self._service), admission)

    @contextlib.asynccontextmanager
    async def _serving_routes(
        self, section: str, routes: Sequence[AbstractRouteDef], admission: Admission
    ) -> AsyncIterator[None]:
        loop, listener = asyncio.get_running_loop(), self._sockets[section]
        async with http_protocol(routes, self._service, admission, Terms(Inlet.HTTP)) as factory:
            server = await loop.create_server(factory, sock=listener, backlog=BACKLOG)
            with contextlib.closing(server):
                yield
