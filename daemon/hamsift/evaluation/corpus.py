"""Labelled messages in the order they arrived."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from hamsift.sources.files import read_one
from hamsift.sources.mailboxes import Kind, learnable, read_index, read_messages
from hamsift.sources.skipped import Skipped
from hamsift.system.errors import UserError
from hamsift_filters.message import Excerpt

Reader = Callable[[bytes], Excerpt]


class Sample(NamedTuple):
    name: str
    label: str
    stored: bytes
    """The excerpt, packed: a corpus of them fits in memory that way."""

    @property
    def excerpt(self) -> Excerpt:
        return Excerpt.from_bytes(self.stored)


def from_index(
    index: str, labels: tuple[str, ...], read: Reader, kind: Kind = "mail"
) -> Iterator[Sample]:
    """Every row counts, mail or not, so that results compare with other filters'."""
    for label, name, path in read_index(index):
        if label not in labels:
            raise UserError(f"{index}: {name} has the label {label!r}; use {', '.join(labels)}")
        yield Sample(name, label, read(read_one(str(path), kind).raw).to_bytes())


def from_mailboxes(
    sources: list[tuple[str, str]], kind: Kind, read: Reader, skipped: Skipped
) -> list[Sample]:
    dated = [
        (mail.arrived, Sample(mail.name, label, read(mail.raw).to_bytes()))
        for label, path in sources
        for mail in learnable(read_messages(path, kind), skipped)
    ]
    # Ties fall in an order that says nothing about the label.
    dated.sort(key=lambda entry: (entry[0], entry[1].excerpt.fingerprint))
    return [sample for _, sample in dated]
