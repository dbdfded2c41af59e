"""The verdict of a filter before us: reading it, letting it stand, and comparing it with ours."""

import re

import pytest

from hamsift.core.content.tagging import CHUNK_BYTES, issued_id
from hamsift.core.content.upstream import STOCK_FLAGS, flag_in
from hamsift.core.ledger import verdicts
from hamsift.core.message import Envelope, Incoming, Inlet
from hamsift.core.report import Rank
from hamsift.core.verdict import Fate
from hamsift.features import FEATURES
from hamsift.quality import shadow
from hamsift.system.errors import SettingsError
from hamsift_filters import read_mail
from tests.support.commands import run_command
from tests.support.mail import mail
from tests.support.scratch import on_sqlite


@pytest.mark.parametrize(
    ("head", "flagged"),
    [
        ("X-Spam: Yes", True),
        ("x-spam:\r\n\tyes", True),
        ("X-Spam-Flag: NO\r\nX-Spam-Flag: YES", True),
        ("X-Spam-Status: Yes, score=9.1 tagged_above=2 required=6.31", True),
        ("X-Rspamd-Action: rewrite subject", True),
        ("X-Spamd-Result: default: True [16.00 / 15.00];", True),
        ("X-Spam-Status: No, tests=BAYES_00\r\nX-Rspamd-Action: no action", False),
        ("Subject: X-Spam: Yes\r\n X-Spam: Yes", False),
        ("A: b\r\n\r\nX-Spam: Yes", False),
    ],
)
def test_stock_headers(head, flagged):
    assert bool(flag_in(mail("ham", 1, f"{head}\r\n"), STOCK_FLAGS)) == flagged


def test_padding_does_not_bury_their_verdict():
    for size in range(2 * CHUNK_BYTES - 20, 2 * CHUNK_BYTES + 2):
        assert flag_in(b"A: %b\r\nX-Spam: Yes\r\n\r\n" % (b"x" * size), STOCK_FLAGS)


def test_the_id_that_haraka_copied_beats_a_planted_one():
    planted, ours = "0" * 32, "1" * 32
    head = f"X-Hamsift-Id: {planted}\r\nX-Spam-Hamsift-Id: {ours}\r\n"
    assert issued_id(mail("ham", 1, head)) == ours


@on_sqlite
@pytest.mark.parametrize(
    ("settings", "junked"),
    [
        ({}, []),
        ({"upstream__filter": "Rspamd"}, ["X-Spam: Yes"]),
        ({"upstream__filter": "amavis"}, ["X-Spam-Flag: YES"]),
        ({"upstream__headers": "X-Gate: bulk mail, X-B: 1"}, ["X-Gate: Bulk mail"]),
        ({"upstream__filter": "rspamd", "shadow": True}, []),
    ],
)
async def test_only_the_sites_own_headers_junk_mail(scratch, start_node, settings, junked):
    scratch.train()
    service = (await start_node(**settings)).service
    for inlet in Inlet:
        for head in ("X-Spam: Yes", "X-Spam-Flag: YES", "X-Gate: Bulk mail", "X-Spam: No"):
            raw = mail("ham", 100, f"{head}\r\n")
            decision = await service.check(Incoming(inlet, raw, len(raw)))
            assert decision.junk == (decision.note == "upstream") == (head in junked)
    raw = mail("spam", 100, "X-Spam: No\r\nX-Spam-Flag: NO\r\n")
    ((decision, _),) = await service.check_each(Incoming(Inlet.LMTP, raw, len(raw)))
    assert decision.junk


@on_sqlite
def test_a_header_needs_its_value(scratch):
    with pytest.raises(SettingsError, match="a name and a value"):
        scratch.settings(upstream__headers="X-Spam-Flag")


def audit(scratch, seeds, ours, theirs, truth, chance=1.0, *, shadowed=True, rank=Rank.REVIEWER):
    envelope = Envelope(upstream_flag="X-Spam: Yes" * (theirs == "spam"))
    for seed in seeds:
        decision = scratch.learner.policy.judge(read_mail(mail(ours, seed)), envelope)
        draw = verdicts.Draw(1, chance, True)
        row = verdicts.row_for(decision, Inlet.SMTP, envelope, Fate.PASSED, draw)
        verdicts.store(
            scratch.learner.db, [row._replace(label=ours, shadowed=int(shadowed))], FEATURES
        )
        scratch.report(decision, truth, rank=rank)


async def test_the_audit_says_who_was_right(scratch, visitor):
    audit(scratch, range(9), "spam", "ham", "spam", 0.25)
    audit(scratch, [20], "spam", "spam", "spam")
    audit(scratch, [21], "spam", "ham", "ham", shadowed=False)
    audit(scratch, [22], "spam", "ham", "ham", rank=Rank.USER)
    assert shadow.standings(scratch.view())["all"][:2] == (9, 9)
    assert "too few answers" in await visitor.get("/shadow")
    audit(scratch, range(10, 14), "spam", "ham", "ham")
    audit(scratch, range(10), "ham", "spam", "spam")
    standings = shadow.standings(scratch.view())
    assert [each.we_were_right for each in standings.values()] == [36 / 40, 0, 36 / 50]
    assert standings["only_theirs"].upper == pytest.approx(0.2129, abs=1e-4)
    assert re.search(
        r"All disagreements 23 15 \d+ to \d+ %", visitor.words(await visitor.get("/shadow"))
    )
    assert "72.00 %" in run_command(scratch.settings(), "stats").out
