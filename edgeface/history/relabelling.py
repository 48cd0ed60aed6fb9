"""Changing who visits were, and deleting one. What a single click does comes with its undoing."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edgeface.errors import WrongCallError
from edgeface.history.database import (
    SAVE_PERSON,
    Snapshot,
    name_digest,
    open_history,
    save_snapshot,
    version_of,
)
from edgeface.history.search import snapshot_of

# A name and its id.
Identity = tuple[str, str]
# The `reason` of a visit that a user has said is not whom the device named.
REJECTED = "rejected"

_LABELS = """
SELECT visits.id, name, person, state, score, reason, model_file, taught
FROM visits LEFT JOIN people ON people.id = person_id
WHERE visits.id IN (SELECT value FROM json_each(?))
"""
_RELABEL = """
UPDATE visits SET person_id = (SELECT id FROM people WHERE name = :name AND person IS :person),
    state = :state, score = :score, reason = :reason, model_file = :model_file, taught = :taught
WHERE id = :id
"""


def relabel(
    path: Path, visits: Iterable[int], who: Identity | None, model_file: str
) -> Callable[[], None]:
    """Give these visits a name, or take theirs away."""
    name, person = who or (None, None)
    label = {"name": name, "person": person, "score": None, "model_file": model_file, "taught": 1}
    label |= {"state": "known", "reason": None} if who else {"state": "unsure", "reason": REJECTED}
    with _changing(path) as database:
        before = _labels(database, visits)
        _apply(database, (each | label for each in before))

    def undo() -> None:
        with _changing(path) as database:
            # A visit that has been labelled again since keeps that later label.
            now = _labels(database, (each["id"] for each in before))
            unchanged = {each["id"] for each in now if each == each | label}
            _apply(database, (each for each in before if each["id"] in unchanged))

    return undo


def delete_visit(path: Path, visit: int) -> Callable[[], None]:
    with _changing(path) as database:
        found = database.execute(
            "SELECT started, duration, device, camera, coalesce(cause, 'lost'), corrected, live, "
            "shift FROM visits JOIN cameras ON cameras.id = camera_id WHERE visits.id = ?",
            [visit],
        ).fetchone()
        if not found:
            raise no_visit()
        label, jpeg = _labels(database, [visit]), snapshot_of(database, visit)
        # One that is still going on would be written again when it ends.
        database.execute("INSERT OR IGNORE INTO erased VALUES (?)", [visit])
        database.execute("DELETE FROM visits WHERE id = ?", [visit])
    with open_history(path) as database:
        # The journal still holds its snapshot.
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()

    def undo() -> None:
        with _changing(path) as database:
            database.execute("DELETE FROM erased WHERE id = ?", [visit])
            database.execute("INSERT OR IGNORE INTO cameras VALUES (NULL, ?, ?)", found[2:4])
            database.execute(
                "INSERT INTO visits (id, started, duration, camera_id, cause, corrected, live, "
                "shift, state) SELECT ?, ?, ?, (SELECT id FROM cameras WHERE device = ? "
                "AND camera = ?), ?, ?, ?, ?, 'unsure'",
                [visit, *found],
            )
            _apply(database, label)
            if jpeg:
                save_snapshot(database, Snapshot(visit, jpeg))

    return undo


def rename_visits(path: Path, old: Identity, new: Identity, model_file: str | None) -> int:
    """Move the visits that this model file named, or all, to the new name, and count them."""
    given = {"old": old[0], "name": new[0], "person": new[1], "file": model_file}
    with _changing(path) as database:
        # Schema 1 is left as it is, since an older dashboard may still be writing it.
        current = version_of(database) > 1
        database.execute(SAVE_PERSON, given)
        moved = database.execute(
            "UPDATE visits SET person_id = (SELECT id FROM people WHERE name = :name AND person = "
            ":person) WHERE person_id IN (SELECT id FROM people WHERE name = :old) "
            f"AND (:file IS NULL OR {'model_file' if current else 'NULL'} = :file)",
            given,
        ).rowcount
        database.execute(
            "DELETE FROM people WHERE name IN (:old, :name) "
            "AND NOT EXISTS (SELECT 1 FROM visits WHERE person_id = people.id)",
            given,
        )
        if current:
            _forward(database, old, new, model_file)
    return moved


def no_visit() -> WrongCallError:
    return WrongCallError("this visit is no longer in the history")


def _forward(
    database: sqlite3.Connection, old: Identity, new: Identity, model_file: str | None
) -> None:
    """Have later visits under the old name follow too."""
    database.execute(
        "UPDATE renamed SET name = ?, person = ? WHERE name = ? AND person = ?", new + old
    )
    for name, person in (old, new):
        database.execute(
            "DELETE FROM renamed WHERE name_digest = ? AND former_person = ?",
            [name_digest(name), person],
        )
    # After a merge the old id is free for a new person of that name, so this must not last.
    since = None if old[1] == new[1] else time.time()
    row = name_digest(old[0]), old[1], *new, model_file, since
    database.execute("INSERT INTO renamed VALUES (?, ?, ?, ?, ?, ?)", row)
    database.execute("UPDATE settings SET edits = edits + 1")


@contextmanager
def _changing(path: Path) -> Iterator[sqlite3.Connection]:
    with open_history(path) as database, database:
        database.execute("BEGIN IMMEDIATE")
        yield database


def _labels(database: sqlite3.Connection, visits: Iterable[int]) -> list[dict[str, Any]]:
    found = database.execute(_LABELS, [json.dumps([*visits])])
    columns = [column[0] for column in found.description]
    return [dict(zip(columns, row, strict=True)) for row in found]


def _apply(database: sqlite3.Connection, labels: Iterable[dict[str, Any]]) -> None:
    for label in labels:
        database.execute(SAVE_PERSON, label)
        database.execute(_RELABEL, label)
