"""A correction on a verdict's page, and the sender's next mail through Postfix and Dovecot."""

from tests.peers.chromium import Tab, chromium
from tests.peers.test_dovecot import ANN, BOB, between, dovecot, postfix  # noqa: F401
from tests.support.mail import WORDS, header
from tests.support.waiting import wait_for

PROOF = "Authentication-Results: mx.site.test; dmarc=pass header.from={}\r\n"


def offer(domain, words, *, is_proved):
    return (
        f"{PROOF.format(domain) if is_proved else ''}From: offers@{domain}\r\n"
        f"Subject: {' '.join(words[:3])}\r\n\r\n{' '.join(words * 3)}\r\n"
    ).encode()


def test_the_senders_next_mail_reaches_the_inbox(between, dovecot, request):  # noqa: F811
    site = between.set({"model.authserv_id": "mx.site.test"})
    server = request.getfixturevalue("postfix")
    tokens = {
        "helpdesk": site.run("token", "create", "hal", "--role", "helpdesk").stdout.strip(),
        "administrator": (site.data / "admin.token").read_text().strip(),
    }
    first_words, next_words = WORDS["spam"][:8], WORDS["spam"][8:]
    uncorrected = site.live_digest()

    def deliver(raw, user):
        """Gives the folder that the mail reached, and the mail."""
        before = {folder: dovecot.messages(folder, user) for folder in ("INBOX", "Junk")}
        server.send(raw, user)
        (arrival,) = wait_for(
            lambda: [
                (folder, mail)
                for folder, old in before.items()
                for mail in dovecot.messages(folder, user)
                if mail not in old
            ]
        )
        return arrival

    with chromium() as browser:
        for role, token in tokens.items():
            tab = Tab(browser, f"http://127.0.0.1:{site.ports['http']}")
            tab.page.goto("/")
            tab.sign_in(token)
            for domain, is_proved in ((f"{role}.example", True), (f"{role}.test", False)):
                folder, junked = deliver(offer(domain, first_words, is_proved=is_proved), ANN)
                assert folder == "Junk"
                verdict_id = header(junked, "X-Hamsift-Id")
                tab.page.goto(f"/verdicts/{verdict_id}")
                tab.click("button", "This is ham")

                second = offer(domain, next_words, is_proved=is_proved)
                assert deliver(second, ANN)[0] == "INBOX"
                # Bob's copy shows that the score alone would junk it.
                assert deliver(second, BOB)[0] == "Junk"

                site.run("undo", verdict_id)
                wait_for(lambda: site.live_digest() == uncorrected)
                assert deliver(second, ANN)[0] == "Junk"
            assert tab.errors == []
