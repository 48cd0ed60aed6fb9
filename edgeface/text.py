"""Keeping users' text from steering a terminal, and their passwords off it."""

import re
import unicodedata

# Control characters, bytes that were not UTF-8, line breaks, and changes of writing direction.
_BARRED_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_BARRED_DIRECTIONS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def is_barred(character: str) -> bool:
    return (
        unicodedata.category(character) in _BARRED_CATEGORIES
        or unicodedata.bidirectional(character) in _BARRED_DIRECTIONS
    )


def printable(text: object) -> str:
    """The text on one line, with escapes for whatever could steer a terminal."""
    return "".join(ascii(c)[1:-1] if is_barred(c) else c for c in str(text))


def error_line(message: object) -> str:
    """A message may repeat a misplaced argument, and a camera's URL may hold its password."""
    # As a path, the URL has lost a slash. Advice on writing one keeps its example.
    hidden = re.sub(r"(\w\w:/+)(?!/|user:password@).*@", r"\1***@", printable(message))
    return f"edgeface: {hidden}"
