"""Every listener obeys the same limits, and one client's trouble stays its own."""

import contextlib
import gzip
import sys
import zlib

import pytest

from hamsift.core.message import Inlet
from hamsift.inlets.shared import payloads, submissions
from hamsift.inlets.shared.admission import Admission, Refusal
from hamsift.inlets.shared.intake import Intake
from hamsift.settings import Settings
from hamsift.settings.schema import Limits
from tests.support.mail import mail
from tests.support.site import HAMSIFT, http
from tests.support.waiting import wait_for

HAM = mail("ham", 100)


def authorized(site):
    return {"Authorization": f"Bearer {(site.data / 'client.token').read_text().strip()}"}


def test_neither_http_nor_mail_can_shut_the_other_out(site, sink):
    site.listen("spamd").set({"limits.connections": 10})
    site.start(["prlimit", "--nofile=160", HAMSIFT])
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(site.connect("http")) for _ in range(200)]
        assert silent[0].recv(1) == b""
        assert site.send(HAM)[0] == 250
        for _ in range(10):
            stack.enter_context(site.connect("spamd"))
        for _ in range(200):
            refused = stack.enter_context(site.connect("spamd"))
        assert b"EX_TEMPFAIL" in refused.recv(100)
        assert site.get("/healthz")[0] == 200


def test_http_bodies_and_waits_are_bounded(site):
    site.set({"limits.idle_seconds": 1.5, "limits.message_bytes": 10**6}).start()
    head = "POST /v1/score HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\nAuthorization: {}\r\n\r\n"
    stalls = {
        "": b"",
        "GET /healthz HTTP/1.1\r\nHo": b"",
        "GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n": b"HTTP/1.1 200",
        head.format(authorized(site)["Authorization"]): b"HTTP/1.1 408",
    }
    clients = {sent: site.connect("http") for sent in stalls}
    for sent, client in clients.items():
        client.sendall(sent.encode())
    for path, body, encoding, status in [
        ("/v1/score", gzip.compress(HAM), "gzip", 200),
        ("/v1/score", zlib.compress(HAM), "deflate", 200),
        ("/v1/score", gzip.compress(HAM)[:-9], "gzip", 400),
        ("/v1/score", gzip.compress(bytes(10**6 + 1)), "gzip", 413),
        ("/v1/score", HAM, "br", 415),
        ("/sign-in", gzip.compress(bytes(10**6)), "gzip", 415),
    ]:
        headers = authorized(site) | {"Content-Encoding": encoding}
        assert http(site.ports["http"], path, body, headers)[0] == status
    for sent, client in clients.items():
        with client:
            assert client.makefile("rb").read()[:12] == stalls[sent]


def test_a_fault_in_one_request_is_logged_and_the_next_is_served(site, sink):
    broken = (
        "import sys; from hamsift.service import Service; from hamsift.cli.main import main;"
        "check = Service.check;"
        "Service.check = lambda s, m: open('') if b'poison' in m.content else check(s, m);"
        "sys.exit(main())"
    )
    site.listen("spamd").start([sys.executable, "-c", broken])
    assert [site.api("/v1/score", raw)[0] for raw in (b"poison", HAM)] == [500, 200]
    assert [site.send(raw)[0] for raw in (b"poison", HAM)] == [451, 250]
    with site.connect("spamd") as client:
        client.sendall(b"CHECK SPAMC/1.5\r\nContent-length: 6\r\n\r\npoison")
        assert b"EX_TEMPFAIL" in client.recv(100)
    for inlet in ("http", "smtp", "spamd"):
        assert wait_for(lambda name=f"{inlet}_fault": site.events(name))[0]["at"]
    assert site.metric("deferrals_total", reason="internal") == 3


async def test_compressed_messages_are_counted_as_they_grow():
    deferrals = []
    limits = Limits(message_bytes=8 * 2**20, buffered_bytes=16 * 2**20)
    admission = Admission(limits, lambda *why: deferrals.append(why))
    intakes = [Intake(admission, Inlet.SPAMD) for _ in range(4)]
    for intake, megabytes in zip(intakes, (9, 7, 7, 7), strict=True):
        await intake.inflate(zlib.compress(bytes(megabytes * 2**20), 1), last=True)
    assert [each.refusal for each in intakes] == [Refusal.TOO_BIG, None, None, Refusal.NO_MEMORY]
    assert admission.buffered_bytes == sum(len(each.content) for each in intakes) == 14 * 2**20
    assert len(deferrals) == 1


@pytest.mark.parametrize(
    ("content_type", "start", "unit", "end"),
    [
        ("application/json", b'{"author":7,"text":"first last","x":[', b"[[]],", b"0]}"),
        ("application/json", b'{"text":"first last","author":[', b"{},", b"0]}"),
        ("application/json", b'{"text":"first \\ud83d\\ude00', b"word\\n", b'last"}'),
        ("text/plain", "first 😀".encode(), b"word ", b"last"),
    ],
)
def test_a_large_text_keeps_both_its_ends(content_type, start, unit, end):
    payload = payloads.Payload(start + unit * 500_000 + end, content_type)
    text = submissions.content_of(payload, Settings()).text
    assert (text[:5], text[-4:]) == ("first", "last")
    assert len(text) <= 2 * submissions.END_CHARS + 1
