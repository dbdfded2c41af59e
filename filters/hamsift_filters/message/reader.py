"""Make the Excerpt of a mail message or of bare text."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from numbers import Number

from hamsift_filters.message.body import MAX_SOURCE_BYTES, Body
from hamsift_filters.message.charsets import header_charset
from hamsift_filters.message.excerpt import READER_VERSION, Excerpt
from hamsift_filters.message.fields import top_header
from hamsift_filters.message.fingerprint import mail_fingerprint, text_fingerprint, with_metadata
from hamsift_filters.message.header_text import MAX_VALUE_BYTES
from hamsift_filters.message.headers import (
    MAX_VALUE_CHARS,
    choose_fields,
    decode_fields,
    kept_value,
    within_budget,
)
from hamsift_filters.message.hosts import unusual_owners
from hamsift_filters.message.links import choose_links
from hamsift_filters.message.marks import (
    BROKEN_HEADER,
    HIDDEN_TEXT,
    LONG_TEXT,
    NO_HEADER,
    NO_TEXT,
    TOO_TANGLED,
)
from hamsift_filters.message.markup.limits import HTML_SECONDS
from hamsift_filters.message.mime import Splitter, describe
from hamsift_filters.message.normalise import normalise
from hamsift_filters.message.posts import Post
from hamsift_filters.message.url_secrets import kept_text

# Two thirds of the text come from its head, and a third from its tail. Padding of 300 words takes
# about 2,000 characters.
MAX_TEXT_CHARS = 6000
MAX_HIDDEN_CHARS = 1500
MAX_METADATA = 32
_MAX_NAME_CHARS = 64


def read_mail(
    raw: bytes | bytearray, authserv_id: str | None = None, html_seconds: float = HTML_SECONDS
) -> Excerpt:
    """Read any bytes as a mail message. No bytes make it raise.

    `authserv_id` names the site's own Authentication-Results; without it the topmost is kept.
    HTML that takes more CPU time than `html_seconds` is read without its structure or styles,
    and no further page of a PDF is read after that time.
    """
    return read_mails([raw], authserv_id, html_seconds)[0]


def read_mails(
    raws: Iterable[bytes | bytearray],
    authserv_id: str | None = None,
    html_seconds: float = HTML_SECONDS,
) -> list[Excerpt]:
    """Read a few dozen mails, each as `read_mail` would and with `html_seconds` of its own.

    Every mail takes one step before any takes the next. That is quicker than reading them one by
    one, since the code of one step fits in the processor's caches and that of all does not.
    """
    readings = [_read_in_steps(raw, authserv_id, html_seconds) for raw in raws]
    return [excerpt for step in zip(*readings, strict=True) for excerpt in step if excerpt]


def _read_in_steps(
    raw: bytes | bytearray, authserv_id: str | None, html_seconds: float
) -> Iterator[Excerpt | None]:
    """Pause after each step, and give the excerpt at the last."""
    if not isinstance(raw, bytes | bytearray):
        raise TypeError(
            f"read_mail takes a mail's bytes, not {type(raw).__name__}; "
            "read_text takes a comment or other bare text"
        )
    marks: set[str] = set()
    header, body_start = top_header(raw, marks)
    fields, trace = choose_fields(header, authserv_id, marks)
    if not fields and not trace:
        marks.discard(BROKEN_HEADER)
        marks.add(NO_HEADER)
    yield None
    sender, subject = fields.get("from", ""), fields.get("subject", "")
    fingerprint = mail_fingerprint(sender, subject, raw, body_start)
    yield None
    root = describe(raw, body_start, len(raw), fields)
    parts = Splitter(marks).leaves(root)
    charsets = [part.parameters.get("charset") for part in (*parts, root)]
    charset = header_charset(next(filter(None, charsets), ""))
    yield None
    headers = decode_fields([*fields.items(), *trace], marks, charset)
    yield None
    body = Body(parts, marks, charset)
    yield None
    body.read(html_seconds)
    yield None
    text, hidden_text = _kept_texts(body, marks)
    yield None
    candidates = body.links()
    yield None
    links = choose_links(candidates, marks) if candidates else ()
    yield None
    yield Excerpt(
        fingerprint,
        tuple(headers),
        text,
        hidden_text,
        links,
        tuple(body.attachments),
        tuple(sorted(marks)),
        READER_VERSION,
        unusual_owners(headers, links),
    )


def _kept_texts(body: Body, marks: set[str]) -> tuple[str, str]:
    """Give what an excerpt keeps of the visible text, and of the hidden text."""
    text = kept_text("\n".join(body.texts), MAX_TEXT_CHARS, marks)
    if not text:
        marks.add(NO_TEXT)
    elif len(text) == MAX_TEXT_CHARS:
        marks.add(LONG_TEXT)
    hidden_text = ""
    if body.hidden_texts:
        hidden_text = kept_text(" ".join(body.hidden_texts), MAX_HIDDEN_CHARS, marks)
    if hidden_text:
        marks.add(HIDDEN_TEXT)
    return text, hidden_text


def read_text(text: str, metadata: Mapping[str, str | float | None] | None = None) -> Excerpt:
    """Read bare text, such as a comment or a text message. `metadata` becomes the headers."""
    if not isinstance(text, str):
        raise TypeError(
            f"read_text takes a string, not {type(text).__name__}; read_mail takes a mail's bytes"
        )
    marks: set[str] = set()
    # A field adds no mark, since marks are evidence about the text.
    fields = [
        (normalise(name[:_MAX_NAME_CHARS], _MAX_NAME_CHARS, set()).lower(), value[:MAX_VALUE_BYTES])
        for name, value in islice(_as_strings(metadata), MAX_METADATA)
    ]
    # The fingerprint covers whole URLs, which the excerpt does not keep.
    whole = [
        (name, normalise(" ".join(value.split()), MAX_VALUE_CHARS, set())) for name, value in fields
    ]
    named = dict(whole)
    fingerprint = text_fingerprint([named.get(key, "") for key in ("from", "subject")], text)
    if len(text) > MAX_SOURCE_BYTES:
        marks.add(TOO_TANGLED)
        text = f"{text[: MAX_SOURCE_BYTES // 2]} {text[-MAX_SOURCE_BYTES // 2 :]}"
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    headers = within_budget([(name, kept_value(name, value, set())) for name, value in fields])
    post = Post(text)
    links = choose_links(post.links(), marks)
    return Excerpt(
        with_metadata(fingerprint, within_budget(whole)),
        tuple(headers),
        kept_text(post.text, MAX_TEXT_CHARS, marks),
        links=links,
        marks=tuple(sorted(marks)),
        reader=READER_VERSION,
        owners=unusual_owners(headers, links),
    )


def as_excerpt(message: Excerpt | str) -> Excerpt:
    """Take a message as a program may give it. A string is read as bare text."""
    if isinstance(message, Excerpt):
        return message
    if isinstance(message, str):
        return read_text(message)
    raise TypeError(
        f"a message must be a string or an Excerpt, not {type(message).__name__}; "
        "read_mail makes an Excerpt from a mail's bytes"
    )


def as_excerpts(messages: Iterable[Excerpt | str]) -> list[Excerpt]:
    if isinstance(messages, str | bytes) or not isinstance(messages, Iterable):
        raise TypeError(
            f"the messages must be a list of strings or Excerpts, not {type(messages).__name__}"
        )
    return list(map(as_excerpt, messages))


def _as_strings(metadata: object) -> Iterator[tuple[str, str]]:
    """Write numbers and truth values as JSON does, and leave out a field that is None."""
    if not isinstance(metadata, Mapping | None):
        raise TypeError(f"metadata must be a dict of fields, not {type(metadata).__name__}")
    for name, value in (metadata or {}).items():
        if not isinstance(name, str):
            raise TypeError(f"a field's name must be a string, not {name!r}")
        if not isinstance(value, str | Number | None):
            raise TypeError(
                f"the field {name!r} must be a string, a number, a bool or None, "
                f"not {type(value).__name__}"
            )
        if value is not None:
            yield name, str(value).lower() if isinstance(value, bool) else str(value)
