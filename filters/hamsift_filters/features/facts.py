"""Facts that tell a sender's own mail from an imitation with the same wording.

None has a weight of its own: each is a feature, and the site's lessons decide what it means.
"""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from hamsift_filters.features.lookalikes import has_lookalikes
from hamsift_filters.message.excerpt import Excerpt
from hamsift_filters.message.hosts import link_host, mail_host, rough_owner, shown_host

_RESULT = re.compile(r"[ ;]((?:spf|dkim|dmarc)=[a-z]++)")
_NAME_WORD = re.compile(r"[^\W_]{3,}+")
_NAME_WORDS = 4
_COMPARED = [
    (name, f"{name} at the sender domain", f"{name} at another domain")
    for name in ("reply-to", "return-path", "message-id")
]

Owner = Callable[[str], str]


class LinkFact(str):
    """This fact names a part of a link."""

    __slots__ = ()


class AttachmentFact(str):
    """This fact is about an attachment."""

    __slots__ = ()


def sender_facts(excerpt: Excerpt, headers: Mapping[str, str]) -> list[str]:
    """Give each fact as a phrase, such as `reply-to at another domain`.

    `headers` holds the first value of each of the excerpt's headers.
    """
    mailbox, owner = headers.get("from", ""), _owner_in(excerpt)
    sender = owner(mail_host(mailbox))
    facts = _link_facts(excerpt, sender, owner) if excerpt.links else []
    for attachment in excerpt.attachments:
        extension = attachment.name.rpartition(".")[2][:8].lower()
        facts.append(AttachmentFact(f"attached .{extension} as {attachment.content_type}"))
    if not mailbox:
        return facts
    facts += _name_facts(mailbox)
    for name, same, other in _COMPARED:
        if name in headers:
            facts.append(same if owner(mail_host(headers[name])) == sender else other)
    origin = f"from {sender}"
    if "authentication-results" in headers or "dkim-signature" in headers:
        results = _authentication(excerpt, sender, owner)
        facts += results
        # A known domain that arrives in an unusual way is a new feature, not a trusted one.
        origin = " ".join((origin, *results))
    facts.append(origin)
    return facts


def lookalike_facts(headers: Mapping[str, str]) -> list[str]:
    """One fact is the same for both places, so that a lesson about either tells on the other."""
    facts = []
    if has_lookalikes(headers.get("from", "").rpartition("<")[0]):
        facts.append("look-alike letters in the display name")
    if has_lookalikes(headers.get("subject", "")):
        facts.append("look-alike letters in the subject")
    return ["look-alike letters", *facts] if facts else facts


def _owner_in(excerpt: Excerpt) -> Owner:
    if not excerpt.owners:
        return rough_owner
    stored = dict(excerpt.owners)
    return lambda host: stored.get(host) or rough_owner(host)


def _authentication(excerpt: Excerpt, sender: str, owner: Owner) -> list[str]:
    results = set()
    for name, value in excerpt.headers:
        if name == "authentication-results":
            results.update(_RESULT.findall(f" {value.lower()}"))
        elif name == "dkim-signature" and owner(value[2:].lower()) == sender:
            results.add("signed by the sender domain")
    return sorted(results)


@lru_cache(maxsize=512)
def _name_facts(mailbox: str) -> tuple[str, ...]:
    name, _, address = mailbox.lower().rpartition("<")
    words = _NAME_WORD.findall(name)[:_NAME_WORDS]
    if not words:
        return ("no display name",)
    if "@" in name and rough_owner(mail_host(name)) != rough_owner(mail_host(address)):
        return ("display name shows another address",)
    local, _, host = address.rpartition("@")
    if any(map(host.__contains__, words)):
        place = "in the domain"
    else:
        place = "only before the @" if any(map(local.__contains__, words)) else "not in the address"
    return f"display name {place}", f"name {words[0]} {place}"


def _link_facts(excerpt: Excerpt, sender: str, owner: Owner) -> list[str]:
    facts = []
    domains = set(map(owner, {link_host(link.target) for link in excerpt.links}))
    for link in excerpt.links:
        if "." in link.text and (shown := shown_host(link.text)):
            same = owner(shown) == owner(link_host(link.target))
            facts.append(f"link text shows {'its own' if same else 'another'} domain")
    domains.discard("")
    for target in sorted(domains):
        if target[-1].isdigit():
            facts.append(LinkFact("link to an IP address"))
        else:
            ending = target.rpartition(".")[2]
            facts += LinkFact(f"link to {target}"), LinkFact(f"link under .{ending}")
    if sender and domains:
        share = "no" if sender not in domains else "all" if len(domains) == 1 else "some"
        facts.append(f"{share} links to the sender domain")
    return facts
