"""Writes the history on a thread of its own, so that a slow disk never delays the live view."""

import logging
import math
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.events.site import Visit
from edgeface.history.database import Entry, lift_bars, open_history, save
from edgeface.history.erasure import scrub
from edgeface.history.retention import DAY_S, clock_jump, expire, keep_ages
from edgeface.history.undo import UndoLog

log = logging.getLogger(__name__)

# Seconds between writes: few enough for an SD card, and too short for a person to notice.
WRITE_S = 0.5
# Seconds between deletions of what has outlived the retention period.
EXPIRE_S = 600.0
# Records kept while the disk refuses them; the oldest go first. At most about 100 MB of snapshots.
MOST_WAITING = 10_000
# Rewriting a long history takes seconds, so a run of deletions is followed by one rewriting.
SCRUB_AFTER_S = 30.0


class Recorder:
    def __init__(self, path: Path, retention_days: float) -> None:
        self.path = path
        self.retention_days = retention_days
        self.problem: str | None = None
        # Rises with each change, which tells a page when to ask again.
        self.revision = 0
        self.undo = UndoLog()
        self._scrub_at = math.inf
        self._waiting: deque[Entry] = deque(maxlen=MOST_WAITING)
        self._unsaved: list[Entry] = []
        self._expire_at = self._taken_at = 0.0
        self._data_version: int | None = None

    def add(self, records: Iterable[Entry]) -> None:
        self._waiting.extend(records)

    def scrub_soon(self) -> None:
        self._scrub_at = time.monotonic() + SCRUB_AFTER_S

    def run(self, stop: threading.Event) -> None:
        """Write until told to stop, and then once more. What fails to be saved is tried again."""
        while True:
            try:
                with open_history(self.path) as database:
                    while not stop.is_set() or self._unsaved or self._waiting:
                        self._write(database)
                        self._scrub_if_due(time.monotonic())
                        stop.wait(WRITE_S)
                self._scrub_if_due(time.monotonic() + SCRUB_AFTER_S)
                return
            except EdgefaceError as error:
                if str(error) != self.problem:
                    log.error("Visits are not being saved: %s", error)
                self.problem = str(error)
                if stop.wait(WRITE_S):
                    return

    def _scrub_if_due(self, now: float) -> None:
        if now >= self._scrub_at:
            self._scrub_at = math.inf
            scrub(self.path)

    def _write(self, database: sqlite3.Connection) -> None:
        if not self._unsaved:
            self._taken_at = time.time()
            self._unsaved = [self._waiting.popleft() for _ in range(len(self._waiting))]
        now = time.time()
        if jump := clock_jump(database, now):
            self._ride_out(database, now, jump)
        # Expiry comes first, since on a full disk it is what makes room.
        if time.monotonic() >= self._expire_at:
            self._expire_at = time.monotonic() + EXPIRE_S
            self.revision += expire(database, now, self.retention_days) > 0
        if self._unsaved:
            save(database, self._unsaved)
            self.revision += 1
        self._unsaved, self.problem = [], None
        lift_bars(database, self._taken_at)
        self.undo.drop_stale(database)
        # It changes when another program has written, as `forget` does.
        [version] = database.execute("PRAGMA data_version").fetchone()
        self.revision += self._data_version not in (None, version)
        self._data_version = version

    def _ride_out(self, database: sqlite3.Connection, now: float, jump: float) -> None:
        # Visits dated before the jump must keep their ages too, even if they are not yet saved.
        visits = [r for r in (*self._unsaved, *self._waiting.copy()) if isinstance(r, Visit)]
        save(database, [v for v in visits if abs(now - jump - v.started) < abs(now - v.started)])
        keep_ages(database, now, jump)
        log.warning(
            "The clock is %.0f days %s than when the history last read it, and says %s. "
            "Visits keep their ages, so this deletes none. If that date is wrong, set the clock.",
            abs(jump) / DAY_S,
            "later" if jump > 0 else "earlier",
            time.strftime("%Y-%m-%d", time.localtime(now)),
        )
