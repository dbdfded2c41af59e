"""Replies and traps behind Postfix, and the nightly timers as systemd reads them."""

import subprocess

import pytest

from tests.peers.postfix import running_postfix
from tests.peers.programs import require
from tests.support.mail import header
from tests.support.ordinary_use import BOB, TRAP, answer_to, lessons_from
from tests.support.people import letter
from tests.support.ports import free_port
from tests.support.site import HAMSIFT
from tests.support.waiting import wait_for

ALICE = "alice@site.test"


@pytest.mark.parametrize("way", ["milter", "content-filter"])
def test_an_answer_teaches_ham_and_a_trap_spam(site, sink, way):
    site.set({"feedback.trap_addresses": [TRAP]}).listen("milter", "outgoing")
    if way == "milter":
        server = running_postfix(sink.port, setup=[site.settings, "--way", way])
    else:
        ports = {10025: site.ports["smtp"], 10026: free_port(), 10028: site.ports["outgoing"]}
        site.relay_to(ports[10026])
        server = running_postfix(sink.port, [way, "outgoing"], ports)
    with server as postfix:
        site.start()
        with postfix.session() as client:
            client.sendmail(BOB, ALICE, letter(BOB))
            good = sink.wait(1).content
            client.sendmail("eve@bad.example", TRAP, letter("eve@bad.example", "spam"))
            bad = sink.wait(2).content
        with postfix.session(login="alice") as client:
            client.sendmail(ALICE, BOB, answer_to(good, ALICE))
        assert b"X-Hamsift-Id" not in sink.wait(3).content
        assert [*wait_for(lambda: lessons_from(site, "reply"))] == [header(good, "X-Hamsift-Id")]
        assert [*wait_for(lambda: lessons_from(site, "trap"))] == [header(bad, "X-Hamsift-Id")]


def test_systemd_accepts_the_timers(site, tmp_path):
    analyze, folder = require("systemd-analyze"), tmp_path / "units"
    site.run("setup", "systemd", "--mailboxes", "/srv/100% mail", "--output", folder)
    train = (folder / "hamsift-train.service").read_text()
    assert f'ExecStart={HAMSIFT} train --mailboxes "/srv/100%% mail"\n' in train
    units = sorted(folder.glob("hamsift-*"))
    assert len(units) == 4
    result = subprocess.run([analyze, "verify", *units], capture_output=True, text=True)
    assert (result.returncode, "hamsift-" in result.stderr) == (0, False), result.stderr
    for script in ("apply.sh", "undo.sh"):
        assert all(unit.name in (folder / script).read_text() for unit in units)
