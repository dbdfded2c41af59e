"""One mail transaction: which recipients are reports, and the path of the message itself."""

import asyncio
import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, repeat

from msgspec.structs import replace

from hamsift.core.content import tagging
from hamsift.core.content.tagging import Raw, Whole
from hamsift.core.ids import new_id
from hamsift.core.message import Envelope, Incoming, Inlet
from hamsift.core.verdict import Action, Deferral, Fate, Verdict
from hamsift.inlets.shared.admission import Admission
from hamsift.inlets.shared.report_mail import learn_from_mail
from hamsift.inlets.shared.report_replies import ReportReplies
from hamsift.inlets.shared.vouching import is_vouched_for
from hamsift.outlets.base import OK, Delivery, MailFrom, Outlet, OutletError, RcptTo, Reply
from hamsift.senders.outgoing import is_requeued_from_outside, submitters
from hamsift.service import Service
from hamsift.system import log
from hamsift.system.errors import LedgerError

# Postfix has the same limit. RFC 5321 has the client send the rest in another transaction.
MAX_RECIPIENTS = 1000
RECEIPTS_IN_REPLY = 5

TOO_MANY = Reply(452, "4.5.3 Too many recipients")
LEDGER_DOWN = Reply(451, "4.3.0 The ledger is unavailable; try again later")
LOOPING = Reply(554, "5.4.6 Routing loop: the message has passed through hamsift too often")
REJECTED = Reply(550, "5.7.1 Message rejected as spam")


@dataclass(frozen=True, slots=True)
class Route:
    """What a listener does with its mail."""

    service: Service
    outlet: Outlet
    admission: Admission
    replies: ReportReplies
    inlet: Inlet
    hostname: str
    allowed_networks: tuple[str, ...]
    trusted: bool = False
    outgoing: bool = False


class MailTransaction:
    def __init__(
        self, route: Route, sender: MailFrom, client: Envelope, transport: asyncio.BaseTransport
    ) -> None:
        self._route = route
        self._transport = transport
        self._service = route.service
        self._sender = sender
        self._client = client
        self._relayed: list[RcptTo] = []
        """The accepted recipients that get the message."""
        self._delivery: Delivery | None = None
        self._outlet_error: OutletError | None = None
        self.recipients: list[str | None] = []
        """For each accepted recipient, the label it reports, or None if it gets the message."""

    async def start(self, sole_recipient: RcptTo | None) -> Reply:
        # Nearly all mail to the feedback listener is reports, which need no outlet.
        for_reports = self._route.trusted and not self._route.outgoing
        address = sole_recipient.address if sole_recipient else ""
        if for_reports or self._service.settings.label_reported_to(address):
            return OK
        try:
            return await self._open_outlet(sole_recipient)
        except OutletError as error:
            # The refusal waits for RCPT, so that reports are taken while the next hop is down.
            self._outlet_error = error
            return OK if error.reason is Deferral.NEXT_HOP_DOWN else self._defer(error)

    async def add_recipient(self, recipient: RcptTo) -> Reply:
        if len(self.recipients) >= MAX_RECIPIENTS:
            return TOO_MANY
        label = self._service.settings.label_reported_to(recipient.address)
        if label is None:
            reply = await self._relay_recipient(recipient)
        else:
            # Deferring the report here leaves the other recipients free to get their copy.
            reply = OK if self._service.ledger_healthy else self._defer_for_ledger()
        if reply.ok:
            self.recipients.append(label)
            if label is None:
                self._relayed.append(recipient)
        return reply

    async def finish(self, content: bytearray, whole: Whole) -> list[Reply]:
        """Gives each accepted recipient's reply. `content` is read, and `whole` is passed on."""
        if self._route.outgoing and is_requeued_from_outside(content, self._client.client_address):
            self._route = dataclasses.replace(self._route, trusted=False, outgoing=False)
        # Reports go first: if the client must retry, a repeat changes nothing.
        receipt = await self._report(content) if any(self.recipients) else OK
        one_reply = self._route.inlet is Inlet.SMTP
        if not self._relayed or (one_reply and not receipt.ok):
            return [receipt] * len(self.recipients)
        delivered: Iterator[Reply]
        try:
            delivered = iter(await self._deliver(content, whole))
        except LedgerError:
            delivered = repeat(self._defer_for_ledger())
        return [receipt if label else next(delivered) for label in self.recipients]

    def close(self) -> None:
        if self._delivery:
            self._delivery.close()
            self._delivery = None

    async def _open_outlet(self, sole_recipient: RcptTo | None = None) -> Reply:
        self._delivery = self._route.outlet.begin()
        reply = await self._delivery.mail(self._sender, sole_recipient)
        if not reply.ok:
            self.close()
        return self._passed_back(reply)

    async def _relay_recipient(self, recipient: RcptTo) -> Reply:
        if self._outlet_error:
            return self._defer(self._outlet_error)
        route = self._route
        if route.outlet.replies_per_recipient and route.inlet is Inlet.SMTP and self._relayed:
            return TOO_MANY  # SMTP's one reply could not tell their outcomes apart.
        try:
            if not self._delivery and not (refusal := await self._open_outlet()).ok:
                return refusal
            assert self._delivery
            return self._passed_back(await self._delivery.rcpt(recipient))
        except OutletError as error:
            self._outlet_error = error
            return self._defer(error)

    async def _deliver(self, content: bytearray, whole: Whole) -> list[Reply]:
        route, addresses = self._route, tuple([each.address for each in self._relayed])
        if tagging.is_looping(content):
            log.warning("loop_refused", queue_id=self._client.queue_id or None)
            return [LOOPING] * len(addresses)
        envelope = replace(
            self._client, sender=self._sender.address, recipients=addresses, outgoing=route.outgoing
        )
        incoming = Incoming(route.inlet, content, len(whole), envelope)
        if route.outgoing:
            replies = await self._send(tagging.pieces(whole, 0, len(whole)), len(addresses))
            if any(reply.ok for reply in replies):
                self._service.record_outgoing(incoming)
            return replies
        if route.inlet is Inlet.SMTP:
            return await self._act_on(await self._service.check(incoming), incoming, whole)
        verdicts = await self._service.check_each(incoming)
        if len(verdicts) == 1:
            return await self._act_on(verdicts[0][0], incoming, whole)
        by_place: dict[int, Reply] = {}
        for verdict, places in verdicts:
            own = [self._relayed[place] for place in places]
            replies = await self._act_apart(verdict, own, incoming, whole)
            by_place.update(zip(places, replies, strict=True))
        return [by_place[place] for place in range(len(addresses))]

    async def _act_apart(
        self, verdict: Verdict, own: list[RcptTo], incoming: Incoming, whole: Whole
    ) -> list[Reply]:
        """Opens a new transaction with the next hop, for just these recipients."""
        self.close()
        try:
            if not (refusal := await self._open_outlet()).ok:
                return [refusal] * len(own)
            assert self._delivery
            replies = [self._passed_back(await self._delivery.rcpt(each)) for each in own]
        except OutletError as error:
            return [self._defer(error)] * len(own)
        accepted = tuple(each.address for each, reply in zip(own, replies, strict=True) if reply.ok)
        if not accepted:
            return replies
        incoming = replace(incoming, envelope=replace(incoming.envelope, recipients=accepted))
        final = iter(await self._act_on(verdict, incoming, whole))
        return [next(final) if reply.ok else reply for reply in replies]

    async def _act_on(self, verdict: Verdict, incoming: Incoming, whole: Whole) -> list[Reply]:
        copies = len(incoming.envelope.recipients)
        replies, fates = [REJECTED] * copies, [Fate.DEFERRED] * copies
        try:
            if verdict.action is not Action.REJECT:
                pieces = tagging.tagged(whole, verdict, self._route.outlet.own_headers)
                replies = await self._send(pieces, copies, junk=verdict.action is Action.TAG)
            fates = list(map(_fate, replies))
        finally:
            # Even after a cancellation the next hop may have the message, so its id is stored.
            self._record(incoming, verdict, fates)
        return replies

    def _record(self, incoming: Incoming, verdict: Verdict, fates: list[Fate]) -> None:
        """Records a verdict for each fate. A delivered copy keeps the id that is in its header."""
        for place, fate in enumerate(sorted(set(fates), key=lambda each: each is not Fate.PASSED)):
            own = compress(incoming.envelope.recipients, [each is fate for each in fates])
            theirs = replace(incoming, envelope=replace(incoming.envelope, recipients=tuple(own)))
            named = replace(verdict, id=new_id(verdict.at)) if place else verdict
            self._service.record(theirs, named, fate)

    async def _send(self, pieces: Iterable[Raw], copies: int, *, junk: bool = False) -> list[Reply]:
        assert self._delivery
        try:
            replies = await self._delivery.data(pieces, junk=junk)
        except OutletError as error:
            return [self._defer(error)] * copies
        self._route.outlet.note(working=True)
        if not any(reply.ok for reply in replies):
            self._passed_back(min(replies))
        return replies

    async def _report(self, content: bytearray) -> Reply:
        route, sender = self._route, self._sender.address
        trusted = route.trusted and await is_vouched_for(
            self._service.settings, self._transport, submitters(content)
        )
        labels, reporter = set(filter(None, self.recipients)), sender if trusted else None
        try:
            receipts = await learn_from_mail(self._service, content, labels, sender, reporter)
        except LedgerError:
            return self._defer_for_ledger()
        if reporter is not None:
            route.replies.answer(content, sender, reporter, receipts)
        # Even a refusal is 250: a bounce would go to an address that proves nothing.
        shown = receipts[:RECEIPTS_IN_REPLY]
        lines = [str(r) if trusted else f"{r.outcome}: {r.reason}" for r in shown]
        return Reply(250, "\n".join(f"2.0.0 {line}" for line in lines))

    def _passed_back(self, reply: Reply) -> Reply:
        if reply.temporary:
            self._service.deferred(self._route.inlet, Deferral.NEXT_HOP_REFUSED, str(reply.code))
        return reply

    def _defer(self, error: OutletError) -> Reply:
        self._route.outlet.note(working=False)
        self._service.deferred(self._route.inlet, error.reason, str(error))
        return error.reply

    def _defer_for_ledger(self) -> Reply:
        self._service.deferred(self._route.inlet, Deferral.LEDGER)
        return LEDGER_DOWN


def _fate(reply: Reply) -> Fate:
    return Fate.PASSED if reply.ok else Fate.DEFERRED if reply.temporary else Fate.REJECTED
