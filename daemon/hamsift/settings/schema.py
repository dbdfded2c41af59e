"""Every setting, with its type and default. docs/settings.md explains them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from hamsift_filters.models.base import (
    DEFAULT_HAM_THRESHOLD,
    ModelKind,
    ModelSpec,
    Scoring,
)

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, Meta(ge=0, le=1e9)]
Probability = Annotated[float, Meta(gt=0, lt=1)]
Share = Annotated[float, Meta(ge=0, le=1)]

LOOPBACK = ("127.0.0.0/8", "::1/128")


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
    listen: str = "127.0.0.1:10027"
    allowed_networks: tuple[str, ...] = LOOPBACK
    spam_address: str = "spam@localhost"
    ham_address: str = "ham@localhost"
    spool_dir: str = ""
    public_daily_limit: Annotated[int, Meta(ge=0)] = 1000


class Listener(Section, frozen=True):
    listen: str = ""
    allowed_networks: tuple[str, ...] = LOOPBACK


class Spamd(Listener, frozen=True):
    allow_tell: bool = False


class Http(Section, frozen=True):
    listen: str = "127.0.0.1:9925"


class Amqp(Section, frozen=True):
    url: str = ""
    queue_prefix: str = "hamsift."
    queues: dict[str, str] = field(default_factory=dict)
    queue_type: Literal["classic", "quorum"] = "classic"
    declare: bool = True
    prefetch: Annotated[int, Meta(ge=1, le=65535)] = 64


class Json(Section, frozen=True):
    text_fields: Annotated[tuple[str, ...], Meta(min_length=1)] = ("text",)
    metadata_fields: tuple[str, ...] = ("author", "subject")


class Limits(Section, frozen=True):
    message_bytes: Count = 50 * 2**20
    buffered_bytes: Count = 256 * 2**20
    connections: Count = 200
    idle_seconds: Positive = 300.0
    transfer_seconds: Positive = 600.0
    drain_seconds: Positive = 30.0


class Model(Section, frozen=True):
    kind: ModelKind = "weighted"
    smoothing: NonNegative = 1.0
    top_features: Count | None = None
    spelling: bool = ModelSpec().spelling
    min_lessons: Annotated[int, Meta(ge=0)] = 25
    authserv_id: str = ""


class Thresholds(Section, frozen=True):
    ham: Probability = DEFAULT_HAM_THRESHOLD
    ham_loss: Annotated[float, Meta(ge=1e-5, le=0.5)] = 0.003
    spam: Probability | None = None
    reject: Probability | None = None


class Label(Section, frozen=True):
    junk: bool = False
    address: str = ""


class Ledger(Section, frozen=True):
    url: str = ""
    verdict_days: Positive = 30.0
    verdict_megabytes: Positive = 10_000.0
    lesson_days: Positive = 730.0
    self_taught_days: Positive = 30.0


class Quality(Section, frozen=True):
    settle_hours: NonNegative = 24.0
    beta: Positive = 1.0


class Audit(Section, frozen=True):
    daily_budget: NonNegative = 20.0


class Trust(Section, frozen=True):
    hypotheses: tuple[Share, ...] = (0.05, 0.5, 0.8, 0.97)
    prior: tuple[NonNegative, ...] = (0.02, 0.03, 0.15, 0.8)


class Silence(Section, frozen=True):
    learn: bool = False
    weight: Probability = 0.1


class Settings(Section, frozen=True):
    data_dir: str = "~/.local/share/hamsift"
    workers: Annotated[int, Meta(ge=1, le=256)] = 1
    shadow: bool = False
    smtp: Smtp = field(default_factory=Smtp)
    feedback: Feedback = field(default_factory=Feedback)
    lmtp: Listener = field(default_factory=Listener)
    milter: Listener = field(default_factory=Listener)
    spamd: Spamd = field(default_factory=Spamd)
    http: Http = field(default_factory=Http)
    amqp: Amqp = field(default_factory=Amqp)
    json: Json = field(default_factory=Json)
    limits: Limits = field(default_factory=Limits)
    model: Model = field(default_factory=Model)
    thresholds: Thresholds = field(default_factory=Thresholds)
    labels: dict[str, Label] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)
    quality: Quality = field(default_factory=Quality)
    audit: Audit = field(default_factory=Audit)
    trust: Trust = field(default_factory=Trust)
    silence: Silence = field(default_factory=Silence)

    def needing_restart(self, new: "Settings") -> list[str]:
        """The sections that differ in more than a reload takes in."""
        tls = {"tls_certificate": new.smtp.tls_certificate, "tls_key": new.smtp.tls_key}
        reloaded = replace(self, thresholds=new.thresholds, smtp=replace(self.smtp, **tls))
        return [
            key for key in self.__struct_fields__ if getattr(reloaded, key) != getattr(new, key)
        ]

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
    def report_addresses(self) -> dict[str, str]:
        """The label that mail to each feedback address teaches."""
        addresses = {"ham": self.feedback.ham_address, "spam": self.feedback.spam_address}
        addresses |= {name: label.address for name, label in self.labels.items()}
        return {address.lower(): label for label, address in addresses.items() if address}

    @property
    def queues(self) -> dict[str, str]:
        """The name of the queue for each role and label."""
        roles = ("messages", "feedback", "dead", "unsure", *self.label_names)
        return {role: self.amqp.queues.get(role, self.amqp.queue_prefix + role) for role in roles}

    @property
    def listeners(self) -> dict[str, str]:
        """The address of each section that listens."""
        sections = ("smtp", "feedback", "lmtp", "milter", "spamd", "http")
        return {name: listen for name in sections if (listen := getattr(self, name).listen)}
