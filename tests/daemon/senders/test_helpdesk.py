"""The helpdesk's correction of a verdict that one or several recipients got."""

import pytest

from tests.support.people import letter, outcome, receive
from tests.support.scratch import on_sqlite

pytestmark = on_sqlite

ANN, BEN, NEWS = "ann@site.test", "ben@site.test", "news@far.example"


@pytest.mark.parametrize(("recipients", "form"), [([BEN], {}), ([ANN, BEN], {"place": "2"})])
async def test_the_page_says_for_whom_a_correction_decides(node, scratch, recipients, form):
    path = f"/verdicts/{receive(scratch.train(), letter(NEWS), *recipients).id}"
    helpdesk = await node.holder("hal", "helpdesk")
    await helpdesk.catch_up()
    assert ('name="place"' in await helpdesk.get(path)) == bool(form)
    page = await helpdesk.post(path, label="spam", **form)
    assert f"this sender for {BEN}, and copies for {BEN}" in helpdesk.words(page)
    scratch.learner.follow()
    assert outcome(scratch, letter(NEWS, seed=101), BEN) == ("spam", "personal")
    assert receive(scratch, letter(NEWS), ANN).note is None


async def test_of_several_recipients_the_api_acts_only_for_one_that_is_named(node, scratch):
    report = {"id": receive(scratch.train(), letter(NEWS), ANN, BEN).id, "label": "spam"}
    helpdesk = await node.holder("hal", "helpdesk")
    for named, whom in (({}, "nobody"), ({"reporter": BEN}, "recipient")):
        receipt = await helpdesk.api("POST", "/v1/feedback", body=report | named)
        assert (receipt["sender_for"], receipt["copies_for"]) == (whom, whom)
    scratch.learner.follow()
    assert outcome(scratch, letter(NEWS, seed=101), BEN) == ("spam", "personal")
    assert receive(scratch, letter(NEWS), ANN).note is None
    await helpdesk.api("POST", "/v1/feedback", body=report | {"label": "ham", "reporter": ANN})
    scratch.learner.follow()
    labels = [outcome(scratch, letter(NEWS, seed=102), user) for user in (ANN, BEN)]
    assert labels == [("ham", "personal"), ("spam", "personal")]
