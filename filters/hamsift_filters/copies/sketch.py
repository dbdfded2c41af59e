"""A few numbers for each message, from which the likeness of two messages' wording is estimated.

What varies between the copies of a campaign is left out: numbers, links, addresses, emoji,
punctuation and spaces. So is what different messages share, which is quoted text and footers. Every
run of four letters that remains is hashed into one of 64 bins, and a bin keeps its least value.
Two texts then agree in about the same share of their bins as of their runs (one-permutation
MinHash). No step needs words, so scripts without spaces are like any other.

A batch is joined into one array, so that numpy does the work with no Python loop over letters.
Ledgers hold sketches for some weeks. After a change here, those match no new message.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hamsift_filters.message.excerpt import Excerpt

Sketches = NDArray[np.uint16]
"""Sketches have a row for each message: its bins, then how many letters it had."""

BINS = 64
WIDTH = BINS + 1
EMPTY = 0xFFFF
RUN = 4

SEARCHED_CHARS = 2500
SKETCHED_CHARS = 1000
SUBJECT_CHARS = 100
# With fewer letters, only the very same text is a copy, and only if it is long, as a link is.
LEAST_LETTERS = 12
LEAST_EXACT_CHARS = 20
# The share of bins that must agree, by the number of letters. Stock phrases are alike by chance,
# a changed word is much of a sentence, and long messages share greetings and small print.
LETTERS = (12, 24, 40, 100, 400)
AGREEMENT = (0.95, 0.7, 0.4, 0.4, 0.7)

_NEEDED = np.interp(np.arange(max(LETTERS) + 1), LETTERS, AGREEMENT)
_CONVERSATION_HEADERS = ("in-reply-to", "list-post", "mailing-list", "x-beenthere")
_SIGNATURE = re.compile(r"\n-- ?\r?\n")
_LIST_FOOTER = re.compile(r"\n(?:-- ?\r?\n|[-_=*]{20}|-+ ?Original Message)")
_QUOTE = re.compile(r"\n>.*(?:\n>.*)*")
_CUT_LINK = re.compile(r"/[^\s/?#]*+[?#]")
_LURE_CHARS = 200
_LEAST_AFTER_SALUTATION = 16
_SALUTATION = re.compile(r"(?:[^\s,!:]++ ){0,3}[^\s,!:]++[,!:،]\s")
_PLAIN_WORD = re.compile(r"(?<!\S)([^\W\d_]++)[^\w\s]*+(?!\S)")
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_MULTIPLIER = np.array(0x9E3779B97F4A7C15, np.uint64)
_TO_BIN, _TO_VALUE = np.array(58, np.uint64), np.array(42, np.uint64)

# What a character is. The low bits say how many letters it counts for.
_WEIGHT, _BREAK, _VARIES = 3, 4, 8


def sketch(excerpts: Sequence[Excerpt]) -> Sketches:
    texts, threads = zip(*map(_wording, excerpts), strict=True) if excerpts else ((), ())
    sketches = _sketch_texts(texts, threads)
    brief = (~has_wording(sketches)).nonzero()[0].tolist()
    if exact := [place for place in brief if len(texts[place]) >= LEAST_EXACT_CHARS]:
        spelled = [_as_letters(texts[place], excerpts[place].fingerprint) for place in exact]
        sketches[exact] = _sketch_texts(spelled, [threads[place] for place in exact])
    return sketches


def unpack(packed: bytes) -> Sketches:
    """Read sketches back from what `tobytes` made of them."""
    return np.frombuffer(packed, "<u2").reshape(-1, WIDTH)


def has_wording(sketches: Sketches) -> NDArray[np.bool_]:
    """Say which sketches have wording. The others say too little to be a copy of anything."""
    return sketches[:, BINS] >= LEAST_LETTERS


def margin(ones: Sketches, others: Sketches) -> NDArray[np.float64]:
    """Say how much more alike each pair is than near-copies must be. The arrays broadcast."""
    one, other = ones[..., :BINS], others[..., :BINS]
    differing = (one != other).sum(-1, np.uint8)
    used = ((one & other) != EMPTY).sum(-1, np.uint8)
    letters = np.minimum(ones[..., BINS], others[..., BINS])
    spare: NDArray[np.float64] = 1 - differing / used.clip(1) - _NEEDED.take(letters, mode="clip")
    return np.where(letters < LEAST_LETTERS, -1, spare)


def fewest_agreeing(sketches: Sketches) -> NDArray[np.intp]:
    """Say in how many of its filled bins each sketch must agree with any near-copy, at least."""
    filled = (sketches[:, :BINS] != EMPTY).sum(1)
    least = (filled * min(AGREEMENT)).astype(np.intp).clip(1)
    return np.where(has_wording(sketches), least, BINS + 1)


def _wording(excerpt: Excerpt) -> tuple[str, int]:
    """Give what a message's author wrote, and a number for its thread if it has one."""
    text, headers = excerpt.text[:SEARCHED_CHARS], dict(excerpt.headers)
    subject = headers.get("subject", "")[:SUBJECT_CHARS]
    in_conversation = not headers.keys().isdisjoint(_CONVERSATION_HEADERS)
    if "\n" in text:
        # A newsletter has ruled lines anywhere, but a list puts one only above its footer.
        if footer := (_LIST_FOOTER if in_conversation else _SIGNATURE).search(text):
            text = text[: footer.start()]
        text = _without_quotes(text)
    text = text[:SKETCHED_CHARS]
    if excerpt.links and len(text) <= _LURE_CHARS:
        text = _without_salutation(text)
    # People sign every message alike, so what they write is compared only within its thread.
    if in_conversation:
        return text, crc32(subject.encode(errors="replace"))
    return f"{subject} {text}".strip(), 0


def _without_quotes(text: str) -> str:
    """Drop quoted lines, and the line above a quote, which says who wrote it."""
    *before_quotes, last = _QUOTE.split(f"\n{text}")
    kept = [
        part.rpartition("\n")[0] if part.endswith(":") else part
        for part in map(str.rstrip, before_quotes)
    ]
    return "".join([*kept, last])


def _without_salutation(text: str) -> str:
    """Drop an opening such as "Hi Ann,", whose name is too much of a one-line text with a link."""
    if salutation := _SALUTATION.match(text):
        rest = text[salutation.end() :]
        if sum(map(len, _PLAIN_WORD.findall(rest))) >= _LEAST_AFTER_SALUTATION:
            return rest
    return text


def _as_letters(text: str, fingerprint: int) -> str:
    # Links to two videos may differ only in their queries, which an excerpt does not keep.
    if _CUT_LINK.search(text):
        text = f"{text} {fingerprint}"
    digest = blake2b(text.encode(errors="replace"), digest_size=LEAST_LETTERS)
    return digest.hexdigest().translate(_DIGITS_AS_LETTERS)


def _sketch_texts(texts: Sequence[str], threads: Sequence[int]) -> Sketches:
    letters, sizes = _letters([text.lower() for text in texts])
    sketches = np.full((len(texts), WIDTH), EMPTY, "<u2")
    if len(letters) >= RUN:
        runs = np.ndarray(len(letters) - RUN + 1, "<u8", letters, 0, (2,)) * _MULTIPLIER
        if any(threads):
            runs += np.array(threads, np.uint64).repeat(sizes)[: len(runs)]
        runs ^= runs >> np.uint64(32)
        runs *= _MULTIPLIER
        values = (runs >> _TO_VALUE).astype(np.uint16)
        # A run that reaches into the next text belongs to neither.
        spanning = (sizes.cumsum()[:, None] - np.arange(1, RUN)).ravel()
        values[spanning[(spanning >= 0) & (spanning < len(runs))]] = EMPTY
        places = np.arange(0, sketches.size, WIDTH).repeat(sizes)[: len(runs)]
        places += (runs >> _TO_BIN).view(np.int64)
        np.minimum.at(sketches.ravel(), places, values)
    sketches[:, BINS] = sizes
    return sketches


def _letters(texts: Sequence[str]) -> tuple[NDArray[np.uint16], NDArray[np.intp]]:
    """Give the letters of all the texts in a row, and how many each text has."""
    encoded = [f"{text} ".encode("utf-16-le", "replace") for text in texts]
    codes = np.frombuffer(b"".join(encoded), "<u2")
    kinds = _kinds().take(codes)
    weights = kinds & _WEIGHT
    # A stretch of ASCII goes whole if it has a digit, a slash or an @, or a dot before a letter.
    varies = kinds >= _VARIES
    varies[:-1] |= (codes[:-1] == ord(".")) & (kinds[1:] == 1)
    breaks = ((kinds & _BREAK) != 0).nonzero()[0]
    dropped = np.zeros(len(breaks), np.bool_)
    dropped[breaks.searchsorted(varies.nonzero()[0])] = True
    inside = dropped.repeat(np.diff(breaks, prepend=-1))
    inside[breaks] = False
    weights[inside] = 0
    lengths = np.array([len(each) // 2 for each in encoded], np.intp)
    sizes = np.add.reduceat(weights, lengths.cumsum() - lengths, dtype=np.intp)
    if (weights > 1).any():
        return codes.repeat(weights), sizes
    return codes.compress(weights.view(np.bool_)), sizes


@cache
def _kinds() -> NDArray[np.uint8]:
    """Give the kind of each UTF-16 unit. Emoji are pairs of surrogates, which count for nothing."""
    is_letter = [unicodedata.category(chr(code))[0] in "LM" for code in range(0x10000)]
    kinds = np.array(is_letter, np.uint8)
    # An ideograph or a Korean syllable says as much as two letters do.
    kinds[0x3400:0xA000] *= 2
    kinds[0xAC00:0xD7A4] *= 2
    kinds[: ord("!")] |= _BREAK
    kinds[0x7F:] |= _BREAK
    kinds[list(b"0123456789/@")] = _VARIES
    return kinds
