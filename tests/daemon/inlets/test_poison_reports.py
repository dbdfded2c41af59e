"""A message that was passed on unscored may well be reported next."""

from hamsift.system.poison import FATAL_DEATHS, key_of
from tests.support.mail import mail
from tests.support.waiting import wait_for

RAW = mail("spam", 1)


def test_no_inlet_reads_a_report_that_has_killed_workers(site):
    spool, in_hand = site.folder / "spool", site.data / "in-hand"
    spool.mkdir()
    in_hand.mkdir(parents=True)
    (in_hand / f"{key_of('report', RAW).hex()}.suspect").write_bytes(bytes(FATAL_DEATHS))
    (spool / "1").write_bytes(b"spam\nuser\n" + RAW)
    site.listen("spamd").set({"feedback.spool_dir": str(spool), "spamd.allow_tell": True}).start()

    wait_for((spool / "1.bad").exists)
    assert site.api("/v1/feedback?label=spam", RAW, "message/rfc822")[0] == 422
    assert site.send(RAW, "spam@localhost", section="feedback")[0] // 100 != 4
    with site.connect("spamd") as spamd:
        head = f"TELL SPAMC/1.5\r\nMessage-class: spam\r\nSet: local\r\nContent-length: {len(RAW)}"
        spamd.sendall(f"{head}\r\n\r\n".encode() + RAW)
        assert b"workers died" in spamd.recv(1000)
    assert site.metric("poison_messages_total") == 4
    assert site.metric("model_lessons") == 0
