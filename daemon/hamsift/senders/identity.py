"""Who sent a mail, and how sure that is. It is worked out once, and every rule goes by it.

The address in From is a claim. Only the server that the site has named can prove or disprove it.

An address is not always a person. Forms, lists, code hosts, relays and mailer daemons speak for
many. They are told by what the mail shows, and by what ham from the address has shown.
"""

import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from hamsift.core.scoring.case import Case
from hamsift.senders.conduits import first_sender, named_author, names_a_service
from hamsift.senders.known import Habits, KnownSenders
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.message import Excerpt
from hamsift_filters.message.addresses import (
    ADDRESS,
    carried_in,
    distinct,
    domain_of,
    plain,
    written_addresses,
)
from hamsift_filters.message.authentication import Result, parse_results
from hamsift_filters.message.hosts import mail_owner, owner
from hamsift_filters.message.marks import PARTS, REPEATED_HEADER

CHECKS = ("dmarc", "dkim", "spf")
FAILURES = ("fail", "softfail", "hardfail", "quarantine", "reject")
# OpenDMARC writes the second where RFC 8601 has the first.
TIMEOUTS = ("temperror", "tempfail")
_DAEMONS = ("mailer-daemon", "postmaster")
_BRACKETED = re.compile(r"<([^<>]++)>")
_USUAL_MAILBOX = re.compile(r"([^<>@]*+)<([^\s<>,;:@]++@[^\s<>,;:@]++)>")


class Claim(StrEnum):
    PROVED = "proved"
    DISPROVED = "disproved"
    UNKNOWN = "unknown"


class Checks(NamedTuple):
    """The checks are what the site's own server found."""

    claim: Claim = Claim.UNKNOWN
    results: tuple[Result, ...] = ()
    proofs: frozenset[str] = frozenset()
    """The proofs are the hosts that were checked, and passed."""
    timed_out: bool = False

    def failures(self, *methods: str) -> list[Result]:
        return [
            each for each in self.results if each.method in methods and each.outcome in FAILURES
        ]

    def vouched_by(self, hosts: tuple[str, ...] | set[str]) -> bool:
        """Say whether one of these hosts passed, or one below it. Siblings may be other tenants."""
        return any(_is_within(proof, host) for proof in self.proofs for host in hosts)


class Sender(msgspec.Struct, frozen=True, gc=False, kw_only=True):
    address: str = ""
    """This is the address in From, in its plain form."""
    tagged: str = ""
    """The tagged address keeps its +tag if a relay has written a sender's address there."""
    domain: str = ""
    """The domain is the part of the address that its owner registered."""
    name: str = ""
    ambiguous: bool = False
    """The mail names several senders, and a reader's program may show another than we read."""
    list_id: str = ""
    on_discussion_list: bool = False
    checks: Checks = Checks()
    author: str = ""
    """The author is set if the mail names another writer than From. Nothing proves the author."""
    is_conduit: bool = False
    """The address passes on other people's words, each under their own name."""
    is_daemon: bool = False
    habits: Habits | None = None
    seen_with_many: bool = False
    """Ham from this address has come under several names or authors."""

    @property
    def is_proved(self) -> bool:
        return self.checks.claim is Claim.PROVED

    @property
    def is_disproved(self) -> bool:
        return self.checks.claim is Claim.DISPROVED

    @property
    def may_be_forged(self) -> bool:
        """Nothing that the site knows of a sender may help a mail that may be forged."""
        checks, habits = self.checks, self.habits
        if self.ambiguous or self.is_disproved:
            return True
        if self.is_proved or not checks.results or checks.timed_out or not habits:
            return False
        return habits.usually_passes and not checks.vouched_by(habits.couriers)

    @property
    def voice(self) -> str:
        """A voice tells apart those who speak through one address. Other mail has none."""
        return self.author or (self.name.casefold() if self.is_conduit else "")

    @property
    def trusted_author(self) -> str:
        """Only a known conduit is believed about its author. Anyone else could name anybody."""
        return self.author if self.seen_with_many and self.is_proved else ""

    def speaks_for_many(self, recipient: str) -> bool:
        """The site's own forms and programs may show no sign but the recipient's domain."""
        is_own = "@" in recipient and mail_owner(recipient) == self.domain and not self.list_id
        return bool(self.author) or self.is_conduit or self.is_daemon or is_own


NO_SENDER = Sender()


def sender_in(case: Case) -> Sender:
    return case.once(_sender_in)


def _sender_in(case: Case) -> Sender:
    if not case.opinion:
        return NO_SENDER
    server = case.settings.model.authserv_id
    return identify(case.opinion.excerpt, server, case.counts.known[KnownSenders])


def identify(excerpt: Excerpt, server: str, known: KnownSenders) -> Sender:
    """Give the sender as the mail shows it, with what the site's ham lessons add."""
    sender = sender_of(excerpt, server)
    habits = known.get(FactKind.HABITS, Habits, server.lower(), sender.domain) if server else None
    if known.has(FactKind.VOICES, sender.address):
        return replace(sender, habits=habits, seen_with_many=True, is_conduit=True)
    return replace(sender, habits=habits) if habits else sender


def sender_of(excerpt: Excerpt, server: str = "") -> Sender:
    """Give the sender as the mail alone shows it. Only the results of `server` are believed."""
    headers = dict(excerpt.headers)
    tagged, name, several = _mailbox(headers.get("from", ""))
    if not tagged:
        return NO_SENDER
    address, list_id = plain(tagged), headers.get("list-id", "")
    list_id = ((found := _BRACKETED.search(list_id)) and found[1]) or list_id
    host, ambiguous = domain_of(address), several or REPEATED_HEADER in excerpt.marks
    domain, results = owner(host), headers.get("authentication-results")
    checks = _checks(results, server.lower(), host) if results and server else NO_SENDER.checks
    if ambiguous and checks.claim is Claim.PROVED:
        checks = checks._replace(claim=Claim.UNKNOWN)
    discussion = "@" in headers.get("list-post", "") or "x-beenthere" in headers
    is_lists_own = discussion and owner(list_id) == domain
    is_conduit = is_lists_own or names_a_service(headers, name, address)
    author = carried_in(tagged) or named_author(headers, name, address, discussion)
    return Sender(
        address=address,
        tagged=tagged,
        domain=domain,
        name=name,
        ambiguous=ambiguous,
        list_id=list_id.lower(),
        on_discussion_list=discussion,
        checks=checks,
        author=author or (first_sender(headers, address) if is_conduit else ""),
        is_conduit=is_conduit,
        is_daemon=address.partition("@")[0] in _DAEMONS
        or headers.get("auto-submitted", "").lower().startswith("auto-replied")
        or PARTS["multipart/report"] in excerpt.marks,
    )


def server_of(excerpt: Excerpt) -> str:
    """Give the server whose results the excerpt holds. The site may not have named it."""
    return excerpt.header("authentication-results").partition(";")[0]


def author_of(excerpt: Excerpt) -> str:
    """Give a mail's sender, or the author that came with a text, or an empty string."""
    mailbox = excerpt.header("from")
    return (plain(_mailbox(mailbox)[0]) or mailbox) if mailbox else excerpt.header("author")


def is_signed(excerpt: Excerpt, sender: Sender) -> bool:
    """Say whether the mail carries a DKIM signature of the domain in From, valid or not."""
    signers = [value[2:].lower() for name, value in excerpt.headers if name == "dkim-signature"]
    signers += [
        each.domain
        for each in sender.checks.results
        if each.method == "dkim" and each.outcome != "none"
    ]
    return sender.domain in map(owner, signers)


def cited_ids(excerpt: Excerpt) -> list[str]:
    """List the Message-IDs that the mail answers, the nearest first."""
    answered = _BRACKETED.findall(excerpt.header("in-reply-to"))
    return list(dict.fromkeys(answered + _BRACKETED.findall(excerpt.header("references"))[::-1]))


@lru_cache(maxsize=1024)
def _mailbox(header: str) -> tuple[str, str, bool]:
    """Give the address and the display name, and say whether there are other addresses."""
    if usual := _USUAL_MAILBOX.fullmatch(header):
        name, addresses = usual[1], [distinct(usual[2])]
    else:
        # A reader's program shows an address in a comment if there is no other.
        addresses = list(map(distinct, written_addresses(header) or ADDRESS.findall(header)))
        name = header.rpartition("<")[0] or header.partition("(")[2].rstrip(")")
    return addresses[-1] if addresses else "", name.strip(' "'), len(set(addresses)) > 1


@lru_cache(maxsize=256)
def _checks(header: str, server: str, host: str) -> Checks:
    writer, found = parse_results(header)
    results = tuple(each for each in found if each.method in (*CHECKS, "arc"))
    if writer != server or all(each.method == "arc" for each in results):
        return Checks()
    proofs = frozenset(
        each.domain or host
        for each in results
        if each.outcome == "pass" and (each.domain or each.method == "dmarc")
    )
    # A result that names no domain is taken to be about the sender's.
    own = [
        each
        for each in results
        if each.method in CHECKS and owner(each.domain) in ("", owner(host))
    ]
    failing = {each.method for each in own if each.outcome in FAILURES}
    if "dmarc" not in failing and any(_is_aligned(proof, host) for proof in proofs):
        return Checks(Claim.PROVED, results, proofs)
    if _has_timed_out(own, results):
        return Checks(Claim.UNKNOWN, results, proofs, timed_out=True)
    return Checks(Claim.DISPROVED if failing else Claim.UNKNOWN, results, proofs)


def _has_timed_out(own: list[Result], results: tuple[Result, ...]) -> bool:
    """A forger can make DMARC time out, so its timeout counts only if nothing else was checked."""
    late = {each.method for each in own if each.outcome in TIMEOUTS}
    if any(each.method in ("dkim", "spf") for each in results):
        late.discard("dmarc")
    return bool(late)


def _is_aligned(proof: str, host: str) -> bool:
    """Two hosts side by side may be two tenants of one service, so only DMARC can join them."""
    return owner(proof) == owner(host) and (_is_within(proof, host) or _is_within(host, proof))


def _is_within(host: str, other: str) -> bool:
    return host == other or host.endswith(f".{other}")
