from concurrent.futures import ThreadPoolExecutor

import pytest

from hamsift.core.ids import key_of
from hamsift.store.fact_kinds import FactKind
from tests.daemon.sources.test_whole_server import put, sent
from tests.peers.postgresql import PASSWORD
from tests.support.mail import forward, header, mail
from tests.support.site import Site
from tests.support.waiting import wait_for


@pytest.fixture
def other(tmp_path, sink):
    site = Site(tmp_path / "other").relay_to(sink.port)
    yield site
    site.kill()


@pytest.fixture
def nodes(site, other, postgresql):
    url = postgresql.new_database()
    return [node.set({"ledger.url": url}) for node in (site, other)]


def label_at(node, raw):
    return node.api("/v1/score", raw)[1]["label"]


def test_feedback_at_one_node_corrects_a_verdict_from_another(nodes, sink):
    first, second = nodes
    first.train().start()
    second.start()
    assert second.metric("model_ready") == 1
    first.send(mail("ham", 100))
    report = {"id": header(sink.wait(1).content, "X-Hamsift-Id"), "label": "spam"}
    assert second.api("/v1/feedback", report)[1]["copies_for"] == "recipient"
    assert second.api("/v1/feedback?rank=reviewer", report, token="admin")[0] == 200
    wait_for(lambda: label_at(first, mail("ham", 100)) == "spam")
    missed = {"basis": "labelled", "window": "1h", "outcome": "false_negative"}
    assert [node.metric("confusion_messages", **missed) for node in nodes] == [1, 1]


def test_lessons_from_both_nodes_at_once_are_never_skipped(nodes):
    for node in nodes:
        node.start()

    def teach(seed):
        label = ("spam", "ham")[seed % 3 == 0]
        return nodes[seed % 2].api(
            f"/v1/feedback?label={label}", mail(label, seed), "message/rfc822"
        )

    with ThreadPoolExecutor(8) as pool:
        assert {answer["outcome"] for _, answer in pool.map(teach, range(120))} == {"learned"}
    rebuilt = nodes[0].digest()
    for node in nodes:
        wait_for(lambda node=node: node.live_digest() == rebuilt, "the node's counts")


def test_mail_flows_and_feedback_waits_while_the_database_is_down(nodes, sink, postgresql):
    first, second = nodes
    first.train().start()
    postgresql.kill()
    try:
        assert first.send(mail("spam", 100))[0] == 250
        delivered = sink.wait(1).content
        assert header(delivered, "X-Spam-Flag") == "YES"
        report = forward("ham@localhost", delivered)
        assert first.send(report, "ham@localhost")[0] == 451
        wait_for(lambda: first.metric("ledger_up") == 0)
        assert second.start().send(mail("spam", 101))[0] == 451
        failure = first.run("stats", status=75).stderr
    finally:
        postgresql.start()
    assert "learned" in wait_for(
        lambda: (reply := second.send(report, "ham@localhost"))[0] == 250 and reply[1]
    )
    assert second.metric("model_ready") == 1
    assert PASSWORD not in failure + first.log_file.read_text() + first.run("check").stdout


def test_one_command_moves_a_ledger_to_postgresql_and_backup_brings_it_back(
    site, other, sink, postgresql, tmp_path
):
    site.train().start().send(mail("ham", 100, body="a NUL \0 in the text"))
    site.stop()
    before = (site.digest(), site.json("stats"))
    site.set({"ledger.url": postgresql.new_database()})
    site.run("restore", site.data / "ledger.sqlite3")
    (site.data / "ledger.sqlite3").unlink()
    assert (site.digest(), site.json("stats")) == before
    site.run("report", "--spam", header(sink.wait(1).content, "X-Hamsift-Id"))
    site.run("backup", tmp_path / "backup")
    other.run("restore", tmp_path / "backup")
    assert other.digest() == site.digest() != before[0]


def test_text_that_postgresql_cannot_hold_does_not_stop_the_ledger(nodes):
    node = nodes[0].start()
    odd = [
        (b"Subject: a\0b \xff\r\nFrom: =?utf-16?b?ANg=?= \0\r\n\r\n\0", "message/rfc822"),
        (b"a\0b", "text/plain"),
        (b'{"text": "a\\u0000b", "author": "\\u0000"}', "application/json"),
    ]
    for body, content_type in odd:
        verdict = node.api("/v1/score", body, content_type)[1]
        report = {"id": verdict["id"], "label": "spam", "reporter": "a\0b"}
        assert node.api("/v1/feedback", report)[1]["outcome"] == "learned"


def test_imports_undone_at_both_nodes_at_once_leave_no_correspondent(nodes):
    for node, names in zip(nodes, ("ab", "bc"), strict=True):
        for name in names:
            folder = node.folder / "vmail/site.test/ann/Maildir"
            put(folder, mail("ham", 1))
            put(folder / ".Sent", sent(f"{name}@far.example", name))
        node.run("train", "--mailboxes", node.folder / "vmail")
    sql = f"SELECT key FROM facts WHERE kind = {FactKind.CORRESPONDENT} AND value IS NOT NULL"
    writers = "ann@site.test", "a.n@site.test"
    expected = {(key_of(writer, f"{name}@far.example"),) for writer in writers for name in "abc"}
    assert {*nodes[0].sql(sql)} == expected
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda node, number: node.run("undo", "--import", number), nodes, "12"))
    assert nodes[0].sql(sql) == []
