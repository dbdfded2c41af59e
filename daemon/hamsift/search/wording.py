"""Plain words for the names that hamsift has for things: rules, fates, inlets and features.

The model's own names are hashed into its counts, and programs read the others, so none can change.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hamsift.core.message import Inlet
from hamsift.core.verdict import Fate, Note, PassedOver
from hamsift_filters.message import marks
from hamsift_filters.models import Clue


class RuleWords(NamedTuple):
    name: str
    """The name stands alone, as in a list."""
    cause: str
    """The cause follows “It was judged so because”."""
    entry: str = "a rule"
    """The entry is what the rule goes by, such as an entry of a list."""


RULES: Mapping[str, RuleWords] = {
    Note.EXEMPT: RuleWords(
        "recipient is not filtered", "the recipient’s mail is not filtered", "an exemption"
    ),
    Note.BLOCKED: RuleWords("sender is blocked", "the sender is blocked", "a block entry"),
    Note.ALLOWED: RuleWords("sender is allowed", "the sender is allowed", "an allow entry"),
    Note.PERSONAL: RuleWords(
        "recipient’s own report", "of the recipient’s own earlier report", "a recipient’s report"
    ),
    Note.REPORTED: RuleWords("a copy was reported", "of a report on another copy", "a report"),
    Note.REPLY: RuleWords(
        "reply to the recipient",
        "it is a reply to the recipient’s own mail",
        "the rule for replies",
    ),
    Note.IMITATION: RuleWords(
        "imitates a known sender", "it seems to imitate a known sender", "the check for imitations"
    ),
    Note.CORRESPONDENT: RuleWords(
        "recipient wrote to the sender",
        "of its score, with extra room for someone the recipient knows",
        "the extra room for known people",
    ),
    Note.RECORD: RuleWords(
        "author’s earlier texts", "of the author’s earlier texts", "the author’s record"
    ),
    Note.UPSTREAM: RuleWords(
        "flagged by another filter", "this site trusts another filter", "another filter’s verdict"
    ),
    Note.UNTRAINED: RuleWords("too little learned yet", "the model had not learned enough yet"),
    Note.UNSCORED: RuleWords("could not be scored", "it could not be scored"),
}

FATES: Mapping[str, str] = {
    Fate.PASSED: "passed on",
    Fate.REJECTED: "rejected",
    Fate.DEFERRED: "deferred for retry",
}

INLETS: Mapping[str, str] = {
    Inlet.SMTP: "the mail server, over SMTP",
    Inlet.LMTP: "the mail server, over LMTP",
    Inlet.MILTER: "the mail server, as its milter",
    Inlet.SPAMD: "a program that uses SpamAssassin’s protocol",
    Inlet.RSPAMD: "a program that uses Rspamd’s protocol",
    Inlet.AMQP: "a RabbitMQ queue",
    Inlet.HTTP: "the HTTP API",
}


def not_applied(each: PassedOver) -> str:
    return f"{RULES[each.note].entry} ({each.entry}), because {each.why}"


class Worded(NamedTuple):
    """A worded clue says what it is, and then quotes the sender's own words, if any."""

    what: str
    quote: str = ""

    def __str__(self) -> str:
        return f"{self.what}: {self.quote}" if self.quote else self.what


def clue(found: Clue) -> Worded:
    """A field with no wording is one of a text's, which the site has named."""
    field, passage = found.field, found.passage
    if field in ("form", "attachment") and (words := fact(passage)):
        return Worded(words)
    place = PLACES.get(field) or f"The field “{field}”"
    return Worded(place, passage) if passage else Worded(f"{place} (not shown)")


def fact(name: str) -> str | None:
    """Returns a mark or another fact as a sentence, or None if there is no such fact."""
    if name in _FACTS:
        return _FACTS[name]
    for pattern, words in _PATTERNS:
        if found := re.fullmatch(pattern, name, re.DOTALL):
            return words(*found.groups())
    return None


def _by_name(groups: Mapping[str, str]) -> dict[str, str]:
    """Each group is some words, and the names that they stand for."""
    return {name: words for words, names in groups.items() for name in names.split()}


_HEADERS = _by_name(
    {
        "The date and its time zone": "date",
        "The message’s own id": "message-id",
        "The address for replies": "reply-to",
        "The address for bounces": "return-path errors-to",
        "The account that sent it": "sender x-sender",
        "The earlier mail that it answers": "in-reply-to references",
        "The conversation’s title": "thread-topic",
        "The format of its content": "content-type mime-version",
        "The encoding of its content": "content-transfer-encoding",
        "Whether it is shown or attached": "content-disposition",
        "Its stated language": "content-language x-accept-language",
        "The program that wrote it": "user-agent x-mailer x-mimeole x-php-originating-script",
        "The sender’s organisation": "organization",
        "Its mailing list": "list-id list-post mailing-list x-mailing-list x-beenthere",
        "The version of the list’s software": "x-mailman-version",
        "The way to unsubscribe": "list-unsubscribe list-unsubscribe-post",
        "Whether it is bulk or automatic mail": "precedence auto-submitted",
        "Its stated priority": "importance x-priority x-msmail-priority",
        "The address for a read receipt": "disposition-notification-to",
        "The computer that it was sent from": "x-originating-ip",
        "A warning by the sending server": "x-authentication-warning",
        "The mailing service’s id for it": "feedback-id",
        "The address for complaints": "x-complaints-to x-report-abuse",
        "The sender before it was passed on": "x-original-from x-original-sender x-mailfrom",
        "The mail server’s checks of the sender": "authentication-results",
        "The domain that signed it": "dkim-signature",
        "A server on its way": "received",
    }
)
PLACES: Mapping[str, str] = _HEADERS | {
    "from": "The sender",
    "to": "The recipients",
    "cc": "The recipients in Cc",
    "subject": "The subject",
    "author": "The author",
    "text": "The text",
    "hidden text": "Hidden text",
    "link": "A link",
    "attachment": "An attachment",
}

_PARTS = {
    "text/plain": "It has a part in plain text",
    "text/html": "It has a part that is formatted like a web page",
    "text/calendar": "It has a calendar invitation",
    "multipart/alternative": "It comes in several versions, such as plain and formatted",
    "multipart/mixed": "It is made of several parts",
    "multipart/related": "It is packed to carry its own pictures",
    "multipart/digest": "It is a bundle of other mails",
    "multipart/report": "It is an automatic report, such as a bounce",
    "multipart/signed": "It has a digital signature",
    "multipart/encrypted": "It is encrypted",
    "message/rfc822": "It has another mail inside it",
    "message/delivery-status": "It has a delivery report",
    "image/gif": "It has a GIF picture",
    "image/jpeg": "It has a JPEG picture",
    "image/png": "It has a PNG picture",
    "image/svg+xml": "It has an SVG drawing",
    "application/pdf": "It has a PDF file",
    "application/zip": "It has a ZIP archive",
    "application/octet-stream": "It has a file of no stated type",
}
_LAYOUT = _by_name(
    {
        "links": "a",
        "a picture with clickable areas": "area",
        "a base address for its links": "base",
        "a quotation": "blockquote",
        "the frame of a whole web page": "body",
        "a button": "button",
        "centred text": "center",
        "blocks": "div",
        "embedded content": "embed object",
        "old-style font settings": "font",
        "a form to fill in": "form",
        "a large heading": "h1",
        "the head of a web page": "head",
        "a horizontal line": "hr",
        "another web page inside it": "iframe",
        "pictures": "img",
        "a box to type in or tick": "input",
        "styles or fonts from elsewhere": "link",
        "moving text": "marquee",
        "settings for a browser": "meta",
        "paragraphs": "p",
        "text of a fixed width": "pre",
        "a script": "script",
        "specially styled words": "span",
        "a style sheet": "style",
        "a drawing": "svg",
        "a table": "table",
        "a page title": "title",
        "a bulleted list": "ul",
    }
)
_SENDING = _by_name(
    {
        "offers a key for encrypted replies": "autocrypt",
        "asks for the sender’s logo to be shown": "bimi-selector",
        "says where replies to a list should go": "mail-followup-to",
        "has the marks of Outlook or Exchange": "thread-index x-ms-has-attach",
        "is marked as part of a bulk mailing": "x-campaign x-campaignid",
        "claims to come from a certified bulk sender": "x-csa-complaints",
        "has a reference number from the program that sent it": "x-entity-ref-id",
        "has the marks of a GitHub notification": "x-github-reason",
        "has the marks of the mailing service Mailgun": "x-mailgun-sid",
        "has the marks of the mailing service Mailchimp": "x-mandrill-user x-mc-user",
        "has a mailing service’s code for complaints": "x-msfbl",
        "has the marks of a script on a web server": "x-php-script x-source-args",
        "has the marks of the mailing service Postmark": "x-pm-message-id",
        "has the marks of the mailing service Amazon SES": "x-ses-outgoing",
        "has the marks of Salesforce’s mailing service": "x-sfmc-stack",
        "has the marks of the mailing service SendGrid": "x-sg-eid",
        "has the marks of the mailing service Brevo": "x-sib-id",
    }
)
_FACTS = {
    **{marks.PARTS[name]: words for name, words in _PARTS.items()},
    **{marks.TAGS[name]: f"Its layout has {words}" for name, words in _LAYOUT.items()},
    **{marks.SENDING_HEADERS[name]: f"It {words}" for name, words in _SENDING.items()},
    marks.OTHER_PART: "It has a part of an uncommon type",
    marks.TOO_TANGLED: "It is too large or too tangled to be read whole",
    marks.NO_HEADER: "It has no headers",
    marks.BROKEN_HEADER: "One of its headers is malformed",
    marks.REPEATED_HEADER: "It repeats a header that should come once, such as From",
    marks.RAW_HEADER: "A header has special letters that are not encoded",
    marks.ENCODED_HEADER: "A header is encoded, as for accents or emoji",
    marks.NO_BOUNDARY: "It claims to have parts, but does not mark where they start",
    marks.UNCLOSED_MULTIPART: "Its last part is not properly ended",
    marks.BASE64_TEXT: "Its text is encoded in the way that files are",
    marks.QUOTED_TEXT: "Its text is encoded in the usual way for accents and long lines",
    marks.BROKEN_BASE64: "The encoding of one part is damaged",
    marks.UNKNOWN_CHARSET: "It names a character set that is not known",
    marks.UNLABELLED_TEXT: "It has special letters, and names no character set for them",
    marks.UNDECODABLE: "Some of its characters cannot be read",
    marks.INVISIBLE: "It has invisible characters",
    marks.STYLED_LETTERS: "It uses ornamental symbols as letters",
    marks.NO_TEXT: "It has no text",
    marks.LONG_TEXT: "Its text is very long",
    marks.HIDDEN_TEXT: "It has text that is hidden from the reader",
    marks.MANY_LINKS: "It has a great many links",
    marks.DISGUISED_LINK: "A link’s address is written in a disguised way",
    marks.HTML_ONLY: "It is formatted, and has no version in plain text",
    marks.EMPTY_HTML: "Its formatted version shows no words",
    marks.PGP_BLOCKS["MESSAGE"]: "It has text that is encrypted with PGP",
    marks.PGP_BLOCKS["SIGNATURE"]: "It has a PGP signature",
    marks.PGP_BLOCKS["PUBLIC KEY BLOCK"]: "It has a PGP key",
    "a word joined to a number": "It has a word with a number joined to it",
    "disguised letters": "Some of its letters are disguised",
    "decorated letters": "Its letters are decorated with extra marks",
    "spaced letters": "It spells a word with gaps between the letters",
    "letters of another script": "It mixes letters of another alphabet into its words",
    "look-alike letters": "It has characters that only look like the right letters",
    "look-alike letters in the display name": "The sender’s name has look-alike letters",
    "look-alike letters in the subject": "The subject has look-alike letters",
    "no display name": "The sender gives an address, but no name",
    "display name shows another address": "The sender’s name shows an address at another domain",
    "signed by the sender domain": "It carries a signature in the name of the sender’s domain",
    "link text shows its own domain": "A link leads to the site that it shows",
    "link text shows another domain": "A link shows one site and leads to another",
    "link to an IP address": "A link leads to a numeric address, not to a named site",
    "no links to the sender domain": "None of its links leads to the sender’s own site",
    "some links to the sender domain": "Some of its links lead to the sender’s own site",
    "all links to the sender domain": "All its links lead to the sender’s own site",
}

_CHECKS = {
    "spf": "sending server (SPF)",
    "dkim": "signature (DKIM)",
    "dmarc": "From address (DMARC)",
}
_OUTCOMES = {
    "pass": "passed the check",
    "bestguesspass": "seemed to pass the check",
    "fail": "failed the check",
    "softfail": "was found doubtful",
    "none": "had nothing to check",
    "temperror": "could not be checked just then",
    "permerror": "is set up wrongly",
}
_NAME_PLACES = {
    "in the domain": "A word of the sender’s name is in their domain",
    "only before the @": "The sender’s name is in their address, but only before the @",
    "not in the address": "The sender’s name is not in their address",
}
_RESULT = f"({'|'.join(_CHECKS)})=([a-z]+)"
_NAME_PLACE = f"({'|'.join(_NAME_PLACES)})"


def _checked(check: str, outcome: str) -> str:
    return f"{_CHECKS[check]} {_OUTCOMES.get(outcome, 'gave no clear result')}"


def _origin(domain: str, results: str) -> str:
    said = [f"its {_checked(*each)}" for each in re.findall(_RESULT, results)]
    said += ["it is signed in that domain’s name"] * ("signed" in results)
    origin = f"It says that it is from {domain}" if domain else "Its sender has no domain"
    return "; ".join([origin, *said])


def _attachment(extension: str, content_type: str) -> str:
    named = f"whose name ends in “{extension}”" if extension else "with no name"
    return f"It has an attachment {named}, of the type {content_type}"


_PATTERNS: list[tuple[str, Callable[..., str]]] = [
    (_RESULT, lambda check, outcome: f"Its {_checked(check, outcome)}"),
    (r"from (\S*)(.*)", _origin),
    (
        "(reply-to|return-path|message-id) at (the sender|another) domain",
        lambda header, whose: (
            f"{PLACES[header]} is at {'another' if whose == 'another' else 'the sender’s'} domain"
        ),
    ),
    (f"display name {_NAME_PLACE}", _NAME_PLACES.__getitem__),
    (
        rf"name (\S+) {_NAME_PLACE}",
        lambda word, place: f"{_NAME_PLACES[place]} (the name starts with “{word}”)",
    ),
    (r"link to (\S+)", "A link leads to {}".format),
    (r"link under (\S+)", "A link leads to a site whose name ends in {}".format),
    (r"attached \.(.*) as (.*)", _attachment),
]
