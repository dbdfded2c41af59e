"""Replies in the exact shapes that spamc, Exim, Haraka and Postal parse."""

import math

from hamsift.content import tagging
from hamsift.domain.decision import Action, Decision, Note
from hamsift.inlets.spamd.request import Request

REQUIRED = 5.0
MAX_POINTS = 999.0

OK = "SPAMD/1.1 0 EX_OK\r\n"
PONG = b"SPAMD/1.5 0 PONG\r\n"


def points(decision: Decision) -> float:
    """Log-odds, shifted to put the spam threshold at 5.0. Clients compare it themselves."""
    if decision.shadowed or decision.note in (Note.UNTRAINED, Note.UNSCORED):
        return 0.0
    exact = REQUIRED + decision.score - decision.threshold
    # Rounded down, so that a message just under the threshold never shows 5.0.
    rounded = math.floor(10 * max(-MAX_POINTS, min(MAX_POINTS, exact))) / 10
    return max(rounded, REQUIRED) if decision.junk else min(rounded, REQUIRED - 0.1)


def reply_to(request: Request, decision: Decision) -> list[bytes | bytearray]:
    method, score = request.method, f"{points(decision):.1f}"
    flagged = decision.action is not Action.PASS
    words = ("No", "Yes") if method == "REPORT_IFSPAM" else ("False", "True")
    status = f"Spam: {words[flagged]} ; {score} / {REQUIRED}\r\n"
    if method == "CHECK":
        return [f"{OK}{status}\r\n".encode()]
    returns_message = method in ("PROCESS", "HEADERS")
    if returns_message:
        body = _tagged(request, decision, score)
    elif method == "SYMBOLS":
        body = [_symbol(decision).encode() + (b"\r\n" if request.version < (1, 3) else b"")]
    else:
        body = [_report(decision, score)] if method == "REPORT" or flagged else []
    length = f"Content-length: {sum(map(len, body))}\r\n"
    # Before 1.3 a reply has one header, and Exim's parser depends on that.
    headers = (
        length + status if request.version >= (1, 3) else length if returns_message else status
    )
    return [f"{OK}{headers}\r\n".encode(), *body]


def _tagged(request: Request, decision: Decision, score: str) -> list[bytes | bytearray]:
    raw = request.message
    first_line = raw[: raw.find(b"\n") + 1]
    eol = "\r\n" if first_line.endswith(b"\r\n") else "\n"
    # An mbox separator, as procmail passes, must stay first.
    separator = first_line if first_line.startswith(b"From ") else b""
    del raw[: len(separator)]
    if request.method == "HEADERS":
        end = raw.find(b"\n", tagging.header_end(raw))
        raw = raw[: end + 1] if end >= 0 else raw
    return [separator, *tagging.tagged(raw, decision, f"{score} required={REQUIRED}", eol)]


def _symbol(decision: Decision) -> str:
    return f"HAMSIFT_{decision.label.upper().replace('-', '_')}"


def _report(decision: Decision, score: str) -> bytes:
    """Clients copy it into headers, so it quotes no mail. Postal adds up the table's points."""
    return (
        f"{tagging.ID_HEADER}: {decision.id}\n\n"
        f"Content analysis details:   ({score} points, {REQUIRED} required)\n\n"
        " pts rule name              description\n"
        f"---- {'-' * 22} {'-' * 50}\n"
        f"{score:>4} {_symbol(decision):<22} "
        f"The probability of spam is {decision.probability:.4f}\n"
    ).encode()
