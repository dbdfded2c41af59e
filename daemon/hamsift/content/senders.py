"""Who a mail claims to be from, and what the site's own server made of the claim."""

import re
import unicodedata

import msgspec

from hamsift.domain.addresses import plain
from hamsift_filters.features.addresses import domain as owner_of
from hamsift_filters.message import Excerpt
from hamsift_filters.message.authentication import Result, parse_results
from hamsift_filters.message.marks import REPEATED_HEADER

FAILURES = ("fail", "softfail", "hardfail", "quarantine", "reject")

_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|\([^()]*+\)')
_ADDRESS = re.compile(r"(?<![^\s<,;:])[^\s<>,;:@]++@[^\s<>,;:@]++")
_BRACKETED = re.compile(r"<([^<>]++)>")
_WORD = re.compile(r"[^\W_]+")


class Sender(msgspec.Struct, frozen=True):
    address: str = ""
    """From the From header, in its plain form."""
    domain: str = ""
    """The part of it that its owner registered."""
    name: str = ""
    ambiguous: bool = False
    """The message names several senders, and a reader's program may show another than we read."""
    list_id: str = ""
    on_discussion_list: bool = False
    results: tuple[Result, ...] = ()
    signs: bool = False
    """Whether it carries a DKIM signature of its own domain, valid or not."""

    @property
    def proofs(self) -> set[str]:
        """The domains that were checked, and passed."""
        passed = [result for result in self.results if result.outcome == "pass"]
        return {
            owner_of(result.domain) if result.domain else self.domain
            for result in passed
            if result.domain or result.method == "dmarc"
        }

    @property
    def passed(self) -> bool:
        """Whether the domain in From is proved."""
        return self.domain in self.proofs and not self.failures("dmarc")

    @property
    def failed(self) -> bool:
        return not self.passed and bool(self.failures("dmarc", "dkim", "spf"))

    def failures(self, *methods: str) -> list[Result]:
        return [
            each for each in self.results if each.method in methods and each.outcome in FAILURES
        ]

    def name_words(self) -> list[str]:
        """In lower case, without accents."""
        letters = unicodedata.normalize("NFKD", self.name.casefold())
        return _WORD.findall("".join(each for each in letters if not unicodedata.combining(each)))


NOBODY = Sender()


def sender_of(excerpt: Excerpt) -> Sender:
    headers = dict(excerpt.headers)
    mailbox = headers.get("from", "")
    if not (addresses := addresses_in(mailbox)):
        return NOBODY
    address = addresses[-1]
    domain = owner_of(address.rpartition("@")[2])
    results, signs = [], False
    for name, value in excerpt.headers:
        if name == "authentication-results":
            results += parse_results(value)[1]
        elif name == "dkim-signature":
            signs |= owner_of(value.removeprefix("d=").lower()) == domain
    list_id = headers.get("list-id", "")
    bracketed = _BRACKETED.search(list_id)
    return Sender(
        address=address,
        domain=domain,
        name=mailbox.rpartition("<")[0].strip(' "'),
        ambiguous=len(set(addresses)) > 1 or REPEATED_HEADER in excerpt.marks,
        list_id=(bracketed[1] if bracketed else list_id).lower(),
        on_discussion_list="@" in headers.get("list-post", "") or "x-beenthere" in headers,
        results=tuple(results),
        signs=signs or any(_is_own_signature(result, domain) for result in results),
    )


def addresses_in(header: str) -> list[str]:
    """In their plain form. What is quoted or in a comment is only a display name."""
    return [plain(found) for found in _ADDRESS.findall(_QUOTED_OR_COMMENT.sub(" ", header))]


def cited_ids(excerpt: Excerpt) -> list[str]:
    """The Message-IDs that it answers, the nearest first."""
    answered = _BRACKETED.findall(excerpt.header("in-reply-to"))
    return list(dict.fromkeys(answered + _BRACKETED.findall(excerpt.header("references"))[::-1]))


def _is_own_signature(result: Result, domain: str) -> bool:
    return (
        result.method == "dkim" and result.outcome != "none" and owner_of(result.domain) == domain
    )
