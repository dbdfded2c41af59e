"""Every setting, with its type and default. docs/reference/settings.md explains them."""

import re
from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from hamsift_filters.message.addresses import plain
from hamsift_filters.models.base import (
    DEFAULT_HAM_THRESHOLD,
    DEFAULT_SPAM_THRESHOLD,
    ModelKind,
    ModelSpec,
    Scoring,
)

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, Meta(ge=0, le=1e9)]
Probability = Annotated[float, Meta(gt=0, lt=1)]
Budget = Annotated[float, Meta(ge=1e-5, le=0.5)]
Share = Annotated[float, Meta(ge=0, le=1)]

LOOPBACK = ("127.0.0.0/8", "::1/128")

SITE = ""
"""A listing with this scope applies to every recipient."""

_LIKE_AUTHOR = re.compile(r"(?i)(data\.)?(author|user|member|sender|from)([._-]?(id|name|login))?")


class Section(Struct, frozen=True, kw_only=True):
    pass


class Smtp(Section, frozen=True):
    listen: str = "127.0.0.1:10025"
    next_hop: str = ""
    next_hop_protocol: Literal["smtp", "lmtp"] = "smtp"
    next_hop_timeout_seconds: Positive = 120.0
    allowed_networks: tuple[str, ...] = LOOPBACK
    hostname: str = ""
    tls_certificate: str = ""
    tls_key: str = ""


class Feedback(Section, frozen=True):
    listen: str = ""
    allowed_networks: tuple[str, ...] = LOOPBACK
    spam_address: str = "spam@localhost"
    ham_address: str = "ham@localhost"
    trap_addresses: tuple[str, ...] = ()
    trusted_accounts: tuple[str, ...] = ("postfix", "Debian-exim", "exim")
    spool_dir: str = ""
    public_daily_limit: Annotated[int, Meta(ge=0)] = 1000


class Listener(Section, frozen=True):
    listen: str = ""
    allowed_networks: tuple[str, ...] = LOOPBACK


class Outgoing(Listener, frozen=True):
    next_hop: str = ""
    correspondent_days: Positive = 365.0
    reply_days: Positive = 60.0


class Spamd(Listener, frozen=True):
    allow_tell: bool = False


class Rspamd(Listener, frozen=True):
    password: str = ""


class Upstream(Section, frozen=True):
    filter: Literal["none", "rspamd", "spamassassin", "amavis"] = "none"
    headers: tuple[str, ...] = ()

    @property
    def is_named(self) -> bool:
        return self.filter != "none" or bool(self.headers)


class Http(Section, frozen=True):
    listen: str = "127.0.0.1:9925"


class Digest(Section, frozen=True):
    sender: str = ""
    url: str = ""
    listen: str = "127.0.0.1:9926"
    days: Annotated[float, Meta(gt=0, le=365)] = 7.0
    domains: tuple[str, ...] = ()

    @property
    def is_on(self) -> bool:
        return bool(self.sender and self.url)


class Amqp(Section, frozen=True):
    url: str = ""
    queue_prefix: str = "hamsift."
    queues: dict[str, str] = field(default_factory=dict)
    queue_type: Literal["classic", "quorum"] = "classic"
    declare: bool = True
    prefetch: Annotated[int, Meta(ge=1, le=65535)] = 64
    exchange: str = ""
    publisher_from: Literal["none", "app_id", "user_id", "routing_key"] = "none"
    erasers: tuple[str, ...] = ()
    shadow: bool | None = None


class Json(Section, frozen=True):
    text_fields: Annotated[tuple[str, ...], Meta(min_length=1)] = ("text",)
    metadata_fields: tuple[str, ...] = ("author", "subject")
    author_field: str = ""


class Limits(Section, frozen=True):
    message_bytes: Count = 50 * 2**20
    buffered_bytes: Count = 256 * 2**20
    connections: Count = 200
    idle_seconds: Positive = 300.0
    transfer_seconds: Positive = 600.0
    drain_seconds: Positive = 30.0


class ModelSettings(Section, frozen=True):
    kind: ModelKind = "weighted"
    smoothing: NonNegative = 1.0
    top_features: Count | None = None
    spelling: bool = ModelSpec().spelling
    min_lessons: Annotated[int, Meta(ge=0)] = 10
    authserv_id: str = ""


class ThresholdSettings(Section, frozen=True):
    ham: Probability = DEFAULT_HAM_THRESHOLD
    ham_loss: Budget = 0.003
    spam: Probability | None = None
    reject: Probability | None = None


class PolicySettings(Section, frozen=True):
    allow: tuple[str, ...] = ()
    block: tuple[str, ...] = ()
    exempt_recipients: tuple[str, ...] = ("postmaster", "abuse")


class RecipientSettings(Section, frozen=True):
    """These settings apply to one recipient's address, or to an @domain."""

    allow: tuple[str, ...] = ()
    block: tuple[str, ...] = ()
    ham_loss: Budget | None = None
    spam: Probability | None = None
    spam_address: str = ""
    ham_address: str = ""


class LabelSettings(Section, frozen=True):
    junk: bool = False
    address: str = ""


class Ledger(Section, frozen=True):
    url: str = ""
    site: str = ""
    verdict_days: Positive = 30.0
    verdict_megabytes: Positive = 10_000.0
    lesson_days: Positive = 730.0
    kept_lessons: Annotated[int, Meta(ge=0)] = 1000
    self_taught_days: Positive = 30.0


class QualitySettings(Section, frozen=True):
    settle_hours: NonNegative = 24.0
    beta: Positive = 1.0


class AuditSettings(Section, frozen=True):
    daily_budget: NonNegative = 20.0


class TrustSettings(Section, frozen=True):
    hypotheses: tuple[Share, ...] = (0.05, 0.5, 0.8, 0.97)
    prior: tuple[NonNegative, ...] = (0.02, 0.03, 0.15, 0.8)


class Silence(Section, frozen=True):
    learn: bool = False
    weight: Probability = 0.1


class Settings(Section, frozen=True, dict=True):
    data_dir: str = "~/.local/share/hamsift"
    workers: Annotated[int, Meta(ge=1, le=256)] = 1
    shadow: bool = False
    smtp: Smtp = field(default_factory=Smtp)
    feedback: Feedback = field(default_factory=Feedback)
    outgoing: Outgoing = field(default_factory=Outgoing)
    lmtp: Listener = field(default_factory=Listener)
    milter: Listener = field(default_factory=Listener)
    spamd: Spamd = field(default_factory=Spamd)
    rspamd: Rspamd = field(default_factory=Rspamd)
    upstream: Upstream = field(default_factory=Upstream)
    http: Http = field(default_factory=Http)
    digest: Digest = field(default_factory=Digest)
    amqp: Amqp = field(default_factory=Amqp)
    json: Json = field(default_factory=Json)
    limits: Limits = field(default_factory=Limits)
    model: ModelSettings = field(default_factory=ModelSettings)
    thresholds: ThresholdSettings = field(default_factory=ThresholdSettings)
    policy: PolicySettings = field(default_factory=PolicySettings)
    recipients: dict[str, RecipientSettings] = field(default_factory=dict)
    labels: dict[str, LabelSettings] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)
    quality: QualitySettings = field(default_factory=QualitySettings)
    audit: AuditSettings = field(default_factory=AuditSettings)
    trust: TrustSettings = field(default_factory=TrustSettings)
    silence: Silence = field(default_factory=Silence)

    def reloaded_from(self, new: "Settings") -> "Settings":
        """Gives these settings with the parts of `new` that a running daemon takes in."""
        tls = {"tls_certificate": new.smtp.tls_certificate, "tls_key": new.smtp.tls_key}
        smtp = replace(self.smtp, **tls)
        return replace(
            self, smtp=smtp, thresholds=new.thresholds, policy=new.policy, recipients=new.recipients
        )

    def needing_restart(self, new: "Settings") -> list[str]:
        """Names the sections that differ in more than a reload takes in."""
        reloaded = self.reloaded_from(new)
        keys = [
            key for key in self.__struct_fields__ if getattr(reloaded, key) != getattr(new, key)
        ]
        # The listeners keep the feedback addresses that they started with.
        return keys + ["recipients"] * (reloaded.report_addresses != self.report_addresses)

    def has_own_threshold(self, scope: str) -> bool:
        own = self.recipients.get(scope)
        return bool(own and (own.spam or own.ham_loss))

    def thresholds_for(self, scope: str) -> ThresholdSettings:
        """Gives the thresholds for SITE, or for a scope that has its own."""
        site = self.thresholds
        if not (own := self.recipients.get(scope)):
            return site
        spam = own.spam or site.spam or DEFAULT_SPAM_THRESHOLD
        reject = site.reject and max(site.reject, spam)
        return ThresholdSettings(
            min(site.ham, spam), own.ham_loss or site.ham_loss, own.spam, reject
        )

    @cached_property
    def listings(self) -> dict[tuple[str, str], bool]:
        """Says whether each listed sender is allowed, by scope and sender."""
        scopes: dict[str, PolicySettings | RecipientSettings] = {
            SITE: self.policy,
            **self.recipients,
        }
        return {
            (scope, sender): allow
            for scope, lists in scopes.items()
            for allow, senders in ((True, lists.allow), (False, lists.block))
            for sender in senders
        }

    @cached_property
    def listed_senders(self) -> frozenset[str]:
        return frozenset(sender for _, sender in self.listings)

    @cached_property
    def author_field(self) -> str:
        """Names the field that says who wrote a text. It is empty where that would be a guess."""
        if self.json.author_field:
            return self.json.author_field
        fields = self.json.metadata_fields
        likely = [name for name in fields if name.lower() == "author"] or [
            name for name in fields if _LIKE_AUTHOR.fullmatch(name)
        ]
        return likely[0] if len(likely) == 1 else ""

    @property
    def site(self) -> str:
        """Nodes share their queues and products never do, so the queues' name tells them apart."""
        return self.ledger.site or self.amqp.queue_prefix or self.queues["messages"]

    @property
    def label_names(self) -> tuple[str, ...]:
        return ("ham", "spam", *sorted(self.labels))

    @property
    def junk(self) -> frozenset[str]:
        return frozenset(["spam", *(name for name, label in self.labels.items() if label.junk)])

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec(self.model.kind, self.label_names, self.model.spelling)

    @property
    def scoring(self) -> Scoring:
        return Scoring(self.junk, self.model.smoothing, self.model.top_features)

    @property
    def feedback_settings(self) -> list[tuple[str, str, str]]:
        """Lists the key, address and label of each feedback address."""
        sections: dict[str, Feedback | RecipientSettings] = {"feedback": self.feedback}
        sections |= {f'recipients."{scope}"': own for scope, own in self.recipients.items()}
        found = [
            (f"{key}.{label}_address", address, label)
            for key, section in sections.items()
            for label, address in (("ham", section.ham_address), ("spam", section.spam_address))
        ]
        found += [
            (f"labels.{name}.address", own.address, name) for name, own in self.labels.items()
        ]
        return [(key, address.lower(), label) for key, address, label in found if address]

    @cached_property
    def report_addresses(self) -> dict[str, str]:
        """Maps each feedback address to the label that mail to it teaches."""
        return {address: label for _, address, label in self.feedback_settings}

    def label_reported_to(self, address: str) -> str | None:
        """A feedback address also works with a +tag, unless that is a feedback address itself."""
        labels = self.report_addresses
        return labels.get(address.lower()) or labels.get(plain(address))

    @property
    def queues(self) -> dict[str, str]:
        """Maps each role and label to the name of its queue."""
        roles = ("messages", "feedback", "dead", "unsure", *self.label_names)
        return {role: self.amqp.queues.get(role, self.amqp.queue_prefix + role) for role in roles}

    @property
    def queues_in_shadow(self) -> bool:
        return self.shadow if self.amqp.shadow is None else self.amqp.shadow

    @property
    def listeners(self) -> dict[str, str]:
        """Maps each section that listens to its address."""
        sections = ("smtp", "feedback", "outgoing", "lmtp", "milter", "spamd", "rspamd", "http")
        running = (*sections, "digest") if self.digest.is_on else sections
        return {name: listen for name in running if (listen := getattr(self, name).listen)}
