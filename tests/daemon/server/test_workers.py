import os
import signal
import socket

from tests.support.mail import header, mail
from tests.support.ports import is_listening
from tests.support.waiting import wait_for


def test_workers_share_the_port_the_lessons_and_the_metrics(site, sink):
    site.set({"workers": 2}).train().start()
    site.through_each_worker(lambda: site.send(mail("ham", 100)))
    site.run("report", "--spam", header(sink.wait(1).content, "X-Hamsift-Id"))

    def flags():
        site.through_each_worker(lambda: site.send(mail("ham", 100)))
        return [header(message.content, "X-Spam-Flag") for message in sink.received[-2:]]

    wait_for(lambda: flags() == ["YES", "YES"])
    counted = site.through_each_worker(lambda: site.metric("messages_total"))
    assert counted == [len(sink.received)] * 2
    site.stop()
    assert not list(site.folder.glob("hamsift-*"))


def test_a_dead_worker_is_replaced_with_back_off_and_its_counts_stay(site, sink, tmp_path):
    site.set({"workers": 2, "spamd.listen": f"unix:{tmp_path}/s"}).start()
    site.through_each_worker(lambda: site.send(mail("ham", 1)))
    for deaths, how in enumerate([signal.SIGKILL, signal.SIGTERM, signal.SIGKILL], 1):
        os.kill(site.worker_pids()[0], how)
        wait_for(lambda n=deaths: len(site.events("ready")) == 2 + n, "a new worker")
    assert [event["restart_in_seconds"] for event in site.events("worker_died")] == [0.1, 0.2, 0.4]
    assert (site.metric("messages_total"), site.metric("worker_restarts_total")) == (2, 3)
    assert site.send(mail("ham", 2))[0] == 250
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(f"{tmp_path}/s")
        client.sendall(b"PING SPAMC/1.5\r\n\r\n")
        assert b"PONG" in client.recv(100)


def test_workers_do_not_outlive_a_killed_supervisor(site):
    site.set({"workers": 2}).start()
    site.process.kill()
    wait_for(lambda: len(site.events("stopped")) == 2)
    wait_for(lambda: not is_listening(site.ports["smtp"]))
