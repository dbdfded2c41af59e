"""An excerpt as readable words, for the textbook models and the speller."""

import re

from hamsift_filters.features.addresses import link_host
from hamsift_filters.message.excerpt import Excerpt

# Kana and ideographs are written without spaces, so each counts as a word.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Longer runs are encoded data; they are cut into pieces so that a vocabulary's size is bounded.
_WORD = re.compile(rf"[^\W{UNSPACED}]{{1,40}}(?:'[a-z]{{1,2}}\b)?|[{UNSPACED}]")
_WORDY_HEADERS = frozenset(
    {"subject", "from", "reply-to", "to", "list-id", "x-mailer", "user-agent"}
)
_HOST_CHARS = 60


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def prose_words(excerpt: Excerpt) -> list[str]:
    """The words that a reader sees: those of the subject and the text."""
    return split_words(f"{excerpt.header('subject')}\n{excerpt.text}")


def word_features(excerpt: Excerpt) -> list[str]:
    """The words of the text, then those of chosen headers and links as `field:word`."""
    features = split_words(excerpt.text)
    for name, value in excerpt.headers:
        if name in _WORDY_HEADERS:
            features += map(f"{name}:".__add__, split_words(value))
    hosts = dict.fromkeys(link_host(link.target)[-_HOST_CHARS:] for link in excerpt.links)
    features += (f"link:{host}" for host in hosts if host)
    return features
