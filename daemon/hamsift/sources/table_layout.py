"""Which column of a table holds what, and what its labels mean."""

from collections.abc import Collection, Container, Iterable
from functools import cached_property

from hamsift.settings import Settings
from hamsift.sources import exported
from hamsift.sources.table_text import BOM
from hamsift.system.errors import UserError

TEXT, LABEL, AUTHOR = "text", "label", "author"
MESSAGE_ID, PUBLISHER = "message_id", "publisher"
SKIP = "skip"
# A column of numbers that has gaps comes out of pandas with a decimal point.
_NUMBERED = {"1": "spam", "0": "ham", "1.0": "spam", "0.0": "ham"}


def folded(name: str) -> str:
    return name.removeprefix(BOM).strip().strip('"').casefold()


def is_number(column: str) -> bool:
    return column.isascii() and column.isdecimal() and len(column) < 10


def author_field(settings: Settings) -> str | None:
    """Name the metadata that `author` stands for: the site's, or else the first but a subject."""
    if settings.author_field:
        return settings.author_field
    fields = [field for field in settings.json.metadata_fields if folded(field) != "subject"]
    return next(iter(fields), None)


class Layout:
    """A field is read from the column of its own name, unless `columns` gives another."""

    def __init__(
        self,
        settings: Settings,
        columns: Iterable[tuple[str, str]] = (),
        labels: Iterable[tuple[str, str]] = (),
        encoding: str = "utf-8",
        *,
        quotes: bool = True,
        has_labels: bool = True,
    ) -> None:
        self.has_labels = has_labels
        self.encoding, self.quotes = encoding, quotes
        self.text_fields = settings.json.text_fields
        self.metadata_fields = settings.json.metadata_fields
        self.author_field = author_field(settings)
        self.label_names = settings.label_names
        self.given = {folded(field): folded(column) for field, column in columns}
        self.mapped = {folded(value): folded(label) for value, label in labels}
        self._labels = _NUMBERED | {name: name for name in self.label_names} | self.mapped
        own = (TEXT, LABEL, MESSAGE_ID, PUBLISHER, *([AUTHOR] if self.author_field else []))
        self._columns = {
            field: self.given.get(folded(field), folded(field))
            for field in (*own, *self.text_fields, *self.metadata_fields)
        }
        self.field_columns = (*self._columns.values(), exported.LESSON, exported.TAUGHT)
        self._check()

    def _check(self) -> None:
        fields = dict.fromkeys(map(folded, self._columns))
        for field, column in self.given.items():
            if field not in fields:
                raise UserError(
                    f"--column {field}: no such field; use one of {', '.join(fields)}, "
                    "or add it to json.metadata_fields in the settings"
                )
            if is_number(column) and column.startswith("0"):
                raise UserError(f"--column {field}={column}: columns are numbered 1, 2, 3")
        if self.column(TEXT) == self.column(LABEL):
            raise UserError("--column: the text and the label cannot be the same column")
        for value, label in self.mapped.items():
            if label not in (*self.label_names, SKIP):
                raise UserError(
                    f"--map {value}={label}: no such label; use one of "
                    f"{', '.join(self.label_names)} or {SKIP}, or add it under [labels]"
                )

    @cached_property
    def is_by_number(self) -> bool:
        """Say whether the columns are given by number, so that the table needs no header."""
        has_label = LABEL in self.given or not self.has_labels
        has_more = bool(self.given.keys() - {LABEL})
        return has_label and has_more and all(map(is_number, self.given.values()))

    def column(self, field: str) -> str:
        return self._columns[field]

    def missing_from(self, columns: Container[str], *, named: bool = True) -> list[str]:
        """List the fields that need a column and have none. `named` adds those of --column."""
        has_text = any(self.column(field) in columns for field in (TEXT, *self.text_fields))
        return [
            field
            for field, column in self._columns.items()
            if column not in columns
            if (field == LABEL and self.has_labels)
            or (field == TEXT and not has_text)
            or (named and folded(field) in self.given)
        ]

    def doubtful_numbers(self, values: Collection[str]) -> list[str]:
        """List the unmapped 1s and 0s of a column whose other values show another convention."""
        is_usual = all(
            value in _NUMBERED and self._labels[value] in (_NUMBERED[value], SKIP)
            for value in values
        )
        unmapped = (value for value in _NUMBERED if value in values and value not in self.mapped)
        return [] if is_usual else list(unmapped)

    def label_of(self, value: str) -> str | None:
        """Give the site's label that a cell stands for, or SKIP, or None if it is unknown."""
        return self._labels.get(folded(value))
