"""A verdict names each list entry that did not decide it, and says why."""

import pytest

from hamsift.senders.known import Listing
from hamsift.senders.lists import add_listings
from hamsift.settings.schema import SITE
from tests.support.commands import run_command
from tests.support.people import letter, receive
from tests.support.scratch import on_sqlite

ANN, BEN, BOB, BOSS = "ann@site.test", "ben@site.test", "bob@far.example", "postmaster@site.test"
CASES = {
    "a forged sender": (
        [Listing(ANN, BOB, True)],
        (letter(BOB, "spam", dmarc="fail"), ANN),
        f"an allow entry ({BOB} is listed for {ANN}), because the site's server found",
    ),
    "a more specific entry": (
        [Listing(SITE, "@far.example", False), Listing(ANN, BOB, True)],
        (letter(BOB), ANN),
        "a block entry (@far.example is listed for the whole site), because a more specific",
    ),
    "an exempt recipient": (
        [Listing(SITE, BOB, False)],
        (letter(BOB), BOSS),
        f"a block entry ({BOB} is listed for the whole site), because the rule that decided",
    ),
    "a copy that is shared": (
        [Listing(ANN, BOB, False)],
        (letter(BOB), ANN, BEN),
        f"a block entry ({BOB} is listed for {ANN}), because all the recipients share one copy",
    ),
    "a forged sender, for one recipient of several": (
        [Listing(ANN, BOB, True), Listing(ANN, "@far.example", False)],
        (letter(BOB, dmarc="fail"), ANN, BEN),
        f"an allow entry ({BOB} is listed for {ANN}), because the site's server found",
    ),
}


@on_sqlite
@pytest.mark.parametrize("case", CASES)
async def test_the_page_the_command_and_the_api_name_the_entry(start_node, scratch, case):
    listings, mail, told = CASES[case]
    add_listings(scratch.configure(model__authserv_id="mx.site.test").train().learner, listings)
    verdict = receive(scratch, *mail)
    visitor = await (await start_node()).visitor()
    page = visitor.words(await visitor.get(f"/verdicts/{verdict.id}")).replace("&#39;", "'")
    assert f"Not applied: {told}" in page
    assert told in run_command(scratch.settings(), "explain", verdict.id).out
    entries = (await visitor.api("GET", f"/v1/verdicts/{verdict.id}"))["passed_over"]
    assert any(
        each["entry"] in told and told.split("because ")[1] in each["why"] for each in entries
    )
