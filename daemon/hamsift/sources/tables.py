"""Labelled texts from tables, and from files with one text a line.

A row gives the excerpt, and so the identity, that its fields would give as JSON on the queue.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from hamsift.core.content.reading import read
from hamsift.core.ids import is_id
from hamsift.core.message import Text, field_text
from hamsift.core.report import ExportedRow, Reference
from hamsift.settings import Settings
from hamsift.sources import exported
from hamsift.sources.folders import files_at
from hamsift.sources.skipped import Skipped
from hamsift.sources.table_layout import (
    AUTHOR,
    LABEL,
    MESSAGE_ID,
    PUBLISHER,
    SKIP,
    TEXT,
    Layout,
    folded,
    is_number,
)
from hamsift.sources.table_records import ABOVE_HEADER, TAKEN_AS_HEADER, TableRecord, read_records
from hamsift.sources.table_text import place, read_lines
from hamsift.system.errors import UserError

LINES_NAMED = 10
# Past this many strange labels, the column is surely not the label's.
MAX_UNKNOWN_LABELS = 10

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    path: str
    line: int
    label: str
    """The label is empty if the layout has none."""
    about: Reference


class _BadRowError(Exception):
    """The error's text says what is wrong with the row."""


class TableReader:
    """A reader may refuse a whole table at its end, so read all of it before learning any."""

    def __init__(self, layout: Layout, settings: Settings) -> None:
        self._layout, self._settings = layout, settings
        self.skipped = Skipped(examples=LINES_NAMED)
        self.has_bad_rows = False
        """A row that is only empty, or was meant to be left out, is not a bad row."""
        self.mails = 0
        """This many rows were exports of mail."""
        self._unknown: Counter[str] = Counter()
        self._first_unknown: dict[str, str] = {}
        self._values: set[str] = set()
        """These are the values in the label column of the table that is being read."""

    def tables(self, paths: Iterable[str]) -> Iterator[Row]:
        for path in paths:
            record = None
            self._values.clear()
            for record in read_records(path, self._layout):
                try:
                    if row := self._row(path, record):
                        yield row
                except _BadRowError as error:
                    self.skipped.add(place(path, record.line), str(error))
                    self.has_bad_rows |= record.flaw not in (ABOVE_HEADER, TAKEN_AS_HEADER)
            if record is None:
                self.skipped.add(path, "a table with no rows")
            if numbers := self._layout.doubtful_numbers(self._values):
                raise self._doubtful_numbers(path, numbers)
        if self._unknown:
            raise self._unknown_labels()

    def lines(self, labelled_paths: Iterable[tuple[str, str]]) -> Iterator[Row]:
        for label, path in labelled_paths:
            for file in [path] if path == "-" else (file for file, _ in files_at(path)):
                for number, line in enumerate(read_lines(file, self._layout.encoding), 1):
                    if line.strip():
                        excerpt = read(Text(line.removesuffix("\n")), self._settings)
                        yield Row(file, number, label, Reference(excerpt=excerpt))

    def _row(self, path: str, record: TableRecord) -> Row | None:
        if record.flaw:
            raise _BadRowError(record.flaw)
        cells, where = record.cells, place(path, record.line)
        value = cells.get(self._layout.column(LABEL))
        written = "" if value is None else folded(str(value))
        label = self._layout.label_of(written) if self._layout.has_labels else ""
        if written and self._layout.has_labels:
            self._values.add(written)
        if label is None and written:
            self._note_unknown(written[:40], where)
        elif label is None:
            self.skipped.add(where, f"no label in the column {self._layout.column(LABEL)!r}")
        elif label == SKIP and label not in self._layout.label_names:
            self.skipped.add(where, f"--map {written}={SKIP}")
        elif all(column in cells for column in exported.COLUMNS):
            return Row(path, record.line, label, self._exported(record))
        elif (text := self._text(cells)).strip():
            excerpt = read(Text(text, self._metadata(cells)), self._settings)
            message_id, publisher = (
                (_metadata_value(cells.get(self._layout.column(field))) or "").strip()
                for field in (MESSAGE_ID, PUBLISHER)
            )
            about = Reference("", message_id, excerpt, publisher=publisher)
            return Row(path, record.line, label, about)
        else:
            self.skipped.add(where, "no text")
        return None

    def _text(self, cells: dict[str, Any]) -> str:
        layout = self._layout
        # Where the settings name other fields, a column `text` stands for them all.
        whole = TEXT in layout.given and TEXT not in layout.text_fields
        for fields in [(TEXT,)] if whole else [layout.text_fields, (TEXT,)]:
            values = [cells.get(layout.column(field)) for field in fields]
            if texts := [_text_value(value) for value in values if value is not None]:
                return "\n".join(texts)
        return ""

    def _metadata(self, cells: dict[str, Any]) -> dict[str, str]:
        layout, metadata = self._layout, {}
        for field in layout.metadata_fields:
            value = cells.get(layout.column(field))
            if field == layout.author_field and (value is None or AUTHOR in layout.given):
                value = cells.get(layout.column(AUTHOR))
            if (text := _metadata_value(value)) is not None:
                metadata[field] = text
        return metadata

    def _exported(self, record: TableRecord) -> Reference:
        """The ledger keeps a text only as it was read, so its identity comes with it."""
        cells = record.cells
        text, metadata = _text_value(cells.get(self._layout.column(TEXT)) or ""), cells["metadata"]
        try:
            if record.from_csv:
                text, metadata = exported.unescaped(text), msgspec.json.decode(metadata)
            metadata = msgspec.convert(metadata, dict[str, str])
        except (msgspec.DecodeError, RecursionError):
            raise _BadRowError("`metadata` is not as `export` wrote it") from None
        metadata = {_text_value(name): _text_value(value) for name, value in metadata.items()}
        excerpt = read(Text(text, metadata), self._settings)
        if cells["kind"] == exported.MAIL:
            # With the mail's identity, this poorer copy would keep the mail itself out.
            self.mails += 1
        elif (fingerprint := exported.fingerprint_in(str(cells["fingerprint"]))) is not None:
            excerpt = replace(excerpt, fingerprint=fingerprint)
        name = str(cells["id"])
        lesson = str(cells.get(exported.LESSON)).strip().removesuffix(".0")
        row = ExportedRow(
            int(lesson) if is_number(lesson) else None,
            folded(str(cells.get(exported.TAUGHT) or "")),
        )
        return Reference(name if is_id(name) else "", excerpt=excerpt, exported=row)

    def _note_unknown(self, written: str, where: str) -> None:
        self._unknown[written] += 1
        self._first_unknown.setdefault(written, where)
        if len(self._unknown) >= MAX_UNKNOWN_LABELS:
            raise self._unknown_labels()

    def _doubtful_numbers(self, path: str, numbers: list[str]) -> UserError:
        others = ", ".join(repr(value[:40]) for value in sorted(self._values - set(numbers)))
        maps = " ".join(f"--map {number}=LABEL" for number in numbers)
        choices = ", ".join(self._layout.label_names)
        problem = (
            f"{path}: the label column has {' and '.join(numbers)} beside {others}, so the numbers "
            f"could mean anything. Add {maps}, where LABEL is {choices} or {SKIP}. In WordPress, "
            f"1 is approved and 0 is waiting: --map 1=ham --map 0={SKIP}"
        )
        return UserError(f"{problem}\n{self._unknown_labels()}" if self._unknown else problem)

    def _unknown_labels(self) -> UserError:
        """In a table with other labels, even 1 and 0 may not mean what they seem to."""
        found = [
            f"{self._first_unknown[written]}: unknown label {written!r}"
            + f" ({count} rows)" * (count > 1)
            for written, count in self._unknown.items()
        ]
        choices = ", ".join(self._layout.label_names)
        fix = f"Say what each means with --map VALUE=LABEL, where LABEL is {choices} or {SKIP}"
        if len(found) >= MAX_UNKNOWN_LABELS:
            fix += ", or name the right column with --column label=NAME"
        return UserError("\n".join([*found, f"{fix}."]))


def _text_value(value: object) -> str:
    if not (isinstance(value, str) or type(value) is int):
        raise _BadRowError("the text is not a string")
    return _HALF_CHARACTER.sub("\ufffd", str(value))


def _metadata_value(value: object) -> str | None:
    """A metadata value is read as it is on the queue."""
    return None if (text := field_text(value)) is None else _text_value(text)
