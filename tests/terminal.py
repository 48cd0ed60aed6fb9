"""A real terminal, at which someone has typed an answer."""

import os
import pty
import select
import sys
from contextlib import contextmanager

from wire import PATIENCE_S


@contextmanager
def answering(monkeypatch, answer):
    """Gives a function that reads the screen up to the question."""
    ours, theirs = pty.openpty()

    def screen():
        shown = b""
        while b"[y/N]" not in shown:
            assert select.select([ours], [], [], PATIENCE_S)[0]
            shown += os.read(ours, 4096)
        return shown.decode()

    with (
        os.fdopen(ours, "wb", 0) as keyboard,
        os.fdopen(theirs) as stdin,
        os.fdopen(os.dup(theirs), "w") as stderr,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stdin", stdin)
        patch.setattr(sys, "stderr", stderr)
        keyboard.write(f"{answer}\n".encode())
        yield screen
