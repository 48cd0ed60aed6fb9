"""Matching what someone types against names that their keyboard cannot spell."""

import unicodedata
from collections.abc import Callable

# Letters that Unicode does not split into a plain letter and an accent.
_LETTERS = dict(zip("øłıđðħŧ", "oliddht", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
# Apostrophes in all their forms are left out, and what joins words counts as a space.
_MARKS = dict.fromkeys("'`\u2018\u2019\u02bb\u02bc", "") | dict.fromkeys(",-\u2010\u2013", " ")
_PLAIN = str.maketrans(_LETTERS | _MARKS)


def matcher(typed: str) -> Callable[[str], bool]:
    """Whether a name holds every word that was typed, in any order, case and accents."""
    words = fold(typed).split()

    def matches(name: str) -> bool:
        folded = fold(name)
        return all(word in folded for word in words)

    return matches


def fold(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold()).translate(_PLAIN)
    if letters.isascii():
        return letters
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
