"""What `export` writes into a table so that importing it finds the same lessons again."""

import re

MAIL, TEXT = "mail", "text"
# A table that has all of these is an export.
COLUMNS = ("id", "kind", "metadata", "fingerprint")

# A spreadsheet runs such a cell as a formula. Counting apostrophes keeps the escape reversible.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20])")
_FINGERPRINT = re.compile("f[0-9a-f]{16}")


def escaped(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescaped(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def fingerprint_cell(fingerprint: int) -> str:
    """The letter keeps a spreadsheet from rounding it as a number."""
    return "f" + fingerprint.to_bytes(8, signed=True).hex()


def fingerprint_in(cell: str) -> int | None:
    if not _FINGERPRINT.fullmatch(cell):
        return None
    return int.from_bytes(bytes.fromhex(cell[1:]), signed=True)
