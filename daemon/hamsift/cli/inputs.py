"""Turns a command's arguments into messages and labels."""

import os
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from hamsift.cli.output import printable, warn
from hamsift.core.author import Author
from hamsift.core.content.bulk import read_each
from hamsift.core.content.reading import read, reference_to
from hamsift.core.content.tagging import issued_id
from hamsift.core.ids import is_id
from hamsift.core.message import Content, Text
from hamsift.core.report import Reason, Reference
from hamsift.core.view import View, has_message_id
from hamsift.settings import Settings
from hamsift.sources.mailboxes import Kind, Mail, is_imap, read_messages
from hamsift.sources.owners import owners_of
from hamsift.sources.skipped import DELETED, Skipped
from hamsift.system.errors import UserError
from hamsift_filters.message import Excerpt, decode_text


def content_of(raw: bytes, kind: Kind) -> Content:
    return Text(decode_text(raw)) if kind == "text" else raw


def read_stored(
    mails: Iterable[Mail], kind: Kind, settings: Settings
) -> Iterator[tuple[Mail, Excerpt]]:
    return read_each(mails, lambda mail: content_of(mail.raw, kind), settings)


def messages_at(path: str, kind: Kind) -> Iterator[Mail]:
    mail = None
    for mail in read_messages(path, kind):
        yield mail
    if mail is None:
        warn(f"{path} holds no messages")


def warn_of(skipped: Skipped, verb: str = "skipped") -> None:
    for line in skipped.lines(verb):
        warn(printable(line))


def references_in(
    target: str,
    kind: Kind,
    settings: Settings,
    skipped: Skipped | None = None,
    *,
    with_wrappers: bool = False,
) -> Iterator[tuple[str, Reference]]:
    """Gives a name and a reference for an id, or for each message at a path.

    With `skipped`, what must not be learned goes there instead.
    """
    if is_id(target.strip().lower()) and not Path(target).exists():
        yield target, Reference(target.strip().lower())
        return
    if target != "-" and not is_imap(target) and not Path(target).exists():
        raise UserError(f"{target}: no such file, and not a verdict id (32 hexadecimal digits)")
    for mail, excerpt in read_stored(messages_at(target, kind), kind, settings):
        # Whoever names a deleted message's own file means it.
        meant = mail.flaw == DELETED and mail.name == target
        if skipped is not None and mail.flaw and not meant:
            skipped.add(mail.name, mail.flaw)
            continue
        # A verdict that we gave to the wrapper is the one to explain or correct.
        was_judged = mail.wrapper and issued_id(mail.wrapper)
        if with_wrappers or not was_judged:
            yield mail.name, reference_to_stored(mail, excerpt, kind, settings)
        if mail.wrapper and (with_wrappers or was_judged):
            yield mail.name, reference_to(mail.wrapper, settings)


def reference_to_stored(mail: Mail, excerpt: Excerpt, kind: Kind, settings: Settings) -> Reference:
    reference = Reference(excerpt=excerpt)
    if kind == "mail":
        reference = Reference(issued_id(mail.raw), excerpt=excerpt, mailboxes=owners_of(mail))
    return replace(reference, wrapper=read(mail.wrapper, settings)) if mail.wrapper else reference


def named_authors(args: Namespace, settings: Settings) -> list[Author]:
    try:
        return [Author.named(name, args.publisher, settings) for name in args.authors]
    except ValueError as error:
        raise UserError(f"--author: {error}") from None


def known_label(label: str, settings: Settings) -> str:
    if label not in settings.label_names:
        raise UserError(
            f"unknown label {label!r}; use one of {', '.join(settings.label_names)}, "
            "or add it under [labels] in the settings"
        )
    return label


def named_messages(
    targets: Sequence[str], args: Namespace, view: View, skipped: Skipped | None = None
) -> Iterator[tuple[str, Reference]]:
    """Gives a name and a reference for each path, verdict id or publisher's message_id."""
    only_message_ids = args.message_id or args.publisher
    for target in targets:
        name = target.strip()
        if not only_message_ids and is_path(target):
            yield from references_in(target, args.kind, view.settings, skipped)
        elif name and has_message_id(view, name, args.publisher):
            yield target, Reference(message_id=name, publisher=args.publisher)
        elif only_message_ids:
            raise UserError(f"{printable(target)}: {Reason.UNKNOWN_MESSAGE_ID}")
        elif is_id(name.lower()):
            yield target, Reference(name.lower())
        else:
            raise UserError(
                f"{printable(target)}: no such file, not a verdict id (32 hexadecimal digits), "
                "and no verdict's message_id (one that has a publisher needs --publisher)"
            )


def is_path(target: str) -> bool:
    # Path.exists raises on a name that is too long for a file, as a message_id may be.
    return target == "-" or is_imap(target) or os.path.exists(target)  # noqa: PTH110
