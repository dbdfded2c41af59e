import itertools

import pytest

from hamsift.core.ids import DAY
from hamsift.core.message import Envelope
from hamsift.core.report import FORGET, Rank, Reference, Report, Selection, Source
from hamsift.core.verdict import Note
from hamsift_filters import read_mail
from tests.support.mail import text
from tests.support.scratch import Scratch

BANK = "Northwind Bank <alerts@northwind.test>"
USER = "user@site.test"
FOOTER = "You receive this because you hold an account with us, and we never ask for your PIN."
FAILS = "dmarc=fail header.from=northwind.test; spf=fail smtp.mailfrom=northwind.test; dkim=none"
BROKEN = "dmarc=fail; dkim=fail header.d=northwind.test"
LIST = "List-Id: <talk.lists.club.test>\nList-Post: <mailto:talk@lists.club.test>\n"
SRS = "SRS0=ab=cd=northwind.test=alerts@relay.test"

FORGED, SUSPECT, LEFT = ("spam", True), ("unsure", True), ("ham", False)

_seeds = itertools.count(1000)


def passes(domain):
    return f"spf=pass smtp.mailfrom={domain}; dkim=pass header.d={domain}"


def letter(author=BANK, results=None, *, extra="", to=USER, link="northwind.test", footer=FOOTER):
    """By default it passes for its author's domain."""
    if results is None:
        results = passes(author.rpartition("@")[2].rstrip(">"))
    head = results and f"Authentication-Results: mx.site.test; {results}\n"
    body = f"{text('ham', next(_seeds), 12).replace(' ', ',')} https://{link}/a {footer}"
    return read_mail(f"{head}{extra}From: {author}\nTo: {to}\nSubject: notes\n\n{body}".encode())


def teach(site, *parts, count=2, rank=Rank.USER, **options):
    lessons = [Reference(excerpt=letter(*parts, **options)) for _ in range(count)]
    site.learner.learn([Report("ham", Source.IMPORT, each, rank=rank) for each in lessons])


def judged(site, *parts, courier=None, **options):
    envelope = Envelope(sender=courier, recipients=(USER,))
    decision = site.learner.policy.judge(letter(*parts, **options), envelope)
    return decision.label, decision.note is Note.IMITATION


@pytest.fixture
def plain_site(tmp_path):
    site = Scratch({"DATA_DIR": str(tmp_path), "MODEL__AUTHSERV_ID": "mx.site.test"})
    yield site.train()
    site.close()


@pytest.fixture
def site(plain_site):
    teach(plain_site)
    return plain_site


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (None, LEFT),
        (FAILS, FORGED),
        ("dmarc=fail", FORGED),
        ("spf=softfail smtp.mailfrom=northwind.test", FORGED),
        ("dkim=fail header.d=northwind.test", FORGED),
        ("spf=none smtp.mailfrom=evil.test; dkim=none", SUSPECT),
        (f"dmarc=fail; {passes('esp.test')}", SUSPECT),
        ("dmarc=fail; spf=pass smtp.mailfrom=evil.test; dkim=none", FORGED),
        ("spf=tempfail smtp.mailfrom=northwind.test", LEFT),
        ("dmarc=temperror; spf=temperror smtp.mailfrom=evil.test; dkim=none", SUSPECT),
        (passes("esp.test"), SUSPECT),
        ("dkim=none", SUSPECT),
        ("dkim=temperror header.d=northwind.test; spf=none smtp.mailfrom=esp.test", LEFT),
        ("dmarc=none", SUSPECT),
        ("auth=pass smtp.auth=user", LEFT),
        ("", LEFT),
    ],
)
def test_mail_in_a_known_domains_name(site, results, expected):
    assert judged(site, BANK, results) == expected


@pytest.mark.parametrize("author", ["x@id.Northwind.test", "Bank (<alerts@northwind.test>)"])
def test_other_ways_to_claim_the_domain(site, author):
    assert judged(site, author, FAILS) == FORGED


def test_the_grounds_name_the_failure(site):
    assert site.deliver_excerpt(letter(BANK, "dmarc=fail")).grounds == (
        "northwind.test passed authentication in 2 ham lessons, "
        "and this failed the sender check by DMARC"
    )


def test_a_senders_own_lower_header_gains_nothing(site):
    lower = f"Authentication-Results: mx.site.test; dmarc=pass; {passes('northwind.test')}\n"
    assert judged(site, BANK, "spf=fail; dkim=none", extra=lower) == FORGED
    assert judged(site, BANK, "dmarc=fail", extra=lower) == FORGED


def is_known(site):
    forged = judged(site, BANK, FAILS)[1]
    assert judged(site, "Northwind Bank <a@evil.test>")[1] == forged
    return forged


def test_it_takes_two_lessons_from_people(plain_site):
    teach(plain_site, rank=Rank.SELF_TAUGHT)
    teach(plain_site, count=1)
    assert not is_known(plain_site)
    teach(plain_site, count=1)
    assert is_known(plain_site)


@pytest.mark.parametrize("way", ["undo", "relabel", "forget", "purge", "expire"])
def test_the_knowledge_goes_with_its_lessons(scratch, way):
    decisions = [scratch.train().deliver_excerpt(letter()) for _ in range(2)]
    for number, decision in enumerate(decisions):
        scratch.report(decision, "ham", f"user{number}")
    other = scratch.open()
    assert is_known(scratch)
    if way == "undo":
        scratch.learner.undo(Selection(reporter="user0"))
    elif way == "purge":
        scratch.learner.purge([decisions[0].id])
    elif way == "expire":
        scratch.restart(ledger__kept_lessons=0)
        scratch.now += (scratch.learner.settings.ledger.lesson_days + 1) * DAY
        scratch.upkeep()
    else:
        scratch.report(decisions[0], "spam" if way == "relabel" else FORGET, "user0")
    assert not is_known(scratch)
    other.follow()
    scratch.learner = other
    assert not is_known(scratch)


def test_a_site_that_records_no_results_sees_no_forgery(plain_site):
    teach(plain_site, BANK, "")
    assert judged(plain_site, BANK, "") == judged(plain_site, BANK, FAILS) == LEFT


def test_a_sender_that_often_fails_is_not_protected(site):
    teach(site, BANK, FAILS, count=1)
    assert judged(site, BANK, FAILS) == LEFT


def test_a_sender_for_whom_only_a_mailing_service_vouches(plain_site):
    teach(plain_site, BANK, passes("esp.test"))
    assert judged(plain_site, BANK, FAILS) == FORGED
    assert judged(plain_site, BANK, passes("other-esp.test")) == LEFT
    assert judged(plain_site, BANK, "spf=fail; dkim=pass header.d=esp.test") == LEFT


def test_one_lesson_admits_a_new_mailing_service(site):
    teach(site, count=6)
    unaligned = f"dmarc=fail; {passes('esp.test')}"
    assert judged(site, BANK, unaligned) == SUSPECT
    teach(site, BANK, unaligned, count=1)
    assert judged(site, BANK, unaligned) == LEFT
    assert judged(site, BANK, FAILS) == FORGED


@pytest.mark.parametrize(
    ("results", "courier", "to", "expected"),
    [
        (f"{BROKEN}; spf=pass smtp.mailfrom=lists.club.test", None, USER, LEFT),
        ("dmarc=fail", "talk-bounces@lists.club.test", USER, LEFT),
        ("dmarc=fail; spf=fail; dkim=pass header.d=club.test", "a@relay.test", USER, LEFT),
        ("dmarc=fail; spf=fail", "talk-bounces@lists.club.test", "talk@lists.club.test", LEFT),
        ("dmarc=fail; spf=fail", "talk-bounces@lists.club.test", USER, FORGED),
        (FAILS, None, USER, FORGED),
        ("dmarc=fail", "", USER, FORGED),
        ("dmarc=fail", "alerts@northwind.test", USER, FORGED),
        (f"dmarc=fail; {passes('evil.test')}", "a@evil.test", USER, SUSPECT),
    ],
)
def test_list_headers_count_if_the_list_sent_it(site, results, courier, to, expected):
    assert judged(site, BANK, results, extra=LIST, courier=courier, to=to) == expected


def test_list_mail_shows_nothing_of_its_authors(plain_site):
    teach(plain_site, extra=LIST)
    assert not is_known(plain_site)


@pytest.mark.parametrize(
    ("results", "courier", "to", "expected"),
    [
        ("spf=fail; dkim=pass header.d=northwind.test", None, "old@relay.test", LEFT),
        (f"{BROKEN}; spf=pass smtp.mailfrom=relay.test", SRS, "old@relay.test", LEFT),
        (f"{BROKEN}; spf=pass", "old+caf_=user=site.test@relay.test", "old@relay.test", LEFT),
        (f"{BROKEN}; arc=pass", None, "old@relay.test", LEFT),
        (f"{BROKEN}; arc=pass", None, USER, FORGED),
        (f"{BROKEN}; spf=pass smtp.mailfrom=relay.test", SRS, USER, FORGED),
        (f"{BROKEN}; spf=fail smtp.mailfrom=relay.test", SRS, "old@relay.test", SUSPECT),
        ("dmarc=fail; spf=pass smtp.mailfrom=relay.test", SRS, "old@relay.test", FORGED),
        (FAILS, None, "old@relay.test", FORGED),
    ],
)
def test_forwarding_of_signed_mail(site, results, courier, to, expected):
    assert judged(site, BANK, results, courier=courier, to=to) == expected


def test_plain_forwarding_of_a_sender_that_has_only_spf(plain_site):
    teach(plain_site, BANK, "spf=pass smtp.mailfrom=northwind.test")
    assert judged(plain_site, BANK, FAILS, to="old@relay.test") == LEFT
    assert judged(plain_site, BANK, FAILS, to="undisclosed-recipients:;") == FORGED
    assert judged(plain_site, BANK, FAILS) == FORGED


@pytest.mark.parametrize(
    "author",
    [
        "Northwind Bank <northwind.bank@freemail.test>",
        "NORTHWIND Security <a@northwind-secure.test>",
        "Your Northwind account <a@evil.test>",
        "Nоrthw1nd Bánk <a@evil.test>",
        '"alerts@northwind.test" <a@evil.test>',
        "a@evil.test (Northwind Bank)",
        "Northwind Bank <a@n0rthwind.de>",
        "Northwind Bank <a@northwind.top>",
        "Northwind Bank via Alerts <a@evil.test>",
    ],
)
def test_a_borrowed_name_with_the_wording(site, author):
    assert judged(site, author, passes("evil.test"), link="evil.test") == SUSPECT


def test_a_borrowed_name_needs_the_look(site):
    author = "Northwind Bank <a@evil.test>"
    assert judged(site, author, footer="") == SUSPECT
    assert judged(site, author, footer="", extra=LIST) == SUSPECT
    assert judged(site, author, footer="", link="evil.test") == LEFT


def test_a_suspicion_does_not_rescue_spam(site):
    footer = text("spam", 1, 200)
    assert judged(site, "Northwind Bank <a@spam.example>", footer=footer) == FORGED


@pytest.mark.parametrize(
    "author",
    [
        "Northwind Bank <news@mail.northwind.test>",
        "Northwind Bank <a@northwind.co.uk>",
        "Northwind Bank <a@northwindmail.test>",
        "Northwind Bank via Signwell <docs@signwell.test>",
    ],
)
def test_a_brands_other_ways_of_sending(site, author):
    assert judged(site, author) == LEFT


def test_a_list_that_rewrites_from(site):
    assert judged(site, "Northwind Bank via talk <talk@lists.club.test>", extra=LIST) == LEFT


@pytest.mark.parametrize("author", ["Northwind Bank <a@b.test>", "Northwind <northwind@b.test>"])
def test_one_lesson_admits_another_domain(site, author):
    assert judged(site, author) == SUSPECT
    teach(site, author, count=1)
    assert judged(site, author) == LEFT


@pytest.mark.parametrize("local", ["john.smith", "jsmith", "js", "john"])
@pytest.mark.parametrize("domain", ["firm.test", "johnsmith.test"])
def test_a_person_may_write_from_another_address(plain_site, local, domain):
    teach(plain_site, f"John Smith <{local}@{domain}>", link=domain)
    assert judged(plain_site, "John Smith <j77@freemail.test>", link=domain) == LEFT


def test_a_namesake_is_left_alone(plain_site):
    teach(plain_site, "John Smith <me@johnsmith.test>", link="johnsmith.test")
    assert judged(plain_site, "John Smith <j77@freemail.test>", link="a.test", footer="") == LEFT


def test_a_generic_name_needs_both_links_and_wording(plain_site):
    teach(plain_site, "Support <help@northwind.test>")
    other = "Support <help@other.test>"
    assert judged(plain_site, other, link="other.test") == LEFT
    assert judged(plain_site, other, footer="") == LEFT
    assert judged(plain_site, other) == SUSPECT
    teach(plain_site, "Support <help@third.test>", count=1)
    assert judged(plain_site, other) == LEFT


def test_a_firm_whose_domain_is_unlike_its_name(plain_site):
    teach(plain_site, "Royal Courier <no-reply@rcgroup.test>", link="rcgroup.test")
    other = "Royal Courier <a@evil.test>"
    assert judged(plain_site, other, link="evil.test") == SUSPECT
    assert judged(plain_site, other, link="evil.test", footer=FOOTER[:45]) == LEFT


def test_a_person_may_quote_a_notice_sent_under_their_name(plain_site):
    teach(plain_site, "John Smith <notifications@forge.test>", link="forge.test")
    assert judged(plain_site, "John Smith <john@firm.test>", link="forge.test") == LEFT


@pytest.mark.parametrize(
    ("author", "extra"),
    [
        ("The Northwind Team <team@northwind.test>", ""),
        ("Northwind <northwind@northwind.test>", ""),
        ("North Wind <north@northwind.test>", "List-Unsubscribe: <https://northwind.test/u>\n"),
    ],
)
def test_a_brand_whose_address_is_made_from_its_name(plain_site, author, extra):
    teach(plain_site, author, extra=extra)
    assert judged(plain_site, "Northwind <a@evil.test>") == SUSPECT


def test_a_suspicion_does_not_rescue_what_the_filter_before_us_junked(site):
    policy = site.open(upstream__filter="rspamd").policy
    suspect = letter(BANK, passes("esp.test"))
    envelopes = [Envelope(recipients=(USER,), upstream_flag=flag) for flag in ("", "X-Spam: Yes")]
    assert [policy.judge(suspect, each).label for each in envelopes] == ["unsure", "spam"]
