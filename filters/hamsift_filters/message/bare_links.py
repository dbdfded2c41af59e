"""Finds the links that are written out in plain text, with a scheme or without one."""

import re
from itertools import islice

from hamsift_filters.message.hosts import public_suffix
from hamsift_filters.message.url_secrets import PUNCTUATION

MAX_CANDIDATES = 1000

# A bracket with no partner ends a URL, as it does in `[url=…]` and in `[…](…)`.
_REST = r"""(?:[^\s<>"\[\]]++|\[[^\s<>"\[\]/]*+\](?!\())"""
# Each starts with a literal, which is searched for many times faster than a choice of them.
_AFTER_SCHEME = re.compile(rf"(://{_REST}++)")
_WWW = re.compile(rf"www\.(?<![\w/.@-]www\.){_REST}++")
_SCHEME = re.compile(r"(?:https?|ftp)\Z")

# Chinese and Japanese put no space around a host.
_LETTER = r"[^\W_\u3000-\u9fff]"
_ENDING = re.compile(rf"\.({_LETTER}{{2,24}}+)(?!{_LETTER}|[-_@(=]|\.{_LETTER})")
_PATH = re.compile(rf"(?::\d{{2,5}}+)?(?:/|(?=[?#][\w-]++=)){_REST}*+")
# The name is matched backwards from its ending. It is no part of an address, a path or a variable.
_REVERSED_NAME = re.compile(rf"(?:{_LETTER}|-(?=[\w-])|\.(?={_LETTER}))++(?![@/\\_$])")
_MAX_NAME_CHARS = 253
# Most endings are also words or file types, as in `home.it` and `notes.zip`, and so need a path.
_PLAIN_ENDINGS = frozenset(
    {"com", "net", "org", "edu", "gov", "info", "biz", "xyz", "icu", "vip", "io"}
    | {"br", "cn", "de", "eu", "fr", "jp", "nl", "ru", "tk", "uk"}
)
# These are files even before a slash, as in `setup.py/setup.cfg`.
_FILE_ENDINGS = frozenset({"md", "py", "rs", "sh"})


def find_links(text: str) -> list[tuple[str, str]]:
    """List each link as a target with an empty label."""
    targets = []
    # The pieces are prose and what follows a scheme, in turn.
    pieces = _AFTER_SCHEME.split(text) if ":" in text else [text]
    for at in range(1, min(len(pieces), 2 * MAX_CANDIDATES), 2):
        if scheme := _SCHEME.search(pieces[at - 1][-len("https") :].lower()):
            targets.append(scheme[0] + pieces[at])
    prose = " ".join(pieces[::2])
    if "www." in text:
        targets += _WWW.findall(text)[:MAX_CANDIDATES]
        prose = _WWW.sub(" ", prose)
    targets += _without_scheme(prose)
    return [(target.rstrip(PUNCTUATION), "") for target in targets]


def _without_scheme(text: str) -> list[str]:
    targets, done = [], 0
    for ending in islice(_ENDING.finditer(text), MAX_CANDIDATES):
        dot = ending.start()
        if dot < done:
            continue
        name = _REVERSED_NAME.match(text[max(done, dot - _MAX_NAME_CHARS) : dot][::-1])
        path = _PATH.match(text, ending.end())
        done = (path or ending).end()
        if name and _is_host(name[0][::-1], ending[1], has_path=bool(path)):
            targets.append(f"https://{text[dot - name.end() : done]}")
    return targets


def _is_host(name: str, ending: str, *, has_path: bool) -> bool:
    """Tell a host from a file's name, and from two sentences with no space between them."""
    if ending.lower() == "com":
        return True
    if ending.lower() in _FILE_ENDINGS or (ending.istitle() and name.islower()):
        return False
    host = f"{name}.{ending}".lower()
    suffix = public_suffix(host)
    if not suffix or suffix == host:
        return bool(suffix) and has_path
    return has_path or ending in _PLAIN_ENDINGS or "." in suffix
