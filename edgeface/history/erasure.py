"""Erasing one person from a history, which a dashboard may be writing meanwhile.

A name is matched exactly, since "alex" and "Alex" can be two people.
"""

import sqlite3
import time
import unicodedata
from collections import Counter
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.events.site import LOST
from edgeface.history.database import BUSY_S, name_digest, open_history, version_of

_THEIRS = "person_id IN (SELECT id FROM people WHERE name = :name)"


def erase_person(path: Path, name: str) -> int:
    """Remove a person's visits, snapshots and name from the file's bytes, and count the visits."""
    if not path.exists():
        return 0
    erased = delete_visits(path, unicodedata.normalize("NFC", name.strip()))
    scrub(path)
    return erased


def names_in(path: Path) -> list[str]:
    with open_history(path) as database:
        return [name for (name,) in database.execute("SELECT DISTINCT name FROM people")]


def visits_by_model(path: Path, name: str) -> Counter[str | None]:
    """How many of a person's visits each model file named. None stands for an unknown file."""
    with open_history(path) as database:
        count = f"SELECT {_model_file(database)}, count(*) FROM visits WHERE {_THEIRS} GROUP BY 1"
        return Counter(dict(database.execute(count, {"name": name}).fetchall()))


def delete_visits(path: Path, name: str, model_file: str | None = None) -> int:
    """Delete those that this model file named, or all, in one step. `scrub` must follow."""
    given = {"name": name, "file": model_file}
    with open_history(path) as database, database:
        database.execute("BEGIN IMMEDIATE")
        chosen = (
            f"FROM visits WHERE {_THEIRS} AND (:file IS NULL OR {_model_file(database)} = :file)"
        )
        # A visit still going on would be written again, name and all, when it ends.
        still_open = f"coalesce(cause, '{LOST}') = '{LOST}'"
        database.execute(f"INSERT OR IGNORE INTO erased SELECT id {chosen} AND {still_open}", given)
        erased = database.execute(f"DELETE {chosen}", given).rowcount
        database.execute(
            "DELETE FROM people WHERE name = :name "
            "AND NOT EXISTS (SELECT 1 FROM visits WHERE person_id = people.id)",
            given,
        )
        if version_of(database) > 1:
            _bar(database, name, model_file)
    return erased


def _bar(database: sqlite3.Connection, name: str, model_file: str | None) -> None:
    """Their name and any former one, which a device may still be sending."""
    given = {"name": name, "digest": name_digest(name), "file": model_file, "now": time.time()}
    former = "FROM renamed WHERE name = :name AND coalesce(model_file = :file, true)"
    database.execute("INSERT INTO barred VALUES (:digest, :file, :now)", given)
    database.execute(f"INSERT INTO barred SELECT name_digest, :file, :now {former}", given)
    database.execute(f"DELETE {former}", given)
    database.execute("UPDATE settings SET edits = edits + 1")


def scrub(path: Path) -> None:
    """Deleting zeroes a row, but not the copies left in pages that it once moved out of."""
    with open_history(path) as database:
        try:
            database.execute("VACUUM")
        except sqlite3.Error as error:
            raise EdgefaceError(
                f"the erasure is done, but traces of it may lie in {path}, which could not be "
                f"rewritten ({error}): free twice that file's size, and run this again"
            ) from error
        # SQLite waits for readers and writers here, but not for another connection's checkpoint.
        deadline = time.monotonic() + BUSY_S
        while database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                raise EdgefaceError(f"another program is reading {path}: close it and erase again")
            time.sleep(0.05)


def _model_file(database: sqlite3.Connection) -> str:
    """Schema 1 is left as it is, since an older dashboard may still be writing it."""
    return "model_file" if version_of(database) > 1 else "NULL"
