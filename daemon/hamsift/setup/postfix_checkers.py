"""Finds the programs that check senders for a site's Postfix, and the name that each writes.

Their files are looked for beside Postfix's folder, where packages put them. A program counts only
if Postfix is set to call it.
"""

import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hamsift.setup.plan import ask
from hamsift.setup.postconf import Configuration, items, parameters
from hamsift.setup.postfix_results import are_removed, checking_services

_RSPAMD_MILTER = re.compile(r":11332\b|rspamd")


class Checker(NamedTuple):
    program: str
    server: str
    """The name at the start of the program's Authentication-Results."""
    removes_forgeries: bool
    """Every such header that a sender wrote is removed, however it is spelled."""


def find(site: Configuration) -> list[Checker]:
    """Lists the checkers of incoming mail. The one whose results say most comes first."""
    found = (
        checker for service in checking_services(site) for checker in _checkers_of(site, service)
    )
    return list(dict.fromkeys(found))


def _checkers_of(site: Configuration, service: str) -> Iterator[Checker]:
    etc, milters = site.folder.parent, items(site.value(service, "smtpd_milters"))
    removes = are_removed(site, service)
    headers = _text(etc / "rspamd/local.d/milter_headers.conf")
    if any(map(_RSPAMD_MILTER.search, milters)) and re.search(
        r"\buse\s*=[^\]]*authentication-results", headers
    ):
        name = site.value(service, "milter_macro_daemon_name") or _mta_name(site, service)
        # Rspamd removes the earlier headers itself, unless it is given `remove`.
        yield Checker("Rspamd", name.lower(), removes or not re.search(r"\bremove\s*=", headers))
    for program in ("OpenDMARC", "OpenDKIM"):
        stem = program.lower()
        text = _text(etc / f"{stem}.conf") or _text(etc / stem / f"{stem}.conf")
        options = {key.lower(): value for key, value in re.findall(r"(\w+)[ \t]+(\S+).*", text)}
        is_called = any(_is_same_socket(milter, options.get("socket", "")) for milter in milters)
        if is_called and "v" in options.get("mode", "v"):
            name = options.get("authservid") or _mta_name(site, service)
            yield Checker(program, _resolved(name), removes)
    if any("policyd-spf" in site.services[name] for name in site.running("spawn")):
        for folder in ("postfix-policyd-spf-python", "python-policyd-spf"):
            options = parameters(_text(etc / folder / "policyd-spf.conf"))
            if options.get("Header_Type") == "AR":
                name = options.get("Authserv_Id", "HOSTNAME")
                yield Checker("policyd-spf", _resolved(name), removes)


def _text(path: Path) -> str:
    """Gives a file without its comments. One that cannot be read says nothing."""
    try:
        return re.sub(r"#.*", "", path.read_text(errors="replace"))
    except OSError:
        return ""


def _mta_name(site: Configuration, service: str) -> str:
    """Postfix tells its milters `myhostname`, which has a default that only it can work out."""
    if f"{service}/myhostname" in site.options:
        return site.value(service, "myhostname")
    return ask("postconf", "-c", site.folder, "-xh", "myhostname").strip()


def _resolved(name: str) -> str:
    return (socket.gethostname() if name == "HOSTNAME" else name).lower()


def _is_same_socket(milter: str, listener: str) -> bool:
    """Postfix writes inet:HOST:PORT for inet:PORT@HOST, and a path from inside its chroot."""
    kind, _, place = listener.partition(":")
    if kind in ("inet", "inet6"):
        return bool(re.search(rf"inet:\S+:{re.escape(place.partition('@')[0])}\b", milter))
    path = re.search(r"(?:unix|local):/?([^\s,}]+)", milter)
    return path is not None and (place or kind).endswith(f"/{path[1]}")
