"""The page's last changes, each with the steps that take it back. They are only ever in memory."""

import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from edgeface.errors import WrongCallError
from edgeface.history.database import open_history

# Seconds for which a change can be undone, and so for which a deleted picture stays in memory.
UNDO_S = 600.0
MOST_CHANGES = 100

Step = Callable[[], object]


class _Change(NamedTuple):
    steps: Sequence[Step]
    until: float
    edits: int


class UndoLog:
    """An erasure or a rename, by any program, ends every record: one may hold that name or face."""

    def __init__(self) -> None:
        self._changes: dict[str, _Change] = {}
        self._lock = threading.Lock()

    def record(self, history: Path, change: Callable[[], Sequence[Step]]) -> str:
        """Make a change that gives its own undoing, and return the token for that."""
        with open_history(history) as database:
            edits = _edits(database)
        made = _Change(change(), time.monotonic() + UNDO_S, edits)
        with self._lock:
            self._changes[token := secrets.token_hex(8)] = made
            if len(self._changes) > MOST_CHANGES:
                del self._changes[next(iter(self._changes))]
        return token

    def undo(self, history: Path, token: str) -> None:
        with open_history(history) as database:
            self.drop_stale(database)
        with self._lock:
            change = self._changes.pop(token, None)
        if change is None:
            raise WrongCallError(
                "this can no longer be undone: too much time has passed, or someone has been "
                "renamed or erased since"
            )
        for step in reversed(change.steps):
            step()

    def drop_stale(self, database: sqlite3.Connection) -> None:
        if self._changes:
            edits, now = _edits(database), time.monotonic()
            with self._lock:
                kept = (
                    e for e in self._changes.items() if e[1].edits >= edits and e[1].until > now
                )
                self._changes = dict(kept)


def _edits(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT edits FROM settings").fetchone()[0])
