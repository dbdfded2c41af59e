"""Takes out the parts of URLs that open accounts: queries, fragments and logins.

A password reset, a shared document and a one-click unsubscription all keep their key there.
"""

import re

from hamsift_filters.message.normalise import normalise

# These fields name a message or an author, so two that differ must stay different.
IDENTIFYING_FIELDS = frozenset({"message-id", "in-reply-to", "references", "author"})

_LONGEST_HEAD = 4000
_IN_WORD = r'[^\s<>"]'
# Chinese and Japanese go on after a URL with no space.
_UNSPACED = "\u3000-\u9fff\uff00-\uffef"

# Each starts with a literal, which is searched for many times faster than a choice of them.
_TELLTALES = {
    literal: re.compile(rf"{re.escape(literal)}{more}{_IN_WORD}+")
    for literal, more in (("?", ""), ("#", ""), ("%", "(?:3[Ff]|23|40)"), ("aHR0c", ""))
}
_REVERSED_HEAD = re.compile(f"{_IN_WORD}*+")
_URL = re.compile(
    r"://|\bwww\.|\b(?:mailto|sms|tel|magnet):|\w\.[a-z]{2,24}+(?::\d{1,5}+)?"
    r"(?:/|[?#][\w-]{1,64}+=)"
    r"|\d\.\d{1,3}+\.\d{1,3}+\.\d{1,3}+[:/]",
    re.IGNORECASE,
)
# A redirector may carry a whole URL in its path, escaped or in Base64, where `aHR0c` is "http".
_QUERY = re.compile(
    rf'([?#]|%3[Ff]|%23|aHR0c)(?:[^\s<>"{_UNSPACED}]++|[{_UNSPACED}]{{1,200}}+(?=&))*+'
)
_ESCAPED_QUERY = re.compile("%(?:3[Ff]|23)")
_LOGIN = re.compile(r'://[^\s<>"/?#]*@')
_ESCAPED_LOGIN = re.compile(r"(%2F%2F)(?:(?!%2F)[^/]){1,500}%40", re.IGNORECASE)
PUNCTUATION = ".,;:!?)]}'*"


def bare_target(target: str) -> str:
    """Take the secrets out of a link's target, which is one URL whatever it looks like."""
    target = target.partition("?")[0].partition("#")[0].partition("aHR0c")[0]
    if "%" not in target and "@" not in target:
        return target
    return _without_escaped_login(_LOGIN.sub("://", _ESCAPED_QUERY.split(target, 1)[0]))


def without_url_secrets(text: str) -> str:
    """Take the secrets out of each URL in a text. A `?` or `#` stays, to show what was there."""
    # Every URL that can hold a secret has one of these.
    if "." not in text and ":" not in text:
        return text
    if "@" in text:
        text = _LOGIN.sub("://", text)
    for literal, telltale in _TELLTALES.items():
        if literal in text:
            text = _with_words_cut(text, telltale)
    return text


def kept_text(text: str, limit: int, marks: set[str]) -> str:
    """Normalise a text. Its secrets go first, since clipping could part one from its URL."""
    bare = without_url_secrets(text)
    shown = normalise(bare, limit, marks)
    # Invisible and styled characters may have hidden a URL.
    return shown if len(shown) == len(bare) or bare.isascii() else without_url_secrets(shown)


def _with_words_cut(text: str, telltale: re.Pattern[str]) -> str:
    pieces: list[str] = []
    done = 0
    for found in telltale.finditer(text):
        before = text[max(done, found.start() - _LONGEST_HEAD) : found.start()]
        head = _REVERSED_HEAD.match(before[::-1])
        start = found.start() - (head.end() if head else 0)
        pieces += text[done:start], _cut_word(text[start : found.end()])
        done = found.end()
    return "".join([*pieces, text[done:]]) if pieces else text


def _cut_word(word: str) -> str:
    if not (url := _URL.search(word)):
        return word
    rest = _QUERY.sub(_its_ends, word[url.start() :])
    return word[: url.start()] + _without_escaped_login(rest)


def _its_ends(query: re.Match[str]) -> str:
    """Keep only a query's first mark, and the punctuation that belongs to the sentence."""
    rest = query[0][len(query[1]) :]
    return query[1] + rest[len(rest.rstrip(PUNCTUATION)) :]


def _without_escaped_login(url: str) -> str:
    return _ESCAPED_LOGIN.sub(r"\1", url) if "%40" in url else url
