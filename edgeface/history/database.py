"""Visits on disk: the file, and saving."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edgeface.errors import EdgefaceError
from edgeface.events.site import LOST, Visit
from edgeface.history.schema import (
    APPLICATION_ID,
    SCHEMA_1,
    SCHEMA_VERSION,
    TO_SCHEMA_2,
)

# How long to wait for another writer: erasing from a million visits takes a few seconds.
BUSY_S = 60.0
# Seconds after an erasure in which the name is not recorded. A device takes up to 2 s to drop it.
BARRED_S = 5.0

_SAVE_VISIT = """
INSERT INTO visits SELECT :id, :started, :duration,
    (SELECT id FROM cameras WHERE device = :device AND camera = :camera),
    (SELECT id FROM people WHERE name = :name AND person IS :person),
    :state, :score, :reason, :cause, :corrected, :live, 0, :model_file, 0
WHERE true ON CONFLICT (id) DO UPDATE SET duration = excluded.duration, cause = excluded.cause
"""
# A user's word outranks the device's, until the device too withdraws a name that they rejected.
_SAVE_VERDICT = """
UPDATE visits SET person_id = (SELECT id FROM people WHERE name = :name AND person IS :person),
    state = :state, score = :score, reason = :reason, corrected = corrected OR :corrected,
    model_file = coalesce(:model_file, model_file), taught = 0
WHERE id = :id AND (NOT taught OR (person_id IS NULL AND :corrected AND NOT corrected))
"""
SAVE_PERSON = """
INSERT INTO people (name, person) SELECT :name, :person WHERE :name IS NOT NULL
AND NOT EXISTS (SELECT 1 FROM people WHERE name = :name AND person IS :person)
"""
_CLAIM = """
UPDATE visits INDEXED BY unclaimed SET model_file = :model_file WHERE model_file IS NULL
AND camera_id = (SELECT id FROM cameras WHERE device = :device AND camera = :camera)
"""


@dataclass(frozen=True, slots=True)
class Snapshot:
    visit_id: int
    jpeg: bytes


@dataclass(frozen=True)
class Claim:
    """A camera has said which model file it runs. Its visits of unknown origin are that file's."""

    device: str
    camera: str
    model_file: str


Entry = Visit | Snapshot | Claim


def default_history_path(home: Path | None = None) -> Path:
    """This user's, or that of the user with this home."""
    chosen = None if home else os.environ.get("XDG_DATA_HOME")
    data = chosen or (home or Path.home()) / ".local" / "share"
    return Path(data) / "edgeface" / "history.sqlite"


def name_digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def version_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def create_history(path: Path) -> None:
    """Make the file, or bring it up to date. SQLite gives its journals the same private mode."""
    if path.exists() and not path.is_file():
        raise EdgefaceError(f"{path} is not an ordinary file: give --history the path of one")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    if path.stat().st_size == 0:
        path.chmod(0o600)
        with closing(sqlite3.connect(path)) as database:
            database.executescript(SCHEMA_1)
    with open_history(path) as database:
        database.execute("PRAGMA journal_mode = WAL")
        if version_of(database) == 1:
            database.executescript(TO_SCHEMA_2.format(now=time.time()))


@contextmanager
def open_history(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.absolute().as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, timeout=BUSY_S, uri=True)) as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise EdgefaceError(f"{path} is not an edgeface history: give another --history")
            if (version := version_of(database)) > SCHEMA_VERSION:
                raise EdgefaceError(
                    f"{path} has history schema {version}, and this release reads "
                    f"{SCHEMA_VERSION}: upgrade edgeface"
                )
            database.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL"
            )
            yield database
    except sqlite3.Error as error:
        raise EdgefaceError(
            f"cannot use the history {path} ({error}): check the file and the free space"
        ) from error


def save(database: sqlite3.Connection, records: Iterable[Entry]) -> None:
    erased = 0
    with database:
        database.execute("BEGIN IMMEDIATE")
        barred = database.execute("SELECT name_digest, model_file FROM barred").fetchall()
        renamed = {row[:2]: row[2:] for row in database.execute("SELECT * FROM renamed")}
        for heard in records:
            record = _as_renamed(heard, renamed) if renamed and isinstance(heard, Visit) else heard
            if isinstance(record, Snapshot):
                save_snapshot(database, record)
            elif isinstance(record, Claim):
                database.execute(_CLAIM, vars(record))
            elif any(_bars(record, *each) for each in barred):
                # It was on its way during the erasure, and may be there already without its name.
                database.execute("INSERT OR IGNORE INTO erased VALUES (?)", [record.id])
                erased += database.execute("DELETE FROM visits WHERE id = ?", [record.id]).rowcount
            elif not database.execute("SELECT 1 FROM erased WHERE id = ?", [record.id]).fetchone():
                fields = vars(record)
                database.execute(
                    "INSERT OR IGNORE INTO cameras VALUES (NULL, :device, :camera)", fields
                )
                database.execute(SAVE_PERSON, fields)
                database.execute(_SAVE_VERDICT, fields)
                database.execute(_SAVE_VISIT, fields)
    if erased:
        # The journal still holds their snapshots.
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()


def save_snapshot(database: sqlite3.Connection, snapshot: Snapshot) -> None:
    """A picture that comes again, as it does for each new subscriber, is left as it is."""
    database.execute(
        "INSERT OR REPLACE INTO snapshots SELECT id, :jpeg FROM visits WHERE id = :id "
        "AND :jpeg IS NOT (SELECT jpeg FROM snapshots WHERE id = :id)",
        {"id": snapshot.visit_id, "jpeg": snapshot.jpeg},
    )


def _as_renamed(visit: Visit, renamed: dict[tuple[Any, ...], tuple[Any, ...]]) -> Visit:
    """A device that has not taken up the model yet still sends the former name."""
    if found := renamed.get((name_digest(visit.name or ""), visit.person)):
        name, person, model_file, _ = found
        if model_file is None or visit.model_file in (None, model_file):
            return replace(visit, name=name, person=person)
    return visit


def _bars(visit: Visit, digest: str, model_file: str | None) -> bool:
    same_model = model_file is None or visit.model_file in (None, model_file)
    return same_model and name_digest(visit.name or "") == digest


def lift_bars(database: sqlite3.Connection, saved_until: float) -> None:
    """Record erased names again, once all that was heard up to this time has been saved."""
    # A bar from the future means that the clock has been set back.
    times = saved_until - BARRED_S, time.time() + BARRED_S
    for table in ("barred", "renamed"):
        over = f"FROM {table} WHERE since NOT BETWEEN ? AND ?"
        if database.execute(f"SELECT 1 {over}", times).fetchone():
            with database:
                database.execute(f"DELETE {over}", times)


def resume(database: sqlite3.Connection, retention_days: float | None) -> float:
    """Close what a killed dashboard left open, and give the retention period.

    The period is kept in the file, so that a start without the option deletes nothing early.
    """
    lift_bars(database, time.time())
    with database:
        database.execute("UPDATE visits SET cause = ? WHERE cause IS NULL", [LOST])
        if retention_days is not None:
            database.execute("UPDATE settings SET retention_days = ?", [retention_days])
    return float(database.execute("SELECT retention_days FROM settings").fetchone()[0])
