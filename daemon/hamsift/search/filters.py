"""The filters of a search. The page, the command and the API all take them from here."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple, Self, get_args

import msgspec
from msgspec import Meta

from hamsift.core.ids import is_id
from hamsift.core.times import parse_moment
from hamsift.core.verdict import UNSURE
from hamsift.search import terms, wording
from hamsift.settings import Settings
from hamsift.system.errors import UserError

_TIME = "such as 2026-03-01 14:00 UTC, or 2h or 7d for that long ago."


class SearchError(UserError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field} {problem}")
        self.field, self.problem = field, problem


class Search(msgspec.Struct, rename={"text": "q", "sender": "from", "recipient": "to"}):
    """A search holds each filter as it was typed. An empty filter keeps everything."""

    text: Annotated[str, Meta(description="Words of a subject, an address or an id.")] = ""
    sender: Annotated[
        str, Meta(description="The sender's address, domain or name, or a text's author.")
    ] = ""
    recipient: Annotated[str, Meta(description="A recipient's address, domain or name.")] = ""
    label: Annotated[str, Meta(description="The verdict's label, such as spam or unsure.")] = ""
    note: Annotated[str, Meta(description="The rule that decided, such as blocked.")] = ""
    fate: Annotated[str, Meta(description="The outcome: passed, rejected or deferred.")] = ""
    since: Annotated[str, Meta(description=f"The earliest time, {_TIME}")] = ""
    until: Annotated[str, Meta(description=f"The time to stop before, {_TIME}")] = ""

    @classmethod
    def of(cls, typed: Mapping[str, str]) -> Self:
        """`typed` has the filters by the names that people use, and may have other things."""
        return cls(**{each.attribute: typed.get(each.name, "") for each in FILTERS})

    @property
    def verdict_id(self) -> str:
        """Returns the text if it is nothing but a verdict's id, and otherwise an empty string."""
        words = terms.words_of(self.text)
        return words[0] if len(words) == 1 and is_id(words[0]) else ""

    def chosen(self, settings: Settings) -> dict[str, str]:
        """Returns the value of each filter that is set to one of its choices."""
        found = {}
        for name, known in choices(settings).items():
            try:
                found[name] = one_of(known, getattr(self, name))
            except ValueError as error:
                raise SearchError(name, str(error)) from None
        return {name: value for name, value in found.items() if value}

    def moment(self, name: str) -> float | None:
        typed = getattr(self, name).strip()
        try:
            return parse_moment(typed) if typed else None
        except ValueError as error:
            raise SearchError(name, str(error)) from None


class Filter(NamedTuple):
    name: str
    attribute: str
    description: str


FILTERS = tuple(
    Filter(each.encode_name, each.name, get_args(each.type)[1].description)
    for each in msgspec.structs.fields(Search)
)


def choices(settings: Settings) -> dict[str, Mapping[str, str]]:
    """Returns the values that some filters are limited to, each with its plain words."""
    labels = {label: label for label in (*settings.label_names, UNSURE)}
    rules = {note: words.name for note, words in wording.RULES.items()}
    return {"label": labels, "note": rules, "fate": wording.FATES}


def one_of(known: Mapping[str, str], typed: str) -> str:
    value = typed.strip().lower()
    if value and value not in known:
        raise ValueError(f"must be one of {', '.join(known)}")
    return value
