"""The history's tables. A new file is made as version 1, and brought up to date like an old one."""

SCHEMA_VERSION = 2
# "EdgF", which tells our files from other programs' databases.
APPLICATION_ID = 0x45646746
DEFAULT_RETENTION_DAYS = 30.0
# Added to an open visit's start in `last_seen`, so that it sorts after every visit that has ended.
STILL_IN_VIEW = 1e11
# Few visits are longer, so a small index finds those that span a given moment.
LONG_VISIT = "(duration > 600 OR cause IS NULL)"
LONG_VISIT_S = 600

# Ids sort by the time of arrival.
SCHEMA_1 = f"""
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

# For retention.py and erasure.py. The last time that a file of version 1 saw is that of its last
# visit.
_AGES_AND_ERASURES = """
ALTER TABLE visits ADD COLUMN shift REAL NOT NULL DEFAULT 0;
CREATE INDEX shifted ON visits (shift) WHERE shift != 0;
ALTER TABLE visits ADD COLUMN model_file TEXT;
CREATE INDEX unclaimed ON visits (camera_id) WHERE model_file IS NULL;
CREATE TABLE barred (name_digest TEXT NOT NULL, model_file TEXT, since REAL NOT NULL);
ALTER TABLE settings ADD COLUMN clock REAL NOT NULL DEFAULT 0;
ALTER TABLE settings ADD COLUMN jumped REAL NOT NULL DEFAULT 0;
UPDATE settings SET clock =
    coalesce((SELECT max(started) FROM visits WHERE started < {now}), {now});
"""

# For relabelling.py. `edits` counts erasures and renames, which end every chance to undo. A row of
# `renamed` lapses like a bar if it has a `since`.
_LABELS = """
ALTER TABLE visits ADD COLUMN taught INTEGER NOT NULL DEFAULT 0;
ALTER TABLE settings ADD COLUMN edits INTEGER NOT NULL DEFAULT 0;
CREATE TABLE renamed (
    name_digest TEXT NOT NULL, former_person TEXT, name TEXT NOT NULL, person TEXT,
    model_file TEXT, since REAL
);
"""

# For search.py, which lists visits by when they were last seen.
_LAST_SEEN = f"""
ALTER TABLE visits ADD COLUMN last_seen REAL
    AS (started + CASE WHEN cause IS NULL THEN {STILL_IN_VIEW} ELSE duration END);
DROP INDEX by_person;
DROP INDEX by_camera;
DROP INDEX by_state;
CREATE INDEX by_time ON visits (last_seen);
CREATE INDEX by_person ON visits (person_id, last_seen);
CREATE INDEX by_camera ON visits (camera_id, state, last_seen);
CREATE INDEX by_state ON visits (state, last_seen);
CREATE INDEX long_visits ON visits (last_seen) WHERE {LONG_VISIT};
"""

# A snapshot's embedding, which goes when it goes or is replaced. `vector` is NULL if the picture
# holds no usable face, and `rise` is how far its quality raises the bar for a match.
_FACES = """
CREATE TABLE faces (
    id INTEGER PRIMARY KEY REFERENCES snapshots ON DELETE CASCADE,
    encoder TEXT NOT NULL, rise REAL NOT NULL, stranger INTEGER, vector BLOB
);
CREATE INDEX by_stranger ON faces (stranger) WHERE stranger IS NOT NULL;
"""

TO_SCHEMA_2 = (
    f"BEGIN IMMEDIATE; {_AGES_AND_ERASURES} {_LABELS} {_LAST_SEEN} {_FACES} "
    "PRAGMA user_version = 2; COMMIT;"
)
