"""The names that good senders go by, and mail that borrows one with its look.

A name alone proves nothing, since people and firms share names. So the mail must also have the
sender's look: a link to its domain, or some of its wording. A brand is a name that the domain is
named after, and it is found inside a longer name too. Any other name, such as "Customer Care", must
match whole, belong to one domain only, and come with both parts of the look or be a plain copy.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from zlib import crc32

from hamsift.core.ids import key_of
from hamsift.senders.identity import Sender
from hamsift.senders.known import Bearer, KnownSenders
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.message import Excerpt
from hamsift_filters.message.hosts import link_owner

LEAST_LESSONS = 2
NAME_WORDS = 5
# Shorter words than this are in too many domains by chance.
TELLING_LETTERS = 4
# A phrase is four words. A lesson keeps a sample, and sharing some makes a look or a copy.
SAMPLED_PHRASES = 16
SHARED_PHRASES = 3
COPIED_PHRASES = 8

_WORD = re.compile(r"[^\W_]+")
_ACCENTS = dict.fromkeys(range(0x300, 0x370))
# Cyrillic and Greek letters that pass for Latin ones, and then digits and letters that do.
_FOREIGN = str.maketrans(
    "АВЕКМНОРСТХІЅаеорсухіѕјΑΒΕΖΗΙΚΜΝΟΡΤΥΧαορνι", "abekmhopctxisaeopcyxisjabezhikmnoptyxaopvi"
)
_ALIKE = str.maketrans("01i", "oll", "-")
# These country codes are sold to anyone, and so say nothing of a brand's branches.
_OPEN_CODES = ("cc", "cf", "cm", "co", "ga", "gq", "ml", "pw", "tk", "ws")
_FOR_MAILING = re.compile(r"e|e?mall(er|lng)?|news(letter)?")

_BEARERS = tuple[Bearer, ...]


def names_in(excerpt: Excerpt, sender: Sender) -> list[tuple[str, Bearer]]:
    """List what a ham lesson shows: its whole display name, and the brand in it."""
    words = _words(sender.name)
    if not (name := "".join(words)):
        return []
    brand = _brand(words, _label(sender.domain))
    is_mass_mailer = brand and excerpt.header("list-unsubscribe")
    if "@" in sender.name or (_is_personal(sender, words, brand) and not is_mass_mailer):
        return [(name, Bearer(sender.domain, 0))]
    links, phrases = sorted(_links(excerpt)), sorted(_phrases(excerpt))[:SAMPLED_PHRASES]
    bearer = Bearer(sender.domain, 1, bool(brand), tuple(links), tuple(phrases))
    return [(each, bearer) for each in {name, brand or name}]


def lender(excerpt: Excerpt, sender: Sender, known: KnownSenders) -> Bearer | None:
    """Give the good sender whose name and look a mail has, if it comes from an unrelated domain."""
    if not (sender.name and known.has_any(FactKind.NAME)):
        return None
    for place, (key, leads) in enumerate(_keys(sender.name)):
        if not (bearers := known.by_key(FactKind.NAME, _BEARERS, key)):
            continue
        is_whole = place == 0
        if any(
            each.domain == sender.domain or sender.checks.vouched_by((each.domain,))
            for each in bearers
        ):
            if is_whole:
                return None
            continue
        for bearer in bearers:
            is_claimed = bearer.is_brand or (is_whole and len(bearers) == 1)
            if (
                is_claimed
                and bearer.lessons >= LEAST_LESSONS
                and not _is_related(excerpt, sender, bearer)
                and _has_the_look(excerpt, sender, bearer, leads)
            ):
                return bearer
    return None


def _has_the_look(excerpt: Excerpt, sender: Sender, bearer: Bearer, name_leads: bool) -> bool:
    words = _words(sender.name)
    # Services send notices under the names of people, who then quote them.
    if not bearer.is_brand and _is_personal(sender, words, ""):
        return False
    linked = bearer.domain in _links(excerpt)
    if bearer.is_brand and linked and name_leads:
        return True
    shared = len(_phrases(excerpt).intersection(bearer.phrases))
    if bearer.is_brand or linked:
        return shared >= SHARED_PHRASES
    return len(words) > 1 and shared >= COPIED_PHRASES


def _is_related(excerpt: Excerpt, sender: Sender, bearer: Bearer) -> bool:
    """Say whether a list or a service passes the mail on, or a brand's other domain sends it."""
    own, theirs = _label(sender.domain), _label(bearer.domain)
    if sender.is_disproved:
        return False
    if service := sender.name.lower().partition(" via ")[2]:
        return sender.on_discussion_list or bool(_brand(_words(service), own))
    if own == theirs:
        ending = sender.domain.rpartition(".")[2]
        is_country = len(ending) == 2 and ending not in _OPEN_CODES
        # The labels must be spelled the same, and not merely alike.
        is_same = sender.domain.partition(".")[0] == bearer.domain.partition(".")[0]
        return is_same and (is_country or ending == "com")
    shorter, longer = sorted((own, theirs), key=len)
    if shorter not in longer:
        return False
    is_for_mailing = _FOR_MAILING.fullmatch(longer.replace(shorter, "", 1))
    is_linked = sender.domain in bearer.links
    return is_linked or bool(is_for_mailing and _links(excerpt) <= {bearer.domain, *bearer.links})


@lru_cache(maxsize=1024)
def _keys(name: str) -> list[tuple[int, bool]]:
    """List the keys of the whole name and then of its parts, each with whether it leads."""
    return [(key_of(run), start == 0) for run, start in _runs(_words(name))]


def _runs(words: list[str]) -> Iterator[tuple[str, int]]:
    """Give every run of words with where it starts, the longest first."""
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            yield "".join(words[start : start + length]), start


def _brand(words: list[str], label: str) -> str:
    """Give the part of a name that a domain is named after, or an empty string."""
    if len(words) > 2 and label == "".join(word[0] for word in words):
        return "".join(words)
    for run, _ in _runs(words):
        if run == label or (len(run) >= TELLING_LETTERS and label.startswith(run)):
            return run
    return ""


def _is_personal(sender: Sender, words: list[str], brand: str) -> bool:
    """People's addresses are made from their names, but so are some firms'."""
    local = sender.address.partition("@")[0].translate(_ALIKE)
    if brand and brand in local:
        return False
    own = [word for word in words if len(word) > 2 and word in local]
    # A role follows the brand, as in "The Northwind Team <team@northwind.example>".
    leads = brand and "".join(words).removeprefix("the").startswith(brand)
    is_role = leads and not any(word in brand for word in own)
    return local == "".join(word[0] for word in words) or (bool(own) and not is_role)


def _words(name: str) -> list[str]:
    """Give a name's words, spelled so that names which look alike are equal."""
    if not name.isascii():
        name = unicodedata.normalize("NFKD", name).translate(_ACCENTS).translate(_FOREIGN)
    return [word.translate(_ALIKE) for word in _WORD.findall(name.casefold())[:NAME_WORDS]]


def _label(domain: str) -> str:
    return domain.partition(".")[0].translate(_ALIKE)


def _links(excerpt: Excerpt) -> set[str]:
    return {link_owner(link.target) for link in excerpt.links} - {""}


def _phrases(excerpt: Excerpt) -> set[int]:
    words = excerpt.text.encode(errors="replace").lower().split()
    runs = zip(words, words[1:], words[2:], words[3:], strict=False)
    return set(map(crc32, map(b" ".join, runs)))
