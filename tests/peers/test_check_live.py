import os
import socket
import threading

import pytest

from tests.peers.dovecot import HAMSIFT_USER, REPORT_GROUP, running_dovecot
from tests.support.commands import run_command
from tests.support.ports import free_port
from tests.support.setting_up import settings_of


def check(site, settings, *options):
    return run_command(settings_of(site.settings | settings), "check", "--live", *options)


def test_a_sound_site_passes_and_nothing_is_made_or_sent(site, sink):
    result = check(site, {"smtp.next_hop": f"127.0.0.1:{sink.port}"})
    assert (result.status, result.out.count("ok ")) == (0, 2), result.out
    assert not site.data.exists()
    assert not sink.received


def test_peers_that_are_down_or_hung_fail_without_showing_a_password(site):
    with socket.create_server(("127.0.0.1", 0)) as hung:
        for port, said in ((free_port(), "refused"), (hung.getsockname()[1], "no answer in 1 s")):
            peers = {
                "smtp.next_hop": f"127.0.0.1:{port}",
                "amqp.url": f"amqp://ann:sesame@127.0.0.1:{port}/",
                "ledger.url": f"postgresql://ann:sesame@127.0.0.1:{port}/x",
            }
            result = check(site, peers, "--timeout", 1 if "answer" in said else 10)
            assert (result.status, result.out.count("FAILED")) == (69, 3)
            assert said in result.out.splitlines()[0]
            assert "sesame" not in result.out + result.err


def test_a_next_hop_of_another_protocol_or_hamsift_itself_fails(site):
    with socket.create_server(("127.0.0.1", 0)) as imap:
        threading.Thread(target=lambda: imap.accept()[0].sendall(b"* OK\r\n"), daemon=True).start()
        result = check(site, {"smtp.next_hop": f"127.0.0.1:{imap.getsockname()[1]}"})
    assert "was not SMTP" in result.out
    result = check(site.start(), {"smtp.next_hop": f"localhost:{site.ports['smtp']}"})
    assert "in a loop" in result.out
    assert "has format" in result.out


def test_the_brokers_login_and_queues(site, broker):
    settings = {"amqp.url": broker.url, "amqp.queue_prefix": "unmade."}
    assert "will make queue unmade.messages" in check(site, settings).out
    assert "no queue unmade.messages" in check(site, settings | {"amqp.declare": "false"}).out
    assert "no such virtual host" in check(site, {"amqp.url": f"{broker.url}mistyped"}).out


def test_classic_and_quorum_queues_that_can_drop_messages_fail(site, broker):
    client = broker.client("dropping.")
    quorum, short = {"x-queue-type": "quorum"}, {"x-max-length": 5}
    keeping = {
        "messages": quorum | {"x-delivery-limit": 2**31 - 1},
        "feedback": short | {"x-overflow": "reject-publish", "x-single-active-consumer": True},
        "dead": {"x-message-ttl": 9000, "x-dead-letter-exchange": "", "x-max-priority": 3},
    }
    for queue, arguments in keeping.items():
        client.declare(queue, arguments)
    client.publish_safely("feedback", {"kept": b"kept"})
    settings = {"amqp.url": broker.url, "amqp.queue_prefix": "dropping."}
    result = check(site, settings)
    assert (result.status, "drop messages" in result.out) == (0, False), result.out
    assert client.take("feedback")[1] == b"kept"

    client.declare("ham", quorum | {"x-delivery-limit": 20})
    client.declare("spam", short)
    client.channel.queue_declare("dropping.unsure")
    client.channel.queue_delete("dropping.messages")
    client.declare("messages", quorum)
    client.channel.queue_delete("dropping.dead")
    client.declare("dead", {"x-message-ttl": 9000})
    result = check(site, settings)
    assert result.status == 69
    for said in ("x-delivery-limit is 20", "maximum length", "not durable", "x-message-ttl"):
        assert said in result.out
    assert ("default delivery limit" in result.out) != client.broker_version.startswith("3.")


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes on other accounts")
def test_the_spool_and_the_socket_are_tried_as_those_who_use_them(site):
    with running_dovecot() as dovecot:
        settings = {
            "data_dir": dovecot.spool.parent,
            "feedback.spool_dir": dovecot.spool,
            "smtp.next_hop": f"unix:{dovecot.home}/run/lmtp-hamsift",
            "smtp.next_hop_protocol": "lmtp",
        }

        def said(*options, **changes):
            return check(site, settings | changes, "--report-group", REPORT_GROUP, *options).out

        assert said().count(f", as {HAMSIFT_USER}: ") == 3
        assert "FAILED" not in said()
        assert "may not speak SMTP" in said(**{"smtp.next_hop_protocol": "smtp"})
        assert said("--user", "bin").count("FAILED") == 3
        dovecot.spool.chmod(0o755)
        assert "cannot read them" in said()
        assert "cannot leave reports. Apply" in said()
        dovecot.spool.chmod(0o3777)
        dovecot.spool.parent.chmod(0o711)
        assert "any local user" in said()
