"""50 MB messages of every shape at every listener: the worker's peak memory and slowest /healthz.

python -m tests.bench.large [WORD...]     runs the cases whose names hold one of the words
"""

import base64
import contextlib
import gzip
import socket
import struct
import sys
import tempfile
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from hamsift.inlets.milter.wire import Frames, frame
from tests.bench.meter import megabytes, show
from tests.bench.next_hop import running_next_hop
from tests.support.mail import forward, mail
from tests.support.site import HAMSIFT, Site, http

SIZE = 50 * 2**20 - 2**16
MEMORY_CAP = 2**30
AIM_MEGABYTES, AIM_SECONDS = 300, 1

HEAD = b"From: a@far.test\r\nSubject: large\r\n"
MULTIPART = HEAD + b"Content-Type: multipart/mixed; boundary=b\r\n\r\n"
LINE = b"line of ordinary text, " * 3 + b"\r\n"


def filled(start, unit, end=b"\r\n", size=SIZE):
    return start + unit * ((size - len(start + end)) // len(unit)) + end


def encoded_report():
    original = base64.encodebytes(filled(HEAD + b"\r\n", LINE, size=SIZE * 72 // 100))
    part = b"--b\r\nContent-Type: message/rfc822\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    head = b"To: spam@localhost\r\n" + MULTIPART
    return head + part + original.replace(b"\n", b"\r\n") + b"--b--\r\n"


MAIL = {
    "plain": partial(filled, HEAD + b"\r\n", LINE),
    "dots": partial(filled, HEAD + b"\r\n", b".\r\n"),
    "bare line ends and dots": partial(filled, HEAD, b"\n."),
    "one line": partial(filled, HEAD + b"\r\n", b"x"),
    "one header": partial(filled, HEAD + b"To: ", b"x", b"\r\n\r\n"),
    "forged headers": partial(filled, HEAD, b"X-Spam-Flag:\r\n"),
    "many parts": partial(filled, MULTIPART, b"--b\r\n\r\nx\r\n"),
}
REPORTS = {
    "one attachment": lambda: forward("spam@localhost", filled(HEAD + b"\r\n", LINE)),
    "one base64 attachment": encoded_report,
    "100 attachments": lambda: forward(
        "spam@localhost", *(filled(mail("spam", n), LINE, size=SIZE // 100) for n in range(100))
    ),
}
JSON = {
    "nested JSON": partial(filled, b'{"text":"hi","x":[', b"[[]],", b"0]}"),
    "JSON keys": partial(filled, b'{"text":"hi",', b'"k":0,', b'"x":0}'),
    "JSON text with an emoji": partial(filled, b'{"text":"\\ud83d\\ude00', b"word\\n", b'"}'),
}


def smtp(site, raw, section="smtp", to="user@site.test"):
    with site.connect(section) as client, client.makefile("rb") as replies:
        client.settimeout(300)
        greeting = "LHLO" if section == "lmtp" else "EHLO"
        client.sendall(f"{greeting} c\r\nMAIL FROM:<a@x>\r\nRCPT TO:<{to}>\r\nDATA\r\n".encode())
        next(line for line in replies if line.startswith(b"354"))
        for piece in (raw, b".\r\n"):
            client.sendall(piece)
        return replies.readline()[:3].decode()


def milter(site, raw):
    head, _, body = raw.partition(b"\r\n\r\n")
    headers = [line.replace(b": ", b"\0", 1) for line in head.split(b"\r\n", 3)]
    with site.connect("milter") as client:
        client.sendall(frame(b"O", struct.pack(">III", 6, 0x1FF, 0x1FFFFF)))
        client.sendall(frame(b"M", b"<a@x>\0") + frame(b"R", b"<user@site.test>\0"))
        for command, data in [*((b"L", header) for header in headers), (b"B", body)]:
            for at in range(0, len(data), 2**16):
                client.sendall(frame(command, data[at : at + 2**16]))
        client.sendall(frame(b"E") + frame(b"Q"))
        return list(Frames().feed(client.makefile("rb").read()))[-1][0].decode()


def spamd(site, raw, *headers, method="PROCESS"):
    with site.connect("spamd") as client:
        client.settimeout(300)
        client.sendall("\r\n".join([f"{method} SPAMC/1.5", *headers, "", ""]).encode())
        client.sendall(raw)
        client.shutdown(socket.SHUT_WR)
        reply = client.recv(100)
        while client.recv(2**20):
            pass
        return reply.split()[1].decode()


def post(site, body, content_type="message/rfc822", path="/v1/score", encoding="identity"):
    token = (site.data / "client.token").read_text().strip()
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": content_type,
        "Content-Encoding": encoding,
    }
    return str(http(site.ports["http"], path, body, headers)[0])


def flood(site, stream, section, last):
    """Reads while it writes, and gives `last` once that has come."""
    with site.connect(section) as client, ThreadPoolExecutor(1) as pool:
        client.settimeout(300)
        pool.submit(client.sendall, stream)
        return last if last.encode() in client.makefile("rb").read() else ""


def floods(site):
    """Their cost is in the number of steps, so a few megabytes show it."""
    token = (site.data / "client.token").read_bytes().strip()
    head = b"POST /v1/score HTTP/1.1\r\nHost: x\r\nConnection: close\r\n"
    head += b"Transfer-Encoding: chunked\r\nAuthorization: Bearer %b\r\n\r\n" % token
    start = frame(b"O", struct.pack(">III", 6, 0x1FF, 0x1FFFFF)) + frame(b"M", b"<a@x>\0")
    for section, before, step, after, last in [
        ("smtp", b"", b"NOOP\r\n", b"QUIT\r\n", "221 "),
        ("milter", start, frame(b"B", b"x"), frame(b"E") + frame(b"Q"), "X-Hamsift-Id"),
        ("http", head, b"1\r\nx\r\n", b"0\r\n\r\n", "200 OK"),
    ]:
        make = partial(filled, before, step, after, size=2**21)
        yield section, "2 MB of tiny steps", make, partial(flood, section=section, last=last), last


def twenty_at_once(site, packed):
    with ThreadPoolExecutor(20) as pool:
        ask = partial(spamd, site, packed, "Compress: zlib", method="CHECK")
        return min(each.result() for each in [pool.submit(ask) for _ in range(20)])


def cases():
    """The inlet, the shape, what makes the bytes, what sends them, and the answer to expect."""
    for shape, make in MAIL.items():

        def stuffed(make=make):
            return make().replace(b"\r\n.", b"\r\n..")

        yield "smtp", shape, stuffed, smtp, "250"
        yield "lmtp", shape, stuffed, partial(smtp, section="lmtp"), "250"
        yield "milter", shape, make, milter, "c"
        yield "spamd", shape, make, spamd, "0"
        yield "http", shape, make, post, "200"
    for shape, make in REPORTS.items():
        yield "report", shape, make, partial(smtp, section="feedback", to="spam@localhost"), "250"
    for shape, make in JSON.items():
        # Parsing so many arrays passes a helper's bound on memory.
        expected = "422" if shape == "nested JSON" else "200"
        yield "http", shape, make, partial(post, content_type="application/json"), expected
    emoji = partial(filled, "😀".encode(), b"word ")
    yield "http", "text with an emoji", emoji, partial(post, content_type="text/plain"), "200"

    def packed():
        return zlib.compress(MAIL["one line"]())

    def gigabyte():
        return gzip.compress(bytes(2**24)) * 64

    yield "spamd", "zlib", packed, lambda site, raw: spamd(site, raw, "Compress: zlib"), "0"
    yield "http", "deflate", packed, partial(post, encoding="deflate"), "200"
    sign_in = partial(post, path="/sign-in", encoding="gzip")
    yield "http", "1 GB of gzip to /sign-in", gigabyte, sign_in, "415"
    yield "spamd", "20 zlib at once", packed, twenty_at_once, "0"


def watch(site, send):
    """The answer, the peak in MB, and the slowest health check in seconds."""
    Path(f"/proc/{site.process.pid}/clear_refs").write_text("5")  # Resets the peak.
    slowest = 0
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        while not sending.done():
            started = time.monotonic()
            assert site.get("/healthz")[0] == 200
            slowest = max(slowest, time.monotonic() - started)
            time.sleep(0.02)
    return sending.result(), megabytes(site.process.pid, "VmHWM"), slowest


def measure(_, folder, words=("",)):
    site = Site(folder).listen("lmtp", "milter", "spamd")
    with running_next_hop() as next_hop, contextlib.ExitStack() as stack:
        stack.callback(site.kill)
        site.relay_to(next_hop.port).train().start(["prlimit", f"--data={MEMORY_CAP}", HAMSIFT])
        show("at rest", f"{megabytes(site.process.pid):.0f} MB")
        for inlet, shape, make, send, expected in (*cases(), *floods(site)):
            if not any(word in f"{inlet}: {shape}" for word in words):
                continue
            answer, peak, slowest = watch(site, partial(send, site, make()))
            assert answer == expected, (inlet, shape, answer)
            # Several messages may fill limits.buffered_bytes.
            aim = AIM_MEGABYTES + (256 - 50) * (send is twenty_at_once)
            missed = "  MISSED" * (peak >= aim or slowest >= AIM_SECONDS)
            show(f"{inlet}: {shape}".ljust(34), f"{peak:.0f} MB, /healthz {slowest:.2f} s{missed}")
        assert site.metric("failures_total") == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="bench") as temporary:
        measure(None, Path(temporary), sys.argv[1:] or ("",))
