"""A message's words in the plain letters that a reader takes them for.

Letters are folded here and not by the reader, so that a stored excerpt shows what was sent, and an
old lesson gains from retraining. What a character is comes from its name in Unicode. The folding
fixes the counts of a feature version, so a change to it needs a new version.
"""

import re
import unicodedata
from functools import cache, lru_cache

from msgspec.structs import replace

from hamsift_filters.features.twins import in_own_script
from hamsift_filters.message.excerpt import Excerpt
from hamsift_filters.message.marks import STYLED_LETTERS

# A run of four or more single characters with the same separator between them.
SPACED = re.compile(r"(?<!\w)[^\W_]([ .*_/~+-])(?:[^\W_]\1){2,30}[^\W_](?![^\W_])")

_FIRST_VERSION = 3
# Most long texts have a table or a code somewhere, so the shape of one word says nothing there.
_SHORT_CHARS = 400
# One boxed letter is an emoji, and one odd mark is a phonetic sign.
_FEWEST_STYLED = 3
_MOST_ACCENTS = 2

_ASCII = bytes(range(128))
_SHAPES = bytes(
    ord("a" if byte.isalpha() else "0" if byte.isdigit() else " ")
    for byte in map(int.to_bytes, range(256))
)
_SPACED_SHAPE, _NUMBERED_SHAPE = b" a a a ", b"aaaa0"
_STYLED_NAME = re.compile(
    r"(?:LATIN (?:LETTER SMALL CAPITAL|SMALL CAPITAL LETTER|SMALL LETTER SCRIPT)"
    r"|.*(?:CIRCLED|SQUARED) LATIN (?:CAPITAL|SMALL) LETTER) ([A-Z])"
)
# Few fonts have a small capital F or Q, so two other letters stand in for them in Latin words.
_STAND_INS = re.compile("(?<=[a-z])[ғǫ]++|[ғǫ]{1,2}(?=[a-z])")
_FROM_STAND_INS = str.maketrans("ғǫ", "fq")
_FLAG_LETTERS = re.compile("[\U0001f1e6-\U0001f1ff]+")
_FROM_FLAG_LETTERS = {0x1F1E6 + place: ord("A") + place for place in range(26)}
# The reader's NFKC spells a letter in brackets with three characters.
_BRACKETED = re.compile(r"\(([A-Za-z0-9])\)")
# These blocks hold the marks that belong to no one script, and the Cyrillic rings.
_MARK = "[\u0300-\u036f\u0488\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f]"
_MARKED = re.compile(rf"(.)({_MARK}+)", re.DOTALL)
_ALL_MARKED = re.compile(rf"(?:[^\W\d_]{_MARK}++){{4,}}")
_ACCENTED_LETTERS = (*range(0xC0, 0x530), *range(0x1E00, 0x2000))


def plain_prose(excerpt: Excerpt, subject: str, version: int) -> tuple[str, tuple[str, ...]]:
    """Give the subject on a line above the text, in plain letters, and facts about the spelling."""
    prose = f"{subject}\n{excerpt.text}" if subject else excerpt.text
    if version < _FIRST_VERSION:
        return prose, ()
    disguises = set()
    if STYLED_LETTERS in excerpt.marks:
        disguises.add(STYLED_LETTERS)
        prose = _BRACKETED.sub(r"\1", prose)
    if not prose.isascii():
        prose = _fold(prose, disguises)
    facts: tuple[str, ...] = ()
    if len(prose) <= _SHORT_CHARS:
        shape = _shape(prose)
        if shape.find(_SPACED_SHAPE) >= 0 and (closed := SPACED.sub(_closed_up, prose)) != prose:
            disguises.add("spaced letters")
            prose, shape = closed, _shape(closed)
        if shape.find(_NUMBERED_SHAPE) >= 0:
            facts = ("a word joined to a number",)
    if disguises:
        # One fact is the same for every disguise, so that a lesson about any tells on the others.
        facts += ("disguised letters", *sorted(disguises.difference(excerpt.marks)))
    return prose, facts


def in_plain_letters(excerpt: Excerpt, version: int) -> Excerpt:
    """Give the excerpt with its subject and text as `plain_prose` reads them."""
    sent = excerpt.header("subject")
    text, headers = plain_prose(excerpt, sent, version)[0], excerpt.headers
    if sent:
        subject, _, text = text.partition("\n")
        headers = tuple(
            each if each != ("subject", sent) else ("subject", subject) for each in headers
        )
    return replace(excerpt, text=text, headers=headers)


def _shape(text: str) -> bytes:
    """Give a text as letters, digits and gaps, which is far quicker to search than with a regex."""
    return f" {text} ".encode("ascii", "replace").translate(_SHAPES)


def _closed_up(spaced: re.Match[str]) -> str:
    word = spaced[0][::2]
    return spaced[0] if word.isdigit() else word


def _fold(text: str, disguises: set[str]) -> str:
    unusual = text.encode(errors="replace").translate(None, _ASCII).decode()
    if not (characters := set(filter(_may_disguise, set(unusual)))):
        return text
    if styled := {ord(each): plain for each in characters if (plain := _unstyled(each))}:
        text = text.translate(styled)
        if sum(styled.get(ord(each), "").isalpha() for each in unusual) >= _FEWEST_STYLED:
            disguises.add(STYLED_LETTERS)
            text = _STAND_INS.sub(lambda run: run[0].translate(_FROM_STAND_INS), text)
    # A flag is two letters, so a letter left over shows that they spell words.
    if _FLAG_LETTERS.search(unusual) and any(len(run) % 2 for run in _FLAG_LETTERS.findall(text)):
        text = text.translate(_FROM_FLAG_LETTERS)
        disguises.add(STYLED_LETTERS)
    if any(unicodedata.category(each) in ("Mn", "Me") for each in characters):
        text = _undecorated(text, disguises)
    if any(each > "\u036f" and each.isalpha() for each in characters):
        mixed, text = text, in_own_script(text, disguised=bool(disguises))
        if text != mixed:
            disguises.add("letters of another script")
    return text


@lru_cache(maxsize=4096)
def _may_disguise(character: str) -> bool:
    """Latin letters with their accents, punctuation and most symbols are never folded."""
    is_letter_or_mark = character >= "\u0300" and unicodedata.category(character)[0] in "LM"
    return is_letter_or_mark or bool(_unstyled(character) or _FLAG_LETTERS.match(character))


@lru_cache(maxsize=4096)
def _unstyled(character: str) -> str:
    """Give the plain letter or digit for a styled one that NFKC leaves, and otherwise nothing."""
    name = unicodedata.name(character, "")
    if letter := _STYLED_NAME.fullmatch(name):
        return letter[1].lower() if "SMALL" in name else letter[1]
    return str(unicodedata.digit(character, "")) if "CIRCLED" in name else ""


def _undecorated(text: str, disguises: set[str]) -> str:
    """Take off the marks that decorate, and leave those that spell."""
    # Another script's mark spells nothing on a Latin letter.
    foreign = {
        each for each in set(text) if unicodedata.combining(each) and not re.match(_MARK, each)
    }
    if foreign:
        text = re.sub(f"(?<=[A-Za-z])[{''.join(foreign)}]+", "\u0332", text)
    # Decomposing is quadratic in a run of marks, so it gets one character at a time.
    apart = text.translate({ord(each): _decomposed(each) for each in set(text)})
    on_letters = [marks for base, marks in _MARKED.findall(apart) if base.isalpha()]
    unwanted = set(re.findall(_MARK, apart))
    # Marks that are heaped up at random include accents, which cannot be told from honest ones.
    if sum(len({*marks}) > _MOST_ACCENTS + 1 for marks in on_letters) < _FEWEST_STYLED:
        unwanted -= _accents() - _on_every_letter(apart)
    if not unwanted:
        return text
    if sum(not unwanted.isdisjoint(marks) for marks in on_letters) >= _FEWEST_STYLED:
        disguises.add("decorated letters")
    bare = apart.translate(dict.fromkeys(map(ord, unwanted)))
    return _MARKED.sub(lambda each: unicodedata.normalize("NFC", each[0][:8]), bare)


def _decomposed(character: str) -> str:
    apart = unicodedata.normalize("NFD", character)
    return apart if _MARKED.fullmatch(apart) else character


def _on_every_letter(text: str) -> set[str]:
    """Find the accents that stand on four different letters in a row, as no language has them."""
    found: set[str] = set()
    for run in _ALL_MARKED.findall(text):
        letters, marks = zip(*_MARKED.findall(run), strict=True)
        if len({*letters}) > _FEWEST_STYLED:
            found |= set(marks[0]).intersection(*marks)
    return found


@cache
def _accents() -> frozenset[str]:
    """Give the marks that are part of some language's letter."""
    return frozenset("".join(_decomposed(chr(code))[1:] for code in _ACCENTED_LETTERS))
