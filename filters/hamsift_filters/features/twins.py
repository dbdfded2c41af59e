"""Words that borrow look-alike letters from another script, put back into their own.

Unicode's list of confusable characters says which letters are twins. Honest text mixes scripts too,
as a Russian ending on an English name does, so nothing changes until one word is plainly disguised.
"""

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from itertools import groupby

_LATIN, _GREEK, _CYRILLIC = "LATIN", "GREEK", "CYRILLIC"
# Chinese, Japanese and Korean put Latin words beside their own with no space between.
_NO_LETTER = r"\W\d_\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff"
_WORD = re.compile(rf"[^{_NO_LETTER}]+")
_FOREIGN_LETTER = rf"[^\x00-\u036f\u1d00-\u1eff{_NO_LETTER}]"
_MIXED = re.compile(rf"{_FOREIGN_LETTER}(?:[A-Za-z]|(?<=[A-Za-z].))")
_GREEK_TO_ARMENIAN = range(0x370, 0x590)
_SHORTEST_WITH_ONE_CHANGE = 4


def in_own_script(text: str, *, disguised: bool = False) -> str:
    """Replace borrowed letters. `disguised` says that the text has shown another disguise."""
    if not disguised and not _MIXED.search(text):
        return text
    words = _WORD.findall(text)
    letters = Counter("".join(words))
    home = _home_script(letters)
    unusual = {word for word in words if not word.isascii()}
    plain = {word: found for word in unusual if (found := _unmasked(word, home))}
    if not plain and not disguised:
        return text
    # A script that also has letters with no twin here is a second language, and keeps its words.
    spoken = {_script(letter) for letter in letters if not _twin(letter, home)}
    for word in {*words} - plain.keys():
        scripts = {*map(_script, word)}
        if home in scripts or spoken.isdisjoint(scripts):
            plain[word] = _written_in(home, word)
    return _WORD.sub(lambda found: plain.get(found[0], found[0]), text)


def _home_script(letters: Counter[str]) -> str:
    """Name the script that a text is in, by the letters that cannot have been borrowed."""
    own: Counter[str] = Counter()
    for letter, count in letters.items():
        if _script(letter) != _LATIN and not _twin(letter, _LATIN):
            own[_script(letter)] += count
    for script, count in own.most_common(1):
        latin = (
            n for letter, n in letters.items() if letter.isascii() and not _twin(letter, script)
        )
        if count > sum(latin):
            return script
    return _LATIN


def _unmasked(word: str, home: str) -> str:
    """Give the word in one script if it is plainly disguised, and otherwise nothing."""
    runs = [script for script, _ in groupby(word, _script)]
    if len(runs) == 1 or _LATIN not in runs:
        return ""
    if len(runs) > 2:
        scripts = sorted(runs, key=lambda script: (script != home, script != _LATIN))
    elif len(word) >= _SHORTEST_WITH_ONE_CHANGE and home in runs:
        # Science puts a Greek letter at one end of a name, and a Latin name takes local endings.
        is_honest = _GREEK in runs if home == _LATIN else word[:2].isascii()
        scripts = [] if is_honest else [home]
    else:
        scripts = []
    for script in dict.fromkeys(scripts):
        if all(_twin(letter, script) for letter in word):
            return _written_in(script, word)
    return ""


def _written_in(script: str, word: str) -> str:
    return "".join([_twin(letter, script) or letter for letter in word])


@lru_cache(maxsize=4096)
def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def _twin(letter: str, script: str) -> str:
    """Give the letter of a script that this one passes for, or nothing."""
    if _script(letter) == script:
        return letter
    return _latin_twin(letter) if script == _LATIN else _twins_of_latin().get((letter, script), "")


@lru_cache(maxsize=4096)
def _latin_twin(letter: str) -> str:
    # Arabic and Hebrew join a particle to a foreign word, and run the other way.
    if unicodedata.bidirectional(letter) != "L":
        return ""
    own, capital = _prototype(letter), _prototype(letter.upper()[0]).lower()
    if letter.isupper():
        # Unicode lists a capital I under the small L.
        shapes = [own.replace("l", "I")]
    elif _script(letter) == _CYRILLIC and not own.isascii():
        # Most small Cyrillic letters are their capitals in miniature.
        shapes = [capital]
    else:
        shapes = [own, capital]
    return next((shape[0] for shape in shapes if re.fullmatch(r"[A-Za-z]\W?", shape)), "")


def _prototype(letter: str) -> str:
    """Give the shape under which Unicode lists a letter, which may be the letter itself."""
    # The list takes some megabytes, and most sites never need it.
    from confusable_homoglyphs.confusables import is_confusable

    found = is_confusable(letter)
    shapes: list[str] = [each["c"] for each in found[0]["homoglyphs"]] if found else []
    return shapes[0] if len(shapes) == 1 else letter


@cache
def _twins_of_latin() -> dict[tuple[str, str], str]:
    """Give the twin of each Latin letter in each script. The earliest is the commonest."""
    letters = filter(str.isalpha, map(chr, reversed(_GREEK_TO_ARMENIAN)))
    return {
        (twin, _script(letter)): letter
        for letter in letters
        if (twin := _latin_twin(letter)) and twin.isupper() == letter.isupper()
    }
