"""A whole site, by each way in: Postfix, OpenDKIM, OpenDMARC, hamsift and Dovecot.

The servers are shared by the tests of one way, so each test has senders of its own.
"""

import contextlib
import itertools
import signal
import smtplib
import tomllib

import pytest

from hamsift.settings.loader import flatten
from tests.peers.dovecot import USERS, running_dovecot
from tests.peers.postfix import running_postfix
from tests.peers.programs import DEPLOY, deployed
from tests.peers.verifiers import running_opendkim, running_opendmarc
from tests.support.mail import forward, header, mail, text
from tests.support.ports import free_port
from tests.support.signing import signed, verifies
from tests.support.sink import Sink
from tests.support.site import Site
from tests.support.waiting import wait_for

ANN, BOB = USERS[:2]
ALIAS, POSTMASTER, REPORTS = "a.smith@site.test", "postmaster@site.test", "spam@site.test"
WITH_DMARC = ["bank.example", "partner.example"]
SIGNERS = [*WITH_DMARC, "club.example"]
SNIPPETS = {
    "content-filter": ["content-filter", "outgoing"],
    "milter": ["milter", "milter-pickup"],
    "dovecot": ["lmtp", "outgoing"],
}
MAIN = f"""
virtual_mailbox_domains = site.test
virtual_alias_maps = inline:{{ {ALIAS}={ANN}, {POSTMASTER}={BOB}, {REPORTS}={REPORTS} }}
recipient_delimiter = +
"""
_serial = itertools.count(1000)


def letter(words, sender, to=ANN, headers=""):
    """In the words of spam or of ham, and never a copy of another."""
    seed = next(_serial)
    return (
        f"From: {sender}\r\nTo: {to}\r\nSubject: {text(words, -seed, 4)}\r\n"
        f"Date: Thu, 1 Jan 2026 10:00:00 +0000\r\nMessage-ID: <{seed}@letters.example>\r\n"
        f"{headers}\r\n{text(words, seed)}\r\n"
    ).encode()


class Office:
    def __init__(self, way, site, postfix, dovecot, outside):
        self.way, self.site, self.postfix, self.dovecot = way, site, postfix, dovecot
        self.outside = outside

    def receive(self, raw, to=ANN, user=ANN):
        """The folder that it lands in, and the note of the rule that decided."""
        self.postfix.send(raw, to, header(raw, "From"))
        return self.fate(raw, user)

    def fate(self, raw, user):
        folder, copy = self.find(raw, user)
        return folder, header(copy, "X-Spam-Status").partition("note=")[2]

    def find(self, raw, user):
        def look():
            with self.dovecot.imap(user) as client:
                for folder in ("INBOX", "Junk"):
                    client.select_folder(folder, readonly=True)
                    for uid in client.search(["HEADER", "Message-ID", header(raw, "Message-ID")]):
                        return folder, client.fetch(uid, ["BODY.PEEK[]"])[uid][b"BODY[]"]
            return None

        return wait_for(look, f"mail for {user}")

    def submit(self, raw, to, by="submission", sender=ANN):
        if by == "pickup":
            return self.postfix.sendmail(raw, to, sender)
        port = self.postfix.smtps_port if by == "smtps" else None
        with self.postfix.session("ann", port) as client:
            return client.sendmail(sender or "<>", to, raw)

    def send_out(self, raw, to, by="submission", sender=ANN):
        """What leaves the site."""
        count = len(self.outside.received)
        self.submit(raw, to, by, sender)
        return self.outside.wait(count + 1)

    def await_reply_from(self, address, asked):
        """Outgoing mail is remembered, in order, a moment after it has left."""
        cites = f"In-Reply-To: {header(asked, 'Message-ID')}\r\n"
        answers = (letter("spam", address, headers=cites) for _ in itertools.count())
        wait_for(lambda: self.receive(next(answers)) == ("INBOX", "reply"), "a reply", 5)

    def move(self, source, target, user):
        with self.reporting():
            self.dovecot.move(source, target, user)

    @contextlib.contextmanager
    def reporting(self):
        count = len(self.site.events("report"))
        yield
        wait_for(lambda: len(self.site.events("report")) > count, "the report")

    @contextlib.contextmanager
    def settings(self, changes):
        before = dict(self.site.settings)
        self._reload(before | changes)
        try:
            yield
        finally:
            self._reload(before)

    def _reload(self, settings):
        site, count = self.site, len(self.site.events("reloaded"))
        site.settings = {}
        site.set(settings).process.send_signal(signal.SIGHUP)
        wait_for(lambda: len(site.events("reloaded")) > count, "the reload")


@pytest.fixture(scope="module", params=SNIPPETS)
def office(request, tmp_path_factory):
    way, site = request.param, Site(tmp_path_factory.mktemp("site"))
    ports = {port: free_port() for port in (10025, 10026, 10028, 10029, 10030)}
    with contextlib.ExitStack() as stack:
        outside = Sink()
        stack.callback(outside.stop)
        checks = (running_opendkim(SIGNERS), running_opendmarc(WITH_DMARC))
        verifiers = ", ".join(map(stack.enter_context, checks))
        dovecot = stack.enter_context(running_dovecot())
        removal = deployed("postfix/sender-checks.main.cf", {"/etc/postfix/": f"{DEPLOY}/postfix/"})
        main, master = MAIN + removal, ""
        if way == "dovecot":
            master = deployed("postfix/content-filter.master.cf", ports)
        else:
            main += f"virtual_transport = lmtp:unix:{dovecot.home}/run/lmtp\n"
        if way == "milter":
            ports |= {"\nsmtpd_milters =": f"\nsmtpd_milters = {verifiers},"}
        else:
            main += f"smtpd_milters = {verifiers}\n"
        postfix = running_postfix(outside.port, SNIPPETS[way], ports, main, master)
        postfix = stack.enter_context(postfix)
        names = {"mx.example.com": "mx.site.test", "example.com": "site.test"}
        paths = dovecot.replacements | {"/var/lib/hamsift": site.data}
        example = deployed(f"../config/{way}.toml", ports | names | paths)
        site.set(dict(flatten(tomllib.loads(example))) | {"model.authserv_id": "mx.site.test"})
        site.set({"feedback.spool_dir": str(dovecot.spool), "feedback.spam_address": REPORTS})
        stack.callback(site.kill)
        site.train().start()
        yield Office(way, site, postfix, dovecot, outside)


@pytest.mark.parametrize("by", ["submission", "pickup"])
def test_own_mail_leaves_untagged_and_only_its_recipient_can_answer_it(office, by):
    friend, other = f"{by}@abroad.example", f"{by}.too@abroad.example"
    assert office.receive(letter("spam", friend)) == ("Junk", "")

    asked = signed(letter("spam", ANN, friend), "site.test")
    left = office.send_out(asked, [friend, other], by)
    assert sorted(left.recipients) == sorted([friend, other])
    assert not any(name in left.content.lower() for name in (b"x-spam", b"x-hamsift"))
    assert verifies(left.content)

    office.await_reply_from(friend, asked)
    cites = f"In-Reply-To: {header(asked, 'Message-ID')}\r\n"
    assert office.receive(letter("spam", "stranger@abroad.example", headers=cites)) == ("Junk", "")
    assert office.receive(letter("spam", friend, BOB, cites), BOB, BOB) == ("Junk", "")
    assert office.receive(letter("ham", other)) == ("INBOX", "correspondent")


def test_over_the_network_only_a_login_makes_mail_outgoing(office):
    postfix = office.postfix
    assert office.receive(letter("spam", ANN, BOB), BOB, BOB)[0] == "Junk"
    if office.way == "milter":  # It needs no ports of its own.
        return
    for port in (postfix.submission_port, postfix.smtps_port):
        with postfix.session(port=port) as client, pytest.raises(smtplib.SMTPRecipientsRefused):
            client.sendmail(ANN, BOB, letter("spam", ANN))
    left = office.send_out(letter("spam", ANN), ["tls@abroad.example"], "smtps")
    assert header(left.content, "X-Hamsift-Id") is None


@pytest.mark.parametrize(("by", "seed"), [("submission", 500), ("pickup", 501)])
def test_a_report_among_outgoing_mail_is_trusted_if_its_sender_is_known(office, by, seed):
    report = forward(REPORTS, mail("spam", seed), sender=ANN)
    with office.reporting():
        left = office.send_out(report, [REPORTS, "boss@abroad.example"], by)
    assert left.recipients == ["boss@abroad.example"]
    event = office.site.events("report")[-1]
    if (office.way, by) == ("milter", "pickup"):  # A milter is not told who ran sendmail.
        assert (event["outcome"], event["source"]) == ("refused", "public-mail")
    else:
        reporter = "ann" if office.way == "milter" else ANN
        assert (event["outcome"], event["reporter"]) == ("learned", reporter)


def test_vacation_replies_bounces_and_redirects_make_no_correspondent(office):
    passed_on = letter("ham", ANN)
    office.receive(passed_on, BOB, BOB)
    automatic = {
        "away@abroad.example": (
            ANN,
            letter("ham", ANN, headers="Auto-Submitted: auto-replied\r\n"),
        ),
        "bounced@abroad.example": ("", letter("ham", ANN)),
        "redirected@abroad.example": (ANN, office.find(passed_on, BOB)[1]),
    }
    for address, (sender, raw) in automatic.items():
        left = office.send_out(raw, [address], "pickup", sender)
        assert header(left.content, "X-Hamsift-Id") == header(raw, "X-Hamsift-Id")
    asked = letter("ham", ANN)
    office.send_out(asked, ["written@abroad.example"], "pickup")
    office.await_reply_from("written@abroad.example", asked)
    for address in automatic:
        assert office.receive(letter("ham", address)) == ("INBOX", "")


def test_mail_between_two_users_is_judged_only_in_the_lmtp_link(office):
    raw = letter("spam", BOB, ALIAS)
    office.submit(raw, [ALIAS], sender=BOB)
    copy = office.find(raw, ANN)[1]
    assert (header(copy, "X-Hamsift-Id") is not None) == (office.way == "dovecot")


def test_postmaster_is_never_rejected(office):
    # In the LMTP link aliases are expanded already, so the mailbox behind it must be named.
    exempt = {"policy.exempt_recipients": [BOB]} if office.way == "dovecot" else {}
    with office.settings({"thresholds.reject": 0.99} | exempt):
        complaint = letter("spam", "angry@abroad.example", POSTMASTER)
        assert office.receive(complaint, POSTMASTER, BOB) == ("INBOX", "exempt")
        with contextlib.suppress(smtplib.SMTPDataError):
            office.postfix.send(letter("spam", "angry@abroad.example"), ANN, sender="")
        wait_for(lambda: "Message rejected as spam" in office.postfix.log(), "the rejection")


def test_two_users_who_disagree_each_correct_a_newsletter_at_most_twice(office):
    sender, list_id = "news@partner.example", "List-Id: <news.partner.example>\r\n"
    wanted, corrections = {ANN: "Junk", BOB: "INBOX"}, {ANN: 0, BOB: 0}
    addresses = {
        ANN: [ALIAS, ANN, "ann+shop@site.test", "A.Smith+x@site.test"],
        BOB: ["bob+news@site.test", BOB, "Bob@Site.test", BOB],
    }
    # Its words change, so that the model alone would be wrong for each of them half the time.
    for words, turn in itertools.product(("ham", "spam"), range(4)):
        for user in (ANN, BOB):
            to = addresses[user][turn]
            folder, _ = office.receive(
                signed(letter(words, sender, to, list_id), "partner.example"), to, user
            )
            if folder != wanted[user]:
                office.move(folder, wanted[user], user)
                corrections[user] += 1
    assert corrections == {ANN: 1 if office.way == "dovecot" else 2, BOB: 1}
    for user, words in ((ANN, "ham"), (BOB, "spam")):
        issue = signed(letter(words, sender, user, list_id), "partner.example")
        assert office.receive(issue, user, user) == (wanted[user], "personal")


def test_several_recipients_get_their_own_decision_where_the_protocol_allows(office):
    sender = "pest@abroad.example"
    with office.settings({f'recipients."{ANN}".block': [sender]}):
        raw = letter("ham", sender, "undisclosed-recipients:;")
        anns = office.receive(raw, [ANN, BOB])
        assert anns == (("INBOX", "") if office.way == "milter" else ("Junk", "blocked"))
        assert office.fate(raw, BOB) == ("INBOX", "")
        assert ANN.encode() not in office.find(raw, BOB)[1]
        assert office.receive(letter("ham", sender)) == ("Junk", "blocked")


def forgeries(words, sender):
    """With a broken signature, also with results in the site's own name, and unsigned."""
    domain = sender.partition("@")[2]
    claim = f"Authentication-Results: mx.site.test; spf=pass smtp.mailfrom={domain}\r\n"
    yield signed(letter(words, sender), domain) + b"changed\r\n"
    yield signed(letter(words, sender, headers=claim), domain) + b"changed\r\n"
    yield letter(words, sender)


def teach_how_it_arrives(office, sender):
    for _ in range(2):
        raw = signed(letter("ham", sender, BOB), sender.partition("@")[2])
        office.receive(raw, BOB, BOB)
        copy = office.find(raw, BOB)[1]
        assert b"dkim=pass" in copy
        verdict_id = header(copy, "X-Hamsift-Id")
        report = {"label": "ham", "id": verdict_id}
        assert office.site.api("/v1/feedback", report)[0] == 200


@pytest.mark.parametrize("domain", ["bank.example", "club.example"])
def test_a_forged_copy_of_a_known_signed_sender_is_junked(office, domain):
    sender = f"statements@{domain}"
    assert office.receive(next(forgeries("ham", sender))) == ("INBOX", "")
    teach_how_it_arrives(office, sender)
    broken, vouched, unsigned = map(office.receive, forgeries("ham", sender))
    assert broken == vouched == ("Junk", "imitation")
    # With no DMARC record, a missing signature is no failure, and only makes it unsure.
    assert unsigned == ("Junk" if domain in WITH_DMARC else "INBOX", "imitation")
    assert office.receive(signed(letter("ham", sender), domain)) == ("INBOX", "")


def test_forging_an_allowed_sender_gains_nothing(office):
    sender = "orders@partner.example"
    with office.settings({"policy.allow": ["@partner.example"]}):
        genuine = signed(letter("spam", sender), "partner.example")
        assert office.receive(genuine) == ("INBOX", "allowed")
        assert set(map(office.receive, forgeries("spam", sender))) == {("Junk", "")}


def test_local_mail_waits_while_hamsift_is_down(office):
    postfix, count = office.postfix, len(office.outside.received)
    office.site.stop()
    try:
        office.submit(letter("ham", ANN), ["later@abroad.example"], "pickup")
        if office.way == "milter":
            wait_for(lambda: "milter-reject: CONNECT" in postfix.log(), "Postfix to hold it")
        else:
            postfix.await_deferred(1)
    finally:
        office.site.start()
    postfix.flush()
    assert office.outside.wait(count + 1).recipients == ["later@abroad.example"]
