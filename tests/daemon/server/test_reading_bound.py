"""What becomes of messages and reports that cost too much to read, or crash the reader."""

import base64
import subprocess
import sys

from tests.support.flawed import DEADLY, ENDLESS, FLAWED_HAMSIFT
from tests.support.mail import forward, header, mail, text, untagged, write_mailbox
from tests.support.outlook import looping_msg_file
from tests.support.waiting import wait_for


def test_a_mail_that_overruns_is_judged_on_its_words_and_delivered(site, sink):
    body = f"<p>{ENDLESS}<p>{text('spam', 1)}"
    raw = mail("spam", 1000, "Content-Type: text/html\r\n", body)
    assert site.train().start(FLAWED_HAMSIFT).send(raw)[0] == 250
    assert untagged(sink.wait(1).content) == raw
    assert header(sink.wait(1).content, "X-Spam-Flag") == "YES"
    assert site.metric("poison_messages_total") == len(site.events("poison_message")) == 1


def test_html_that_would_fill_the_memory_is_judged_on_its_words(site, sink):
    # The parser copies every <b> that is left open into every paragraph.
    left_open = "".join(f"<b id={number}>\r\n" for number in range(2000))
    body = f"<p>{left_open}" + "<p>.\r\n" * 4000 + text("spam", 1)
    raw = mail("spam", 1000, "Content-Type: text/html\r\n", body)
    assert site.train().start().send(raw)[0] == 250
    assert untagged(sink.wait(1).content) == raw
    assert header(sink.wait(1).content, "X-Spam-Flag") == "YES"


def test_a_mail_that_crashes_the_reader_goes_on_and_the_worker_lives(site, sink):
    raw = mail("ham", 1, body=DEADLY)
    assert site.start(FLAWED_HAMSIFT).send(raw)[0] == 250
    assert untagged(sink.wait(1).content) == raw
    assert "note=unscored" in header(sink.wait(1).content, "X-Spam-Status")
    assert site.send(mail("ham", 2))[0] == 250
    assert "note=untrained" in header(sink.wait(2).content, "X-Spam-Status")


def test_a_command_reads_within_the_same_bound(site):
    raw = mail("spam", 1000, "Content-Type: text/html\r\n", f"<p>{ENDLESS} {text('spam', 1)}")
    scored = site.train().run("score", "-", stdin=raw.decode(), command=FLAWED_HAMSIFT)
    assert scored.stdout.startswith("spam")


def test_an_outlook_file_that_loops_is_refused_with_the_reason(site, sink):
    attached = base64.encodebytes(looping_msg_file()).replace(b"\n", b"\r\n")
    report = forward("spam@localhost", attached).replace(
        b"message/rfc822", b"application/vnd.ms-outlook\r\nContent-Transfer-Encoding: base64"
    )
    assert site.start().send(report, "spam@localhost")[0] // 100 != 4
    assert "too costly" in site.events("report")[0]["reason"]
    assert site.send(mail("ham", 1))[0] == 250


def test_every_inlet_refuses_a_report_that_cannot_be_read(site):
    raw, spool = mail("spam", 1, body=DEADLY), site.folder / "spool"
    spool.mkdir()
    (spool / "1").write_bytes(b"spam\nuser\n" + raw)
    site.listen("spamd").set({"feedback.spool_dir": str(spool), "spamd.allow_tell": True})
    site.start(FLAWED_HAMSIFT)

    wait_for((spool / "1.bad").exists)
    assert site.api("/v1/feedback?label=spam", raw, "message/rfc822")[0] == 422
    by_mail = forward("spam@localhost", raw)
    assert site.send(by_mail, "spam@localhost", section="feedback")[0] // 100 != 4
    with site.connect("spamd") as spamd:
        head = f"TELL SPAMC/1.5\r\nMessage-class: spam\r\nSet: local\r\nContent-length: {len(raw)}"
        spamd.sendall(f"{head}\r\n\r\n".encode() + raw)
        assert b"too costly" in spamd.recv(1000)
    assert site.metric("poison_messages_total") == 4
    assert site.metric("model_lessons") == 0


def test_json_that_would_fill_the_memory_is_refused(site):
    body = b'{"text":"hi","x":[' + b"[[]]," * 9_000_000 + b"0]}"
    status, answer = site.start().api("/v1/score", body, "application/json")
    assert (status, answer["field"]) == (422, "body")
    assert site.api("/v1/score", {"text": "hi"})[0] == 200


def test_a_command_keeps_the_order_of_many_mails_around_a_costly_one(site):
    folder = write_mailbox(site.train().folder / "many", "ham", range(1000, 1400))
    paths = sorted(folder.iterdir())
    body = f"<p>{ENDLESS} {text('spam', 1)}"
    paths[200].write_bytes(mail("spam", 1000, "Content-Type: text/html\r\n", body))
    lines = site.run("score", *paths, command=FLAWED_HAMSIFT).stdout.splitlines()
    expected = [("spam" if path == paths[200] else "ham", str(path)) for path in paths]
    assert [(line.split()[0], line.split()[-1]) for line in lines] == expected


def test_score_and_train_start_without_the_daemon():
    script = (
        "import sys, hamsift.cli.main, hamsift.cli.scoring, hamsift.cli.train; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "hamsift.cli.train" in loaded
    assert {"asyncio", "aiohttp", "prometheus_client", "hamsift.service"}.isdisjoint(loaded)
