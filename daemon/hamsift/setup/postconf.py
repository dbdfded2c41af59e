"""A Postfix configuration, as a whole or a part, and the commands that turn one into another."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from hamsift.setup.plan import ask


@dataclass
class Configuration:
    main: dict[str, str] = field(default_factory=dict)
    services: dict[str, str] = field(default_factory=dict)
    """Each line of master.cf, by NAME/TYPE."""
    options: dict[str, str] = field(default_factory=dict)
    """The -o options, by NAME/TYPE/PARAMETER."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        main, master, options = (ask("postconf", "-c", folder, part) for part in ("-n", "-M", "-P"))
        return cls(parameters(main), services(master), parameters(options))


def parameters(text: str) -> dict[str, str]:
    pairs = (line.partition("=") for line in _logical_lines(text))
    return {name.strip(): value.strip() for name, _, value in pairs}


def services(text: str) -> dict[str, str]:
    return {"/".join(line.split()[:2]): " ".join(line.split()) for line in _logical_lines(text)}


def _logical_lines(text: str) -> list[str]:
    kept = "\n".join(line for line in text.splitlines() if line.strip()[:1] not in ("", "#"))
    return re.sub(r"\n\s+", " ", kept).splitlines()


def items(value: str) -> list[str]:
    """The members of a list. Commas and spaces divide them, except inside braces."""
    found, depth = [""], 0
    for character in value:
        depth += (character == "{") - (character == "}")
        if depth or character not in ", \t":
            found[-1] += character
        else:
            found.append("")
    return list(filter(None, found))


def edits(folder: Path, old: Configuration, new: Configuration) -> list[list[object]]:
    """In an order in which nothing names a service that is not there."""

    def setting(flag: str, before: dict[str, str], after: dict[str, str]) -> list[list[object]]:
        changed = (f"{key}={value}" for key, value in after.items() if before.get(key) != value)
        return [["postconf", "-c", folder, flag, change] for change in changed]

    def removing(flag: str, before: dict[str, str], after: dict[str, str]) -> list[list[object]]:
        return [["postconf", "-c", folder, flag, key] for key in before if key not in after]

    return [
        *setting("-M", old.services, new.services),
        *setting("-P", old.options, new.options),
        *setting("-e", old.main, new.main),
        *removing("-X", old.main, new.main),
        *removing("-PX", old.options, new.options),
        *removing("-MX", old.services, new.services),
    ]
