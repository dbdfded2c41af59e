"""From content to an excerpt, in the same way wherever the content came from."""

from collections.abc import Callable, Sequence

from hamsift.core.content.tagging import issued_id
from hamsift.core.message import Content, Text
from hamsift.core.report import Reason, Reference
from hamsift.settings import Settings
from hamsift.system.helper import JOB_SECONDS
from hamsift_filters.features.kinds import is_mail as is_mail
from hamsift_filters.message import Excerpt, read_mail, read_mails, read_text
from hamsift_filters.message.hosts import owner
from hamsift_filters.message.marks import INVISIBLE, NO_HEADER, UNDECODABLE

# This much of a mail's time is kept back for reading it plainly.
PLAIN_SECONDS = 0.5
FULL_SECONDS = JOB_SECONDS - PLAIN_SECONDS


def prepare() -> None:
    """Loads the list of public suffixes, so that helpers inherit it and need not each load it."""
    owner("www.example.com")


def attempts_at(content: Content) -> list[tuple[Callable[..., Excerpt], float]]:
    """Gives the ways to read it, each with its CPU time. The second follows an overrun."""
    whole = read, FULL_SECONDS
    return [whole] if isinstance(content, Text) else [whole, (read_plainly, PLAIN_SECONDS)]


def size_of(content: Content) -> int:
    return len(content.text) if isinstance(content, Text) else len(content)


def read(content: Content, settings: Settings) -> Excerpt:
    if isinstance(content, Text):
        return read_text(content.text, content.metadata)
    return read_mail(content, settings.model.authserv_id or None)


def read_all(contents: Sequence[Content], settings: Settings) -> list[Excerpt]:
    """Gives the same excerpts as `read`. Mails take each step together, which costs less."""
    raws = [each for each in contents if not isinstance(each, Text)]
    mails = iter(read_mails(raws, settings.model.authserv_id or None))
    return [read(each, settings) if isinstance(each, Text) else next(mails) for each in contents]


def read_plainly(raw: bytes | bytearray, settings: Settings) -> Excerpt:
    """Read all the words and links, without the structure or styles of any HTML."""
    return read_mail(raw, settings.model.authserv_id or None, html_seconds=0)


def reference_to(content: Content, settings: Settings) -> Reference:
    """The reference is by content, and by our id too if the mail has been through the filter."""
    verdict_id = "" if isinstance(content, Text) else issued_id(content)
    return Reference(verdict_id, excerpt=read(content, settings))


def why_no_lesson(excerpt: Excerpt) -> Reason | None:
    """Say why content that came with a report, and was never judged here, cannot be learned."""
    if not (excerpt.text or excerpt.headers or excerpt.links or excerpt.attachments):
        return Reason.EMPTY
    # It was given as mail, but has no header, and has both control codes and stray bytes.
    return Reason.BINARY if {NO_HEADER, INVISIBLE, UNDECODABLE} <= set(excerpt.marks) else None
