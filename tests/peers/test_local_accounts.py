"""An account on the mail server cannot report in another user's name."""

import contextlib
import os
import pwd
import shutil
import smtplib
import socket

import pytest

from tests.peers.postfix import running_postfix
from tests.peers.programs import open_folder
from tests.support.mail import forward, mail
from tests.support.ports import free_port
from tests.support.waiting import wait_for

ANN, REPORTS = "ann@site.test", "spam@site.test"
pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="it takes on other accounts")


def report(seed):
    return forward(REPORTS, mail("spam", seed), sender=ANN)


def reporter_of(site, number):
    wait_for(lambda: len(site.events("report")) >= number, "the report")
    event = site.events("report")[number - 1]
    return event["reporter"] if event["outcome"] == "learned" else None


@contextlib.contextmanager
def client_of(account, address):
    os.seteuid(pwd.getpwnam(account).pw_uid)
    try:
        connection = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
        connection.connect(address)
    finally:
        os.seteuid(0)
    with smtplib.SMTP(local_hostname="mx.site.test") as client:
        client.sock = connection
        client.getreply()
        yield client


def test_only_a_trusted_account_names_the_reporter_on_a_port_or_a_socket(site, sink):
    with open_folder() as folder:
        site.listen("outgoing").relay_to(sink.port)
        site.set({"feedback.listen": f"unix:{folder}/reports", "feedback.spam_address": REPORTS})
        site.set({"feedback.trusted_accounts": "daemon"}).start()
        number = 0
        for address in (("127.0.0.1", site.ports["outgoing"]), f"{folder}/reports"):
            for account, reporter in (("nobody", None), ("daemon", ANN), ("root", ANN)):
                with client_of(account, address) as client:
                    client.sendmail(ANN, REPORTS, report(number := number + 1))
                assert reporter_of(site, number) == reporter, (address, account)
    assert [event["account"] for event in site.events("account_not_trusted")] == ["nobody"] * 2


def test_only_a_trusted_account_names_the_reporter_to_sendmail(site, sink):
    site.listen("outgoing").relay_to(free_port())
    site.set({"feedback.spam_address": REPORTS, "feedback.trusted_accounts": "postfix daemon"})
    with running_postfix(sink.port, setup=[site.start().settings]) as postfix:
        # Only root may use a private Postfix's sendmail. Postfix goes by the owner of the file.
        postfix.control("stop")
        claim = b"Received: by mx.site.test (Postfix, from userid 0)\r\n"
        for seed, account in enumerate(["nobody", "daemon"]):
            postfix.sendmail(claim + report(seed), [REPORTS], ANN)
            (dropped,) = (p for p in postfix.home.glob("queue/maildrop/*") if p.owner() == "root")
            shutil.chown(dropped, account)
        postfix.control("start")
        assert {reporter_of(site, 1), reporter_of(site, 2)} == {None, ANN}
    assert [event["account"] for event in site.events("account_not_trusted")] == ["nobody"]
