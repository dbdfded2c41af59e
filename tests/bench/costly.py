"""Plain mail's latency beside a stream of the costliest inputs, on four connections.

python -m tests.bench.costly [WORD...]     runs the cases whose names hold one of the words
"""

import base64
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench.load import on_the_wire, send
from tests.bench.meter import cpu_seconds, milliseconds, show
from tests.bench.next_hop import running_next_hop
from tests.support.mail import forward, mail
from tests.support.outlook import looping_msg_file
from tests.support.site import HAMSIFT, Site

MEMORY_CAP = 2 * 2**30
CONNECTIONS = 4
PLAIN_MAILS, RATE = 1500, 100


def html(source):
    return mail("spam", 1, "Content-Type: text/html\r\n", source)


def numbered(pattern, count):
    return "".join(pattern.replace("N", str(number)) for number in range(count))


def sheet(rule, rules, body):
    return html(f"<style>{numbered(rule, rules)}</style>{body}")


def outlook_report():
    attached = base64.encodebytes(looping_msg_file()).replace(b"\n", b"\r\n")
    kind = b"application/vnd.ms-outlook\r\nContent-Transfer-Encoding: base64"
    return forward("spam@localhost", attached).replace(b"message/rfc822", kind)


def by_mail(raw, to="user@site.test", section="smtp"):
    return lambda site: site.send(raw, to, section=section)[0]


def by_http(body):
    return lambda site: site.api("/v1/score", body, "application/json")[0]


def cases():
    backtracking = sheet(f"p {'div ' * 15}{{top:N}}", 1, f"<p>x</p>{'<div>' * 200}x")
    substrings = sheet(f"[t*='{'a' * 400}bN' i]{{top:0}}", 100, f"<p t={'a' * 200_000}>x")
    return {
        "nothing else": None,
        "backtracking selectors": by_mail(backtracking),
        "substring selectors": by_mail(substrings),
        "counting selectors": by_mail(
            sheet(f"p{':nth-child(n)' * 38}{{top:0}}", 1, "<p>x" * 13_000)
        ),
        "deep nesting": by_mail(html("<div>" * 14_000)),
        "just short of long": by_mail(html("<p style='top:0'>x" * 4000)),
        "looping Outlook file": by_mail(outlook_report(), "spam@localhost"),
        "eleven costly originals": by_mail(
            forward("spam@localhost", *[backtracking] * 11), "spam@localhost", "feedback"
        ),
        "45 MB of nested JSON": by_http(b'{"text":"hi","x":[' + b"[[]]," * 9_000_000 + b"0]}"),
    }


def beside(site, costly):
    """The plain mail's latencies."""
    finished = threading.Event()

    def stream():
        while costly and not finished.is_set():
            costly(site)

    wires = [on_the_wire(mail("ham", seed)) for seed in range(PLAIN_MAILS)]
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        streams = [pool.submit(stream) for _ in range(CONNECTIONS)]
        try:
            return send(site.ports["smtp"], wires, rate=RATE)
        finally:
            finished.set()
            for each in streams:
                each.result()


def measure(_, folder, words=()):
    site = Site(folder).train()
    with running_next_hop() as next_hop:
        try:
            site.relay_to(next_hop.port).start(("prlimit", f"--as={MEMORY_CAP}", HAMSIFT))
            for name, costly in cases().items():
                if words and not any(word in name for word in words):
                    continue
                before, reply = cpu_seconds(site.process.pid), costly and costly(site)
                time.sleep(0.2)
                cost = f"{cpu_seconds(site.process.pid) - before:.2f} CPU-s each, reply {reply}"
                show(name, f"{cost}; plain mail: {milliseconds(beside(site, costly))}")
        finally:
            site.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="bench") as scratch:
        measure(None, Path(scratch), sys.argv[1:])
