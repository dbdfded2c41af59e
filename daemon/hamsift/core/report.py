"""Feedback, and what became of it."""

from enum import IntEnum, StrEnum
from typing import Annotated, NamedTuple, NotRequired, TypedDict

import msgspec
from msgspec import Meta

from hamsift.core.message import origin_for
from hamsift.core.verdict import finite
from hamsift.system import log
from hamsift_filters.message import Excerpt

FORGET = "forget"

# A bounce can leak an id and a sender address proves nothing, so the public is one reporter.
PUBLIC = "(public)"
# A purged user's reports on other people's mail go under this name.
NOBODY = "(purged)"

MAX_REPORTER_LENGTH = 254


class Rank(IntEnum):
    SELF_TAUGHT = 0
    INFERRED = 1
    """Nobody gave the label: it follows from a reply, a trap address or a mailbox."""
    USER = 2
    REVIEWER = 3


class Reach(StrEnum):
    """A reach says whose reports a request to forget may withdraw."""

    OWN = "own"
    USERS = "users"
    ALL = "all"


class Audience(StrEnum):
    """A report decides for its audience."""

    NOBODY = "nobody"
    RECIPIENT = "recipient"
    EVERYONE = "everyone"


class Source(StrEnum):
    PUBLIC_MAIL = "public-mail"
    MAIL = "mail"
    IMPORT = "import"
    COMMAND = "command"
    QUEUE = "queue"
    API = "api"
    SPAMD = "spamd"
    RSPAMD = "rspamd"
    SPOOL = "spool"
    WEB = "web"
    REVIEW = "review"
    CHOSEN = "chosen"
    SILENCE = "silence"
    CAMPAIGN = "campaign"
    REPLY = "reply"
    TRAP = "trap"
    MAILBOX = "mailbox"
    DIGEST = "digest"
    """A user picked the mail out of their digest."""
    ANSWER = "answer"
    """A user was asked about their own mail, whether or not its verdict was wrong."""


class Outcome(StrEnum):
    LEARNED = "learned"
    UNCHANGED = "unchanged"
    REPLACED = "replaced"
    FORGOTTEN = "forgotten"
    REFUSED = "refused"


class Reason(StrEnum):
    NEW = "a new lesson"
    CORRECTED = "it takes the place of an earlier lesson"
    WITHDRAWN = "the lesson is taken back"
    REPEAT = "already learned with this label"
    REDELIVERED = "this report was handled before"
    OUTRANKED = "a reviewer's label outranks it"
    SETTLED = "a person has labelled this message, or has taken its lesson back"
    OUTDATED = "the exported row is older than a correction"
    NOTHING_TO_FORGET = "no lesson to forget"
    UNKNOWN_ID = "no verdict has this id; it may have expired"
    UNKNOWN_MESSAGE_ID = (
        "no verdict has this message_id; it may have expired, or have another publisher"
    )
    AMBIGUOUS = "several different messages have this Message-ID; forward it as an attachment"
    EDITED = "this message_id has several versions; give the id or the content of the one meant"
    NEEDS_ID = "on the public path a report must carry an X-Hamsift-Id issued by this site"
    NO_ORIGINAL = "the original message was not found; forward it as an attachment"
    OUTLOOK_FILE = "the .msg file names no message that passed through here; forward it as .eml"
    TOO_MANY = "too many attached messages; send the rest in another report"
    CONTRADICTORY = "it was sent to more than one feedback address"
    BOUNCE = "a bounce or an automatic reply is not a report"
    EMPTY = "the message is empty"
    BINARY = "it is binary data and no message; if it is compressed, unpack it first"
    UNREADABLE = "it is too costly to read; report it by its id, or attach fewer messages"
    DISTRUSTED = "reviews have overruled this reporter too often"
    RESERVED_NAME = "the reporter's name belongs to a token, or to hamsift itself"
    NOT_ITS_OWN = "only an administrator may take back an import, a review or another's label"
    DAILY_LIMIT = "the public path has reached feedback.public_daily_limit"
    ENOUGH = "enough lessons like it have been learned in the last 24 hours"
    REBUFF = "the answer asks the sender to stop"
    KNOWN_JUNK = "a rule or a report has made the answered mail junk"
    KNOWN_GOOD = "it is list mail, a copy of good mail, or from a good sender"
    OWN_DIGEST = "it is hamsift's own digest, which is never learned"
    UNSTORABLE = "the ledger cannot store this report; see `report_failed` in the log"
    DAMAGED = "the stored copy of this message is damaged; purge it, and report the message itself"
    UNKNOWN_LABEL = "the model has no such label; a new one needs a restart or `hamsift retrain`"


class ExportedRow(msgspec.Struct, frozen=True):
    """A row of our own export says which lesson its message had at the time."""

    lesson: int | None = None
    """A row of lessons has its lesson's number."""
    taught: str = ""
    """A row of verdicts has its lesson's label, if it had one."""


class Reference(msgspec.Struct, frozen=True):
    """A reference names a message by our id, by the sender's own, by content, or by several."""

    verdict_id: str = ""
    message_id: str = ""
    excerpt: Excerpt | None = None
    if_missing: Reason = Reason.NO_ORIGINAL
    """Someone who reported the message by mail is told this if it is not found."""
    publisher: str = ""
    """The `message_id` is this publisher's."""
    wrapper: Excerpt | None = None
    """The wrapper is the whole file that the message came in, which release 1.0 learned."""
    exported: ExportedRow | None = None
    """The message is a row of our own export, so it is news only if its label has been changed."""
    mailboxes: tuple[str, ...] = ()
    """The message was found in these users' mailboxes."""

    @property
    def origin(self) -> int:
        return origin_for(self.message_id, self.publisher)

    @property
    def field(self) -> str:
        """This field is to blame if the message is not found."""
        return "message_id" if self.message_id and not self.verdict_id else "id"


class Report(msgspec.Struct, frozen=True):
    label: str
    """The label is one of the site's, or FORGET."""
    source: Source
    about: Reference
    reporter: str = ""
    rank: Rank = Rank.USER
    delivery: int | None = None
    """Repeats are known by this hash of the queue message, file or account that brought it."""
    redelivered: bool = False
    flaw: Reason | None = None
    """An inlet sets the flaw if it can already tell that the report must be refused."""
    signer: str = ""
    """The signer is the name of the token that sent the report."""
    reach: Reach = Reach.USERS
    for_recipient: bool = False
    """A helpdesk speaks for the recipient of the mail, and not for the site."""
    is_routine: bool = False
    """A timer may have made this import, so it must not overturn what people have done."""

    @property
    def trusted(self) -> bool:
        return self.source is not Source.PUBLIC_MAIL

    @property
    def is_personal(self) -> bool:
        """A report is personal if a person said it of this one message."""
        return self.source is not Source.IMPORT and self.rank >= Rank.USER

    @property
    def is_users_label(self) -> bool:
        return self.is_personal and self.rank is Rank.USER and self.label != FORGET

    @property
    def reporter_name(self) -> str:
        return reporter_name(self.reporter or f"({self.source})") if self.trusted else PUBLIC


class ReceiptJson(TypedDict):
    """What became of a report."""

    outcome: Outcome
    reason: Annotated[str, Meta(description="The reason is for people. Its wording may change.")]
    label: str
    id: str | None
    score_before: float | None
    score_after: float | None
    sender_for: Annotated[Audience, Meta(description="For whom it decides that sender's mail.")]
    copies_for: Annotated[Audience, Meta(description="For whom it decides copies of the message.")]
    versions: NotRequired[
        Annotated[list[str], Meta(description="The ids of an edited text, oldest first.")]
    ]


class Receipt(msgspec.Struct, frozen=True):
    outcome: Outcome
    reason: Reason
    label: str
    id: str = ""
    """The id is the verdict's, or the name given to content that had no verdict."""
    score_before: float | None = None
    score_after: float | None = None
    sender_for: Audience = Audience.NOBODY
    copies_for: Audience = Audience.NOBODY
    recipient: str = ""
    """The report speaks for this user. The JSON leaves the address out, since it is logged."""
    versions: tuple[str, ...] = ()
    """A refused report could have meant the versions with these ids, oldest first."""

    @classmethod
    def refusal(cls, report: Report, reason: Reason) -> "Receipt":
        return cls(Outcome.REFUSED, reason, report.label, report.about.verdict_id)

    @property
    def why(self) -> str:
        listed = f" (oldest first: {', '.join(self.versions)})" if self.versions else ""
        return f"{self.reason}{listed}"

    def as_json(self) -> ReceiptJson:
        receipt: ReceiptJson = {
            "outcome": self.outcome,
            "reason": self.why,
            "label": self.label,
            "id": self.id or None,
            "score_before": finite(self.score_before),
            "score_after": finite(self.score_after),
            "sender_for": self.sender_for,
            "copies_for": self.copies_for,
        }
        if self.versions:
            receipt["versions"] = list(self.versions)
        return receipt

    @property
    def decides(self) -> str:
        """The phrase says what the report decides, and for whom. It may be empty."""
        names = {Audience.RECIPIENT: self.recipient, Audience.EVERYONE: "everyone"}
        subjects = {"this sender": self.sender_for, "copies": self.copies_for}
        return ", and ".join(
            f"{subject} for {names[who]}" for subject, who in subjects.items() if who in names
        )

    def __str__(self) -> str:
        text = f"{self.outcome}: {self.why}"
        if self.score_before is not None and self.score_after is not None:
            text += f" (score {self.score_before:+.2f} -> {self.score_after:+.2f})"
        return f"{text}; it decides {self.decides}" if self.decides else text


class Selection(NamedTuple):
    """A selection holds the reports that match every part that is given."""

    ids: tuple[int, ...] | None = None
    reporter: str | None = None
    since: float | None = None
    until: float | None = None
    label: str = ""
    below: int | None = None
    """The reports' numbers must be lower than this."""


def reporter_name(given: str) -> str:
    name = given.strip().lower()[:MAX_REPORTER_LENGTH]
    return name if name.isprintable() else "".join(filter(str.isprintable, name))


# The reporter from these sources is a mailbox's login, which need not look like an address.
BY_LOGIN = (Source.MAIL, Source.SPOOL, Source.SPAMD, Source.RSPAMD)


def log_receipt(report: Report, receipt: Receipt) -> None:
    log.info("report", source=report.source, reporter=report.reporter_name, **receipt.as_json())
