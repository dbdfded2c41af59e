"""A disk, a next hop or a log reader that hangs holds nothing up for ever, and it shows."""

import asyncio
import json
import os
import subprocess
import sys
import threading

import pytest

from hamsift.outlets.connection import Connection
from hamsift.system.disk import Disk
from tests.support.mail import mail
from tests.support.ports import is_listening
from tests.support.waiting import wait_for

HAM = mail("ham", 100)


def patched(code):
    return [sys.executable, "-c", f"{code}\nfrom hamsift.cli.main import main\nexit(main())"]


def failing(site):
    status, body = site.get("/readyz")
    parts = {name for name, works in json.loads(body).items() if works is False}
    assert (status == 503) == bool(parts)
    return parts - {"ready"}


def test_a_hung_disk_defers_mail_fails_readyz_and_does_not_hold_up_the_exit(site, tmp_path):
    hung, reports = tmp_path / "hung", tmp_path / "reports"
    reports.mkdir()
    code = f"""
import os, time
from hamsift.inlets import spool
from hamsift.outlets.maildir import Maildir
def hanging(call):
    def wait(*arguments, **options):
        while os.path.exists({str(hung)!r}):
            time.sleep(0.05)
        return call(*arguments, **options)
    return wait
spool.DISK_SECONDS = 2
Maildir.store, os.listdir = hanging(Maildir.store), hanging(os.listdir)
"""
    site.set({"smtp.next_hop_timeout_seconds": 2, "feedback.spool_dir": str(reports)})
    site.start(patched(code))
    hung.touch()
    assert site.send(HAM)[0] == 451
    wait_for(lambda: failing(site) == {"outlet", "spool"})
    wait_for(lambda: site.metric("outlet_up") == site.metric("spool_up") == 0)
    hung.unlink()
    wait_for(lambda: site.send(HAM)[0] == 250 and not failing(site))
    hung.touch()
    assert site.send(HAM)[0] == 451
    site.stop()


def test_readyz_follows_the_next_hop(site, sink):
    sink.answers = {"MAIL": "421 closing"}
    site.start()
    for parts in (set(), set(), {"outlet"}):
        assert (site.send(HAM)[0], failing(site)) == (451, parts)
    sink.answers = {}
    assert (site.send(HAM)[0], failing(site)) == (250, set())


async def test_a_hung_disk_is_given_no_more_work():
    disk, release, calls = Disk(0.05), threading.Event(), []
    for work in (release.wait, lambda: calls.append(1)):
        with pytest.raises(TimeoutError):
            await disk.run(work)
        await asyncio.sleep(0.01)
    release.set()
    assert not calls


async def test_a_reply_that_trickles_still_has_one_deadline():
    async def trickle(_, writer):
        while not writer.is_closing():
            writer.write(b"220-wait\r\n")
            await asyncio.sleep(0.02)

    server = await asyncio.start_server(trickle, "127.0.0.1", 0)
    _, connection = await asyncio.get_running_loop().create_connection(
        lambda: Connection(0.3), *server.sockets[0].getsockname()
    )
    with pytest.raises(TimeoutError, match="no reply in"):
        await asyncio.wait_for(connection.reply(), 20)
    server.close()


def test_mail_flows_while_nobody_reads_the_log_and_every_line_is_accounted_for(site, sink):
    small = (
        "import fcntl; fcntl.fcntl(2, fcntl.F_SETPIPE_SZ, 4096)\n"
        "from hamsift.system import standard_error; standard_error.BACKLOG_BYTES = 4096"
    )
    site.process = subprocess.Popen(
        [*patched(small), "serve"],
        stderr=subprocess.PIPE,
        env=site.environment(),
        start_new_session=True,
    )
    wait_for(lambda: is_listening(site.ports["smtp"]), "the daemon", 60)
    client = site.smtp()
    for _ in range(60):
        client.sendmail("a@x", "b@x", HAM)
    assert len(sink.received) == 60
    wait_for(lambda: site.metric("log_lines_dropped_total"))
    events = []

    def read():
        events.extend(json.loads(line)["event"] for line in site.process.stderr)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    wait_for(lambda: events.count("message") + site.metric("log_lines_dropped_total") == 60)
    site.process.terminate()
    reader.join(30)
    assert events[-1] == "stopped"


def test_the_backlog_of_the_log_is_written_at_exit():
    code = (
        "from hamsift.system import log\nfor n in range(5000): log.info('e', n=n)\nprint(flush=1)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        os.read(process.stdout.fileno(), 1)
        assert [json.loads(line)["n"] for line in process.stderr] == list(range(5000))
