"""Deletes old visits, but not those that only a jump of the clock makes look old. Reads no clock.

The file remembers the last time that it saw. At a jump each visit gets a `shift`, the seconds to
add to its start so that it keeps its age. When the clock jumps back, the two shifts cancel.
"""

import sqlite3

from edgeface.events.site import first_id_at

DAY_S = 86_400.0
# A longer step is a jump. A box that is off over a long weekend stays within it.
LONGEST_STEP_S = 3 * DAY_S
# Time switched off looks just like a jump ahead. A clock that nobody has set back for this long
# is taken to be right, unless that would empty the history.
TRIAL_S = DAY_S


def clock_jump(database: sqlite3.Connection, now: float) -> float:
    """Seconds by which the clock has jumped ahead since the file last saw it, or 0."""
    step = now - float(database.execute("SELECT clock FROM settings").fetchone()[0])
    return step if abs(step) > LONGEST_STEP_S else 0.0


def keep_ages(database: sqlite3.Connection, now: float, jump: float) -> None:
    with database:
        if jump > 0:
            # A clock that goes on from one gap to another is that of a box which is seldom on.
            database.execute("UPDATE visits SET shift = 0 WHERE shift > 0")
        database.execute("UPDATE visits SET shift = shift + ?", [jump])
        # What is left over when two jumps cancel is the time switched off between them.
        _drop_shifts(database, LONGEST_STEP_S)
        database.execute("UPDATE settings SET clock = :now, jumped = :now", {"now": now})


def expire(database: sqlite3.Connection, now: float, retention_days: float) -> int:
    """Delete the visits that are too old, with the names that only they held, and count them."""
    retention_s = retention_days * DAY_S
    with database:
        database.execute("UPDATE settings SET clock = ?", [now])
        if not retention_s:
            return 0
        before = now - retention_s
        if now - database.execute("SELECT jumped FROM settings").fetchone()[0] >= TRIAL_S:
            _drop_shifts(database, retention_s)
            database.execute("DELETE FROM erased WHERE id < ?", [first_id_at(before)])
        expired = sum(
            database.execute(f"DELETE FROM visits WHERE {condition}", [limit]).rowcount
            for condition, limit in (
                ("shift = 0 AND id < ?", first_id_at(before)),
                ("shift != 0 AND started + shift < ?", before),
            )
        )
        for table, column in (("people", "person_id"), ("cameras", "camera_id")):
            unused = f"NOT EXISTS (SELECT 1 FROM visits WHERE {column} = {table}.id)"
            database.execute(f"DELETE FROM {table} WHERE {unused}")
    return expired


def _drop_shifts(database: sqlite3.Connection, most_s: float) -> None:
    # SQLite uses the index only if its condition is spelt out.
    database.execute(
        "UPDATE visits SET shift = 0 WHERE shift != 0 AND shift BETWEEN 0 AND ?", [most_s]
    )
