"""Holds commands, settings, protocols and the library to surface.py."""

import ast
import contextlib
import inspect
import json
import re
import signal
import smtplib
import socket
import struct
import tomllib
import typing
from functools import reduce
from operator import attrgetter, getitem

import pytest

import hamsift_filters
from tests.peers.rabbitmq import running_broker
from tests.released import surface
from tests.released.page import Browser, field
from tests.released.shapes import Each, check
from tests.released.stored import lines
from tests.support.mail import forward, header, mail, text, write_mailbox
from tests.support.sink import DROP, Sink
from tests.support.site import Site, http
from tests.support.waiting import wait_for

QUEUE_ID = surface.MAIL_MESSAGE["queue_id"]
LABELS = ("spam", "ham", "phishing")


@pytest.fixture(scope="module")
def hop():
    hop = Sink()
    yield hop
    hop.stop()


@pytest.fixture(scope="module")
def live(tmp_path_factory, hop):
    """One trained daemon for the module. Each test uses mail of its own."""
    site = Site(tmp_path_factory.mktemp("live")).listen("lmtp", "milter", "spamd")
    site.set({"labels.phishing.junk": True, "spamd.allow_tell": True, "thresholds.spam": 0.98})
    try:
        yield site.relay_to(hop.port).train(LABELS).start()
    finally:
        site.kill()


def check_event(site, name, shape=None, **matching):
    def logged():
        return [event for event in site.events(name) if matching.items() <= event.items()]

    event = wait_for(logged, f"a {name} event with {matching}", 10)[-1]
    check(event, surface.EVERY_EVENT | (shape or surface.EVENTS[name]), name)


def check_message_event(site, inlet, verdict_id):
    check_event(site, "message", surface.MESSAGE_EVENTS[inlet], inlet=inlet, id=verdict_id)


def check_headers(raw, shape):
    check({name: header(raw, name) for name in shape}, shape)


def score(site, label, seed, query=""):
    status, verdict = site.api(f"/v1/score{query}", mail(label, seed), "message/rfc822")
    assert status == 200
    return verdict


def exchange(site, section, sent):
    with site.connect(section) as connection:
        connection.sendall(sent)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def spamd(site, method, raw, headers=""):
    head = f"{method} SPAMC/1.5\r\n{headers}Content-length: {len(raw)}\r\n\r\n"
    return exchange(site, "spamd", head.encode() + raw)


def symbols(site, raw):
    return spamd(site, "SYMBOLS", raw).decode().partition("\r\n\r\n")[2].strip().split(",")


@pytest.mark.parametrize("command", ["", *surface.FLAGS])
def test_flags(site, command):
    page = site.run(*command.split(), "--help").stdout
    offered = re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", page)
    pinned = f"--config --help {surface.FLAGS[command]}" if command else surface.PROGRAM_FLAGS
    assert set(pinned.split()) <= set(offered)


def test_exit_statuses(live):
    for command, status in surface.EXIT_STATUSES.items():
        live.run(*command.split(), status=status)
    live.run("stats", env={"HAMSIFT_WORKERS": "many"}, status=surface.BAD_SETTING_STATUS)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgresql://nobody@127.0.0.1:{deaf.getsockname()[1]}/none"
        live.run(
            "stats", env={"HAMSIFT_LEDGER__URL": url}, status=surface.LEDGER_OUT_OF_REACH_STATUS
        )


def test_json_about_the_model(live, tmp_path):
    (unseen := tmp_path / "unseen.eml").write_bytes(mail("spam", 100))
    check(live.json("score", unseen), surface.SCORED_FILE)
    check(live.json("explain", unseen), surface.EXPLAINED_FILE)
    check(live.json("features"), surface.FEATURES)
    check(stats := live.json("stats"), surface.STATS)
    rows = {(row["window"], row["basis"]) for row in stats["quality"]}
    assert {(window, basis) for window in surface.WINDOWS for basis in surface.BASES} <= rows


def test_json_about_reports(live):
    verdict_id = score(live, "ham", 101)["id"]
    receipt = live.json("report", "--spam", verdict_id, "--reporter", "ann")
    check(receipt, surface.RECEIPT | {"outcome": "learned"})
    check(live.json("explain", verdict_id), surface.EXPLANATION | {"reported": "spam"})
    check(lines(live, "reporters"), Each(surface.REPORTER))
    lesson = surface.LESSON | {"rank": "user", "source": "command", "reporter": "ann"}
    check(live.json("lessons", verdict_id), lesson)
    check(live.json("undo", verdict_id), lesson)


def test_json_of_evaluate(site, tmp_path):
    for label in surface.CLASSES:
        write_mailbox(tmp_path / label, label, range(40))
    entries = (f"{label} {label}/{n:05}.eml\n" for n in range(40) for label in surface.CLASSES)
    (index := tmp_path / "index").write_text("".join(entries))
    check(site.json("evaluate", index, "--compare"), surface.EVALUATION)


def test_settings_and_their_defaults(site):
    site.config.write_text("")
    settings = tomllib.loads(site.run("check").stdout)
    check(settings, surface.DEFAULTS)
    for section, key in (name.split(".") for name in surface.UNSET):
        assert key not in settings[section]


def test_settings_from_a_file_and_the_environment(site):
    site.set(surface.SETTABLE)
    environment = {"HAMSIFT_CONFIG": "/dev/null", "HAMSIFT_JSON__TEXT_FIELDS": "title,post.body"}
    settings = tomllib.loads(site.run("check", "--config", site.config, env=environment).stdout)
    for name, value in (surface.SETTABLE | {"json.text_fields": ["title", "post.body"]}).items():
        check(reduce(getitem, name.split("."), settings), value, name)


@pytest.mark.parametrize(("inlet", "protocol"), [("smtp", smtplib.SMTP), ("lmtp", smtplib.LMTP)])
def test_relayed_mail(live, hop, inlet, protocol):
    forged = "X-Spam-Flag: forged\r\nX-Spam-Status: forged\r\nX-Hamsift-Id: forged\r\n"
    for raw, headers in [
        (mail("spam", 102), surface.SPAM_HEADERS),
        (mail("ham", 102, forged), surface.HAM_HEADERS | surface.RENAMED_HEADERS),
    ]:
        with contextlib.closing(protocol("127.0.0.1", live.ports[inlet], "client.test")) as client:
            client.ehlo()
            assert client.docmd("XFORWARD", f"IDENT={QUEUE_ID}")[0] == 250
            client.sendmail("sender@far.test", "user@site.test", raw)
        check_headers(hop.received[-1].content, headers)
        check_message_event(live, inlet, header(hop.received[-1].content, "X-Hamsift-Id"))


@pytest.mark.parametrize(
    ("section", "seed", "source", "reporter"),
    [("feedback", 103, "mail", "ann@site.test"), ("smtp", 104, "public-mail", "(public)")],
)
def test_reports_by_mail(live, hop, section, seed, source, reporter):
    live.send(mail("spam", seed))
    live.send(
        forward("spam@localhost", hop.received[-1].content),
        "spam@localhost",
        "ann@site.test",
        section,
    )
    check_event(live, "report", source=source, reporter=reporter, outcome="learned")
    if section == "feedback":
        live.send(mail("spam", seed))
        check_headers(hop.received[-1].content, surface.REPORTED_HEADERS)


def test_a_deferral(live, hop, monkeypatch):
    monkeypatch.setattr(hop, "answers", {".": DROP})
    assert live.send(mail("ham", 105))[0] == 451
    check_event(live, "deferred")
    check_event(live, "message", surface.MESSAGE | {"fate": "deferred"}, fate="deferred")


def test_the_milter(live):
    frames = [
        b"O" + struct.pack(">III", 6, 0x1FF, 0x1FFFFF),
        b"DMi\0%b\0" % QUEUE_ID.encode(),
        b"M<sender@far.test>\0",
        b"R<user@site.test>\0",
        b"LSubject\0%b\0" % text("spam", 106, 4).encode(),
        b"N",
        b"B" + text("spam", 106).encode(),
        b"E",
    ]
    reply = exchange(live, "milter", b"".join(struct.pack(">I", len(f)) + f for f in frames))
    added = dict(re.findall("(X-[\\w-]+)\0 ?(.*?)\0", reply.decode("latin-1")))
    check(added, surface.SPAM_HEADERS)
    check_message_event(live, "milter", added["X-Hamsift-Id"])


def test_spamd(live):
    for label in LABELS:
        assert surface.SPAMD_SYMBOLS[label] in symbols(live, mail(label, 107))
    spam = mail("spam", 107)
    for method, pattern in surface.SPAMD_REPLIES.items():
        assert re.search(pattern, spamd(live, method, spam).decode()), method
    for method in ("PROCESS", "HEADERS"):
        tagged = spamd(live, method, spam).partition(b"\r\n\r\n")[2]
        check_headers(tagged, surface.SPAMD_HEADERS)
        check_message_event(live, "spamd", header(tagged, "X-Hamsift-Id"))
    told = spamd(live, "TELL", spam, "Message-class: spam\r\nSet: local\r\nUser: bob\r\n")
    assert b"DidSet: local\r\n" in told
    check_event(live, "report", source="spamd", reporter="bob")


def test_the_api(live):
    check(verdict := score(live, "ham", 108, "?message_id=post-108"), surface.VERDICT)
    check_message_event(live, "http", verdict["id"])
    by_id = {"id": verdict["id"]}
    for path, body, token, status, shape in [
        ("/v1/score", {"text": text("ham", 1), "author": "ann"}, "client", 200, surface.VERDICT),
        ("/v1/score", {"author": "ann"}, "client", 400, surface.ERROR | {"field": "text"}),
        (f"/v1/verdicts/{verdict['id']}", None, "admin", 200, surface.EXPLANATION),
        (f"/v1/verdicts/{surface.UNKNOWN_ID}", None, "admin", 404, surface.ERROR),
        ("/v1/feedback", {"label": "ham", "id": surface.UNKNOWN_ID}, "client", 404, surface.ERROR),
        ("/v1/feedback?rank=reviewer", {"label": "ham", **by_id}, "client", 403, surface.ERROR),
        ("/v1/counts", None, "admin", 200, surface.COUNTS),
        ("/v1/counts", None, "client", 403, surface.ERROR),
        ("/v1/openapi.json", None, "client", 200, surface.OPENAPI),
    ]:
        answer = live.api(path, body, token=token)
        assert answer[0] == status, (path, answer)
        check(answer[1], shape, path)
    for query, report, outcome in [
        ("", {"label": "spam", "reporter": "carl", **by_id}, "learned"),
        ("", {"label": "spam", "reporter": "carl", "message_id": "post-108"}, "unchanged"),
        ("?rank=reviewer", {"label": "ham", **by_id}, "replaced"),
        ("?rank=reviewer", {"label": "forget", **by_id}, "forgotten"),
    ]:
        receipt = live.api(f"/v1/feedback{query}", report, token="admin" if query else "client")[1]
        check(receipt, surface.RECEIPT | by_id | {"outcome": outcome})
    check_event(live, "report", source="api", reporter="carl")
    assert live.get("/v1/counts")[0] == 401
    for path, shape in surface.OPEN_ROUTES.items():
        status, body = live.get(path)
        assert status == 200
        check(json.loads(body), shape, path)


def test_the_pages(live):
    verdict_id, browser = score(live, "ham", 109)["id"], Browser(live)
    for path in surface.PAGES:
        assert "/sign-out" in browser.get(path.format(id=verdict_id)), path
    browser.post(f"/verdicts/{verdict_id}", label="spam")
    lesson = live.json("lessons", verdict_id)
    check(lesson, {"reporter": "(web)", "rank": "reviewer"})
    question = browser.post("/lessons/undo", lesson=lesson["lesson"])
    browser.post("/lessons/undo", lesson=lesson["lesson"], agreed=field(question, "agreed"))
    check_event(live, "undo")
    assert http(live.ports["http"], "/sign-in", b"token=wrong")[0] == 403
    check_event(live, "sign_in_refused")


def test_metrics(live):
    types = dict(re.findall(r"(?m)^# TYPE (\S+) (\S+)$", live.get("/metrics")[1].decode()))
    samples = live.samples()
    for name, (kind, labels) in surface.METRICS.items():
        assert types.get(name) == kind, name
        series = [s.labels for s in samples if s.name in (name, f"{name}_bucket")]
        assert series, name
        for label, values in labels.items():
            assert set(values) <= {each.get(label) for each in series}, (name, label)


def test_an_untrained_daemon_from_start_to_stop(site, live):
    check_event(live, "model_ready")
    site.listen("spamd").start()
    check_event(site, "ready")
    check_event(site, "model_not_ready")
    assert site.send(mail("ham", 1))[0] == 250
    (delivered,) = (site.data / "Maildir/new").iterdir()
    check_headers(delivered.read_bytes(), surface.UNTRAINED_MAILDIR_HEADERS)
    check_event(site, "message", surface.MESSAGE | {"note": "untrained"})
    assert surface.SPAMD_SYMBOLS["unsure"] in symbols(site, mail("ham", 1))
    for connections, event in [(100, "reloaded"), ("many", "reload_failed")]:
        site.set({"limits.connections": connections}).process.send_signal(signal.SIGHUP)
        check_event(site, event)
    site.stop()
    check_event(site, "draining")
    check_event(site, "stopped")


def test_queues(site):
    with running_broker() as broker:
        site.set({"amqp.url": broker.url, "labels.phishing.junk": True}).train().start()
        check_event(site, "amqp_up")
        client = broker.client("hamsift.")
        assert client.depth(*surface.QUEUES) == 0
        client.channel.queue_declare("hamsift.replies")

        def ask(queue, body, content_type=None, **properties):
            client.publish(queue, body, content_type, reply_to="hamsift.replies", **properties)
            return json.loads(client.take("replies")[1])

        moved = {"user_id": "tester", "expiration": "60000", "headers": {"CC": ["nowhere"]}}
        check(verdict := ask("messages", mail("spam", 100), **moved), surface.VERDICT)
        check(client.take("spam")[0].headers, surface.SORTED_HEADERS)
        check_message_event(site, "amqp", verdict["id"])
        report = json.dumps({"id": verdict["id"], "label": "ham", "reporter": "ann"})
        check(ask("feedback", report), surface.RECEIPT)
        check_event(site, "report", source="queue", reporter="ann")
        check(ask("messages", "{", "application/json"), surface.ERROR)
        check(client.take("dead")[0].headers, surface.DEAD_HEADERS)
        check_event(site, "dead_letter")


def test_the_library_exports():
    names = {name.partition(".")[0] for name in surface.SIGNATURES}
    assert {*names, *surface.CONSTANTS, "ModelKind"} <= set(hamsift_filters.__all__)
    check({name: getattr(hamsift_filters, name) for name in surface.CONSTANTS}, surface.CONSTANTS)
    assert set(typing.get_args(hamsift_filters.ModelKind)) >= surface.MODEL_KINDS


@pytest.mark.parametrize(("name", "parameters"), surface.SIGNATURES.items(), ids=surface.SIGNATURES)
def test_a_call_to_the_library_still_means_the_same(name, parameters):
    pinned = ast.parse(f"lambda {parameters}: 0", mode="eval").body.args
    names = [argument.arg for argument in pinned.args]
    required = names[: len(names) - len(pinned.defaults)]
    signature = inspect.signature(attrgetter(name)(hamsift_filters))

    assert signature.bind(*names).arguments == {each: each for each in names}
    signature.bind(**dict.fromkeys(required))
    signature.bind(**dict.fromkeys(names))
    for each, node in zip(names[len(required) :], pinned.defaults, strict=True):
        if (default := ast.literal_eval(node)) is not ...:
            assert signature.parameters[each].default == default, each
