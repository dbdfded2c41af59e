"""Undo the disguises that need no dictionary: look-alike characters and spaced letters."""

import re
import unicodedata

# A run of four or more single characters with the same separator between them.
SPACED = re.compile(r"(?<!\w)[^\W_]([ .*_/~+-])(?:[^\W_]\1){2,30}[^\W_](?![^\W_])")
_PUNCTUATION_INSIDE = re.compile(r"(?<=\w)[.*_/~+-](?=\w)")
_LOOK_ALIKES = str.maketrans(
    "0345789@$!|€" "авекмнорстухіјѕԁ" "αβεικνορτυχıøł",
    "oeastbgasile" "abekmhopctyxijsd" "abeikvoptuxiol",
)  # fmt: skip


def close_up(word: str) -> str:
    """Join `s-p-a-c-e-d` letters."""
    return word[::2] if SPACED.fullmatch(word) else word


def plain_forms(word: str) -> list[str]:
    """What a lower-case word may stand for, likeliest first."""
    if not any(map(str.isalpha, word)):
        return []
    letters = unicodedata.normalize("NFKD", _PUNCTUATION_INSIDE.sub("", word))
    bare = "".join(char for char in letters if not unicodedata.combining(char))
    folded = bare.lower().translate(_LOOK_ALIKES)
    return list(dict.fromkeys((folded.replace("1", "i"), folded.replace("1", "l"))))
