"""Asking before something is destroyed."""

import sys

from edgeface.text import printable


def ask_at_terminal(loss: str) -> bool:
    """A script is never kept waiting: with no terminal to see and answer at, the answer is no."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print(f"edgeface: {printable(loss)}. Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
