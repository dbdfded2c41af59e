"""Reads and shows the addresses at which hamsift listens or connects."""

import re
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, slots=True)
class Address:
    """An address is a TCP host and port, or the path of a Unix socket."""

    host: str = ""
    port: int = 0
    path: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        if text.startswith(("unix:", "/")):
            return cls(path=text.removeprefix("unix:"))
        host, _, port = text.removeprefix("inet:").rpartition(":")
        if not (host and port.isascii() and port.isdigit() and 0 < int(port) < 65536):
            raise ValueError(f"expected HOST:PORT or unix:PATH, got {text!r}")
        return cls(host.removeprefix("[").removesuffix("]"), int(port))

    def __str__(self) -> str:
        if self.path:
            return f"unix:{self.path}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def without_password(url: str) -> str:
    """Hides a URL's password. It errs toward hiding more, since a password may hold `@` or `/`."""
    url = re.sub(r"(?<=://)([^:/@]*):.*@", r"\1:***@", url, count=1)
    return re.sub(r"(?i)(password=)[^&]*", r"\1***", url)
