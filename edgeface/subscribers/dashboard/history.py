"""Visits on disk: the file, its schema, and saving."""

import hashlib
import os
import sqlite3
import time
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
# Seconds after an erasure in which the name is not recorded. A device takes up to 2 s to drop it.
BARRED_S = 5.0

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
# What retention.py and erasure.py need. The last time that a file of version 1 saw is that of its
# last visit.
_TO_SCHEMA_2 = """
BEGIN IMMEDIATE;
ALTER TABLE visits ADD COLUMN shift REAL NOT NULL DEFAULT 0;
CREATE INDEX shifted ON visits (shift) WHERE shift != 0;
ALTER TABLE visits ADD COLUMN model_file TEXT;
CREATE INDEX unclaimed ON visits (camera_id) WHERE model_file IS NULL;
CREATE TABLE barred (name_digest TEXT NOT NULL, model_file TEXT, since REAL NOT NULL);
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
    :state, :score, :reason, :cause, :corrected, :live, 0, :model_file
WHERE true ON CONFLICT (id) DO UPDATE SET duration = excluded.duration,
    person_id = excluded.person_id, state = excluded.state, score = excluded.score,
    reason = excluded.reason, cause = excluded.cause, corrected = corrected OR excluded.corrected,
    model_file = coalesce(excluded.model_file, model_file)
"""
_SAVE_PERSON = """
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
            database.executescript(_SCHEMA_1)
    with open_history(path) as database:
        database.execute("PRAGMA journal_mode = WAL")
        if version_of(database) == 1:
            database.executescript(_TO_SCHEMA_2.format(now=time.time()))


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
        for record in records:
            if isinstance(record, Snapshot):
                database.execute(
                    "INSERT OR REPLACE INTO snapshots SELECT id, ? FROM visits WHERE id = ?",
                    (record.jpeg, record.visit_id),
                )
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
                database.execute(_SAVE_PERSON, fields)
                database.execute(_SAVE_VISIT, fields)
    if erased:
        # The journal still holds their snapshots.
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()


def _bars(visit: Visit, digest: str, model_file: str | None) -> bool:
    same_model = model_file is None or visit.model_file in (None, model_file)
    return same_model and name_digest(visit.name or "") == digest


def lift_bars(database: sqlite3.Connection, saved_until: float) -> None:
    """Record erased names again, once all that was heard up to this time has been saved."""
    # A bar from the future means that the clock has been set back.
    over = "FROM barred WHERE since NOT BETWEEN ? AND ?"
    times = saved_until - BARRED_S, time.time() + BARRED_S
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
