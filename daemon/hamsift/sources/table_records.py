"""Splits a table into records: CSV with any usual separator, or JSON Lines.

The separator is not guessed from the look of the file. It is the one under which the first lines
show the columns that are wanted. A fault that stays within its row gives a record with a flaw. One
that leaves it unknown where the next row starts, such as an open quote, raises UserError.
"""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile
from typing import Any, NamedTuple

from hamsift.sources import exported
from hamsift.sources.table_layout import LABEL, Layout, folded, is_number
from hamsift.sources.table_text import BOM, MAX_CHARS, place, read_lines
from hamsift.system.errors import UserError

SEPARATORS = ",;\t|"
# The header is looked for in at least this much, since one row may have many lines.
HEAD_LINES, HEAD_CHARS = 50, 32 * 1024
# A spreadsheet has no more columns than this.
MAX_CELLS = 16_384
# A row with quoted line breaks has many lines, so the limit on a line does not bound it.
MAX_ROW_CHARS = 2 * MAX_CHARS
# In a table of one column, a comma is part of the text.
_NO_SEPARATOR = "\x1f"
ABOVE_HEADER = "above the header"
TAKEN_AS_HEADER = "taken as the header, since it has no label"

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_JSON_ARRAY = re.compile(r"\s*\[\s*(\{|$)")


class TableRecord(NamedTuple):
    line: int
    """The record starts on this line."""
    cells: dict[str, Any]
    """Cells are filed by the column's `key_of` and number. An empty cell of CSV is left out."""
    flaw: str = ""
    from_csv: bool = False


class _Shape(NamedTuple):
    separator: str
    width: int
    header: list[str]
    header_line: int = 0


def read_records(path: str, layout: Layout) -> Iterator[TableRecord]:
    numbered = enumerate(read_lines(path, layout.encoding), 1)
    rest = dropwhile(lambda entry: not entry[1].strip(), numbered)
    if not (head := _head(rest)):
        return
    first_line, first = head[0]
    if not layout.is_by_number:
        if first.lstrip().startswith("{") and first.strip() != "{":
            yield from _json_records(chain(head, rest), layout)
            return
        if first.strip() == "{" or _JSON_ARRAY.match(first):
            raise UserError(
                f"{place(path, first_line)}: this is one JSON document, and a table has one "
                "object a line; for an array, `jq -c '.[]'` makes that"
            )
    separators = SEPARATORS
    if declared := _SEPARATOR_LINE.fullmatch(first):
        separators, head, first_line = declared[1], head[1:], first_line + 1
    table = _Csv(path, layout, first_line)
    shape = table.shape([line for _, line in head], separators)
    yield from table.records((line for _, line in chain(head, rest)), shape)


def _head(lines: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    head, chars = [], 0
    for number, line in lines:
        head.append((number, line))
        chars += len(line)
        if chars >= MAX_ROW_CHARS or (chars >= HEAD_CHARS and len(head) >= HEAD_LINES):
            break
    return head


def _json_records(lines: Iterable[tuple[int, str]], layout: Layout) -> Iterator[TableRecord]:
    nested = [column for column in layout.field_columns if "." in column]
    for number, line in lines:
        if not line.strip():
            continue
        try:
            # Unlike msgspec, it takes half an emoji, and the NaN that Python programs write.
            document = json.loads(line.removeprefix(BOM))
            cells = dict(_flattened(document, nested)) if isinstance(document, dict) else None
        except (ValueError, RecursionError):
            cells = None
        yield (
            TableRecord(number, {}, "not a JSON object")
            if cells is None
            else TableRecord(number, cells)
        )


def _flattened(
    document: dict[str, Any], nested: list[str], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Give a document's cells, named as a spreadsheet would name them, such as `user.name`.

    Only objects that hold a wanted column are opened, since every cell repeats its object's name.
    """
    for name, value in document.items():
        yield (key := prefix + folded(name)), value
        if isinstance(value, dict) and any(column.startswith(f"{key}.") for column in nested):
            yield from _flattened(value, nested, f"{key}.")


class _Csv:
    def __init__(self, path: str, layout: Layout, first_line: int) -> None:
        self._path, self._layout, self._first_line = path, layout, first_line
        csv.field_size_limit(MAX_CHARS)

    def shape(self, head: list[str], separators: str) -> _Shape:
        readings = {separator: self._first_rows(head, separator) for separator in separators}
        if self._layout.is_by_number:
            return self._shape_by_number(readings)
        headers = [
            _Shape(separator, len(cells), cells, line)
            for separator, rows in readings.items()
            for line, cells in rows
            if not self._layout.missing_from(_keys(cells))
        ]
        if not headers:
            raise self._no_header(readings)
        shape = min(headers, key=lambda each: each.header_line)
        if shape.width == 1:
            shape = shape._replace(separator=_NO_SEPARATOR)
        names = Counter(map(folded, shape.header))
        if twice := [name for name in self._layout.field_columns if names[name] > 1]:
            raise UserError(
                f"{place(self._path, shape.header_line)}: two columns are named {twice[0]!r}; "
                "rename one, or give the columns by number"
            )
        return shape

    def records(self, lines: Iterable[str], shape: _Shape) -> Iterator[TableRecord]:
        wanted = {
            key: index
            for key, index in _keys(shape.header or [""] * shape.width).items()
            if key in (*self._layout.field_columns, *exported.COLUMNS)
        }
        needed = max(wanted.values(), default=0) + 1
        header = [folded(cell) for cell in shape.header]
        # Spaces after a separator belong to the text, unless the header has them too.
        padded = len(header) > 1 and all(cell.startswith(" ") for cell in shape.header[1:])
        for line, cells in self._rows(lines, shape.separator, padded=padded, strict=True):
            if line < shape.header_line:
                yield TableRecord(line, {}, ABOVE_HEADER)
            elif line == shape.header_line:
                if self._layout.is_by_number:
                    yield TableRecord(line, {}, TAKEN_AS_HEADER)
            elif header and folded(cells[0]) == header[0] and list(map(folded, cells)) == header:
                continue  # Several files were joined.
            elif any(cell.strip() for cell in cells[shape.width :]):
                yield TableRecord(line, {}, "too many cells; a text with a separator needs quotes")
            else:
                found = {key: cells[at] for key, at in wanted.items() if any(cells[at : at + 1])}
                cut_short = len(cells) < needed and self._layout.missing_from(found, named=False)
                yield TableRecord(line, found, "too few cells" if cut_short else "", from_csv=True)

    def _shape_by_number(self, readings: dict[str, list[tuple[int, list[str]]]]) -> _Shape:
        at = int(self._layout.column(LABEL)) - 1 if self._layout.has_labels else 0

        def has_label(cells: list[str]) -> bool:
            if not self._layout.has_labels:
                return True
            return len(cells) > at and self._layout.label_of(cells[at]) is not None

        def fit(separator: str) -> tuple[int, int]:
            rows = [cells for _, cells in readings[separator]]
            wide = [cells for cells in rows if not self._layout.missing_from(_keys(cells))]
            return sum(map(has_label, wide)), len(wide)

        def evenness(separator: str) -> tuple[int, int]:
            widths = Counter(len(cells) for _, cells in readings[separator] if cells[1:])
            return max(widths.values(), default=0), 0

        separator = max(readings, key=fit if self._layout.has_labels else evenness)
        if not fit(separator)[1]:
            raise self._no_header(readings)
        rows = readings[separator]
        widths = Counter(len(cells) for _, cells in rows)
        width = max(widths.most_common(1)[0][0], *map(int, self._layout.given.values()))
        if width == 1:
            return _Shape(_NO_SEPARATOR, 1, [])
        line, first = rows[0]
        # A label has few values, so a word that is none and does not come again is a heading.
        again = any(cells[at : at + 1] == first[at : at + 1] for _, cells in rows[1:])
        if has_label(first) or again or len(first) < width or is_number(first[at].strip()):
            return _Shape(separator, width, [])
        return _Shape(separator, len(first), first, line)

    def _no_header(self, readings: dict[str, list[tuple[int, list[str]]]]) -> UserError:
        firsts = [rows[0] for rows in readings.values() if rows] or [(self._first_line, [])]
        line, cells = max(firsts, key=lambda row: len(row[1]))
        missing = self._layout.missing_from(_keys(cells))
        shown = ", ".join(repr(cell[:30]) for cell in cells[:30])
        fix = " ".join(f"--column {field}=NAME" for field in missing)
        return UserError(
            f"{place(self._path, line)}: no column "
            f"{' or '.join(repr(self._layout.column(field)) for field in missing)} among {shown}; "
            f"give {fix}, or with no header, numbers from 1"
            + (
                "; for one text a line, use --lines"
                if len(cells) == 1 and self._layout.has_labels
                else ""
            )
        )

    def _first_rows(self, head: list[str], separator: str) -> list[tuple[int, list[str]]]:
        return list(self._rows(head, separator, padded=False, strict=False))

    def _rows(
        self, lines: Iterable[str], separator: str, *, padded: bool, strict: bool
    ) -> Iterator[tuple[int, list[str]]]:
        """Give the rows that are not blank, each with the number of its first line."""
        line, row_chars = self._first_line, 0

        def bounded() -> Iterator[str]:
            nonlocal row_chars
            for text in lines:
                if (row_chars := row_chars + len(text)) > MAX_ROW_CHARS:
                    raise self._too_large(line, f"{MAX_ROW_CHARS:,} characters")
                yield text

        reader = csv.reader(
            bounded(),
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if self._layout.quotes else csv.QUOTE_NONE,
            skipinitialspace=padded,
            strict=strict,
        )
        try:
            for cells in reader:
                if len(cells) > MAX_CELLS and strict:
                    raise self._too_large(line, f"{MAX_CELLS:,} cells")
                # While the separator is in doubt, a wide row may only show that it is another.
                del cells[MAX_CELLS:]
                if any(cell.strip() for cell in cells):
                    yield line, cells
                line, row_chars = self._first_line + reader.line_num, 0
        except csv.Error as error:
            if not strict:
                return
            fault = "is not closed, or has more text after it"
            if "field limit" in str(error):
                fault = f"is not closed within {MAX_CHARS:,} characters"
            raise UserError(
                f'{place(self._path, line)}: a quote (") {fault}; mend the row, or give '
                "--no-quotes if quotes are plain text in this file"
            ) from None

    def _too_large(self, line: int, limit: str) -> UserError:
        return UserError(f"{place(self._path, line)}: the row has over {limit}; mend or remove it")


def _keys(header: list[str]) -> dict[str, int]:
    named = {folded(cell): index for index, cell in enumerate(header)}
    return named | {str(index + 1): index for index in range(len(header))}
