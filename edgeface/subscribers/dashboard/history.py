"""Visits on disk: the file, its schema, and saving and erasing."""

import os
import sqlite3
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.subscribers.site import LOST, Visit

SCHEMA_VERSION = 2
# "EdgF", which tells our files from other programs' databases.
APPLICATION_ID = 0x45646746
DEFAULT_RETENTION_DAYS = 30.0
# How long to wait for another writer: erasing from a million visits takes a few seconds.
BUSY_S = 60.0

# Ids sort by time, so the table and each index on it are in order of time already.
_SCHEMA_1 = f"""
BEGIN;
CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT, person TEXT, UNIQUE (name, person));
CREATE TABLE cameras (id INTEGER PRIMARY KEY, device TEXT, camera TEXT, UNIQUE (device, camera));
CREATE TABLE visits (
    id INTEGER PRIMARY KEY, started REAL NOT NULL, duration REAL NOT NULL,
    camera_id INTEGER NOT NULL REFERENCES cameras, person_id INTEGER REFERENCES people,
    state TEXT NOT NULL, score REAL, reason TEXT, cause TEXT,
    corrected INTEGER NOT NULL, live INTEGER NOT NULL
);
CREATE INDEX by_person ON visits (person_id);
CREATE INDEX by_camera ON visits (camera_id, state);
CREATE INDEX by_state ON visits (state);
CREATE INDEX still_open ON visits (cause) WHERE cause IS NULL;
CREATE TABLE snapshots (id INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE, jpeg BLOB);
CREATE TABLE erased (id INTEGER PRIMARY KEY);
CREATE TABLE settings (retention_days REAL NOT NULL);
INSERT INTO settings VALUES ({DEFAULT_RETENTION_DAYS});
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
COMMIT;
"""
# What retention.py needs. The last time that a file of version 1 saw is that of its last visit.
_TO_SCHEMA_2 = """
BEGIN IMMEDIATE;
ALTER TABLE visits ADD COLUMN shift REAL NOT NULL DEFAULT 0;
CREATE INDEX shifted ON visits (shift) WHERE shift != 0;
ALTER TABLE settings ADD COLUMN clock REAL NOT NULL DEFAULT 0;
ALTER TABLE settings ADD COLUMN jumped REAL NOT NULL DEFAULT 0;
UPDATE settings SET clock =
    coalesce((SELECT max(started) FROM visits WHERE started < {now}), {now});
PRAGMA user_version = 2;
COMMIT;
"""

_SAVE_VISIT = """
INSERT INTO visits SELECT :id, :started, :duration,
    (SELECT id FROM cameras WHERE device = :device AND camera = :camera),
    (SELECT id FROM people WHERE name = :name AND person IS :person),
    :state, :score, :reason, :cause, :corrected, :live, 0
WHERE true ON CONFLICT (id) DO UPDATE SET duration = excluded.duration,
    person_id = excluded.person_id, state = excluded.state, score = excluded.score,
    reason = excluded.reason, cause = excluded.cause, corrected = corrected OR excluded.corrected
"""
_SAVE_PERSON = """
INSERT INTO people (name, person) SELECT :name, :person WHERE :name IS NOT NULL
AND NOT EXISTS (SELECT 1 FROM people WHERE name = :name AND person IS :person)
"""


@dataclass(frozen=True, slots=True)
class Snapshot:
    visit_id: int
    jpeg: bytes


def default_history_path() -> Path:
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data) / "edgeface" / "history.sqlite"


def create_history(path: Path) -> None:
    """Make the file, or bring it up to date. SQLite gives its journals the same private mode."""
    if path.exists() and not path.is_file():
        raise EdgefaceError(f"{path} is not an ordinary file: give --history the path of one")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    if path.stat().st_size == 0:
        path.chmod(0o600)
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_SCHEMA_1)
    with open_history(path) as database:
        database.execute("PRAGMA journal_mode = WAL")
        if database.execute("PRAGMA user_version").fetchone()[0] == 1:
            database.executescript(_TO_SCHEMA_2.format(now=time.time()))


@contextmanager
def open_history(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{path.absolute().as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, timeout=BUSY_S, uri=True)) as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise EdgefaceError(f"{path} is not an edgeface history: give another --history")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > SCHEMA_VERSION:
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


def save(database: sqlite3.Connection, records: Iterable[Visit | Snapshot]) -> None:
    with database:
        database.execute("BEGIN IMMEDIATE")
        for record in records:
            if isinstance(record, Snapshot):
                database.execute(
                    "INSERT OR REPLACE INTO snapshots SELECT id, ? FROM visits WHERE id = ?",
                    (record.jpeg, record.visit_id),
                )
            elif not database.execute("SELECT 1 FROM erased WHERE id = ?", [record.id]).fetchone():
                fields = vars(record)
                database.execute(
                    "INSERT OR IGNORE INTO cameras VALUES (NULL, :device, :camera)", fields
                )
                database.execute(_SAVE_PERSON, fields)
                database.execute(_SAVE_VISIT, fields)


def resume(database: sqlite3.Connection, retention_days: float | None) -> float:
    """Close what a killed dashboard left open, and give the retention period.

    The period is kept in the file, so that a start without the option deletes nothing early.
    """
    with database:
        database.execute("UPDATE visits SET cause = ? WHERE cause IS NULL", [LOST])
        if retention_days is not None:
            database.execute("UPDATE settings SET retention_days = ?", [retention_days])
    return float(database.execute("SELECT retention_days FROM settings").fetchone()[0])


def erase_person(path: Path, name: str) -> int:
    """Remove a person's visits, snapshots and name from the file's bytes, and count the visits."""
    if not path.exists():
        return 0
    name = unicodedata.normalize("NFC", name.strip())
    with open_history(path) as database:
        with database:
            database.execute("BEGIN IMMEDIATE")
            people = database.execute("SELECT id, name FROM people").fetchall()
            ids = [[row] for row, known in people if known == name] or [
                [row] for row, known in people if known.casefold() == name.casefold()
            ]
            # A visit still going on would be written again, name and all, when it ends.
            database.executemany(
                "INSERT OR IGNORE INTO erased SELECT id FROM visits "
                f"WHERE person_id = ? AND coalesce(cause, '{LOST}') = '{LOST}'",
                ids,
            )
            erased = database.executemany("DELETE FROM visits WHERE person_id = ?", ids).rowcount
            database.executemany("DELETE FROM people WHERE id = ?", ids)
        # Deleting zeroes a row, but not the copies left in pages that it once moved out of.
        database.execute("VACUUM")
        # SQLite waits for readers and writers here, but not for another connection's checkpoint.
        deadline = time.monotonic() + BUSY_S
        while database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                raise EdgefaceError(f"another program is reading {path}: close it and erase again")
            time.sleep(0.05)
    return max(erased, 0)
