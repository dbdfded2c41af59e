"""A site on which every rule has work to do. Most rules cost nothing until they know something."""

import contextlib
from collections import Counter

from hamsift.senders.identity import server_of
from hamsift_filters.message import read_mail
from tests.bench.load import RECIPIENT, send
from tests.support.waiting import wait_for

SEEN = 300
REPORTS = 20
CAMPAIGNS = 10
SETTINGS = {
    "thresholds.spam": None,
    "upstream.filter": "rspamd",
    "feedback.trap_addresses": ["trap@site.test"],
    "digest.sender": "postmaster@site.test",
    "digest.url": "https://junk.site.test",
}


@contextlib.contextmanager
def site_with_every_rule(corpus, folder, next_hop):
    """The site is trained, relays to the next hop, and is not running."""
    settings = SETTINGS | {"model.authserv_id": _usual_server(corpus)}
    with corpus.trained_site(folder, settings=settings) as site:
        site.listen("outgoing", "digest").relay_to(next_hop.port)
        site.run("allow", "friend.test")
        site.run("block", "foe.test")
        site.run("block", "--author", "foe")
        site.start()
        sent = b"From: %b\r\nMessage-ID: <1@site.test>\r\n\r\nHello\r\n" % RECIPIENT
        assert site.send(sent, "ann@friend.test", RECIPIENT.decode(), "outgoing")[0] == 250
        # Each comes twice, so that any corpus has campaigns.
        send(site.ports["smtp"], corpus.wires[:SEEN] * 2)
        _report_and_label(site)
        site.stop()
        yield site


def _usual_server(corpus):
    """Sender checks are read only if they come from the server that the site names."""
    servers = Counter(server_of(read_mail(path.read_bytes())) for path in corpus.unseen(SEEN))
    return next((server for server, _ in servers.most_common() if server), "mx.site.test")


def _report_and_label(site):
    wait_for(lambda: len(site.events("message")) >= 2 * SEEN, "the verdicts")
    for event in site.events("message")[:REPORTS]:
        report = {"id": event["id"], "label": "spam", "reporter": RECIPIENT.decode()}
        assert site.api("/v1/feedback", report)[0] == 200
    for campaign in site.api(f"/v1/campaigns?limit={CAMPAIGNS}", token="admin")[1]:
        path = f"/v1/campaigns/{campaign['id']}/label/spam"
        assert site.api(path, token="admin", method="PUT")[0] == 200
