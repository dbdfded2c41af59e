"""Replies in the exact shapes that spamc, Exim, Haraka and Postal parse."""

from collections.abc import Iterable, Iterator
from itertools import chain

from hamsift.core.content import tagging
from hamsift.core.content.tagging import Raw, Whole
from hamsift.core.verdict import Action, Verdict
from hamsift.inlets.shared.points import REQUIRED, points, symbol
from hamsift.inlets.spamd.request import Request
from hamsift_filters.message.fields import envelope_span

RETURNING = ("PROCESS", "HEADERS")
"""The reply to these methods holds the message, or its header."""

OK = "SPAMD/1.1 0 EX_OK\r\n"
PONG = b"SPAMD/1.5 0 PONG\r\n"


def reply_to(request: Request, raw: Whole, verdict: Verdict) -> Iterable[Raw]:
    method, score = request.method, f"{points(verdict):.1f}"
    flagged = verdict.action is not Action.PASS
    words = ("No", "Yes") if method == "REPORT_IFSPAM" else ("False", "True")
    status = f"Spam: {words[flagged]} ; {score} / {REQUIRED}\r\n"
    if method == "CHECK":
        return [f"{OK}{status}\r\n".encode()]
    returns_message = method in RETURNING
    body: Iterable[Raw]
    if returns_message:
        body = _tagged(request, raw, verdict, score)
    elif method == "SYMBOLS":
        body = [symbol(verdict).encode() + (b"\r\n" if request.version < (1, 3) else b"")]
    else:
        body = [_report(verdict, score)] if method == "REPORT" or flagged else []
    length = f"Content-length: {sum(map(len, body))}\r\n"
    if returns_message:
        # The message is tagged once to be measured and again to be sent, so no copy is held.
        body = _tagged(request, raw, verdict, score)
    # Before 1.3 a reply has one header, and Exim's parser depends on that.
    headers = (
        length + status if request.version >= (1, 3) else length if returns_message else status
    )
    return chain([f"{OK}{headers}\r\n".encode()], body)


def _tagged(request: Request, raw: Whole, verdict: Verdict, score: str) -> Iterator[Raw]:
    second_line = raw.find(b"\n") + 1
    eol = "\r\n" if raw[max(second_line - 2, 0) : second_line] == b"\r\n" else "\n"
    # An mbox `From ` line, which procmail passes on, must stay first.
    start = envelope_span(raw[: tagging.LINE_BYTES])[1] if raw[:5] == b"From " else 0
    yield raw[:start]
    if request.method == "HEADERS":
        yield f"{tagging.SPAMD_ID_HEADER}: {verdict.id}{eol}".encode()
    yield tagging.our_headers(verdict, f"{score} required={REQUIRED}", eol)
    end = yield from tagging.disarmed_header(raw, start, tagging.reserved_names(verdict))
    stop = raw.find(b"\n", end) + 1 if request.method == "HEADERS" else len(raw)
    yield from tagging.pieces(raw, end, stop)


def _report(verdict: Verdict, score: str) -> bytes:
    """The report quotes no mail, since clients copy it into headers. Postal adds up its points."""
    return (
        f"{tagging.ID_HEADER}: {verdict.id}\n\n"
        f"Content analysis details:   ({score} points, {REQUIRED} required)\n\n"
        " pts rule name              description\n"
        f"---- {'-' * 22} {'-' * 50}\n"
        f"{score:>4} {symbol(verdict):<22} "
        f"The probability of spam is {verdict.probability:.4f}\n"
    ).encode()
