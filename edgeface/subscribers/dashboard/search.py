"""Questions to the history."""

import json
import sqlite3
import unicodedata
from typing import NamedTuple, get_args

from pydantic import BaseModel, ConfigDict, Field

from edgeface.events.types import State
from edgeface.subscribers.site import first_id_at

LAST_ID = 2**63 - 1


class Query(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    # Part of a name, or of `device/camera`, in any case and with or without accents.
    text: str = ""
    state: State | None = None
    # Whether to leave out the visits that are still going on.
    ended: bool = False
    # Unix times.
    since: float = 0
    until: float | None = None
    # The id of the last visit on the previous page.
    before: int = Field(default=LAST_ID, ge=0, le=LAST_ID)


class Row(NamedTuple):
    id: int
    started: float
    duration: float
    device: str
    camera: str
    state: State
    name: str | None
    person: str | None
    score: float | None
    reason: str | None
    cause: str | None
    corrected: int
    live: int
    snapshot_bytes: int | None


_ROWS = """
SELECT visits.id, started, duration, device, camera, state, name, person, score, reason, cause,
    corrected, live, (SELECT length(jpeg) FROM snapshots WHERE id = visits.id)
FROM visits JOIN cameras ON cameras.id = camera_id LEFT JOIN people ON people.id = person_id
WHERE visits.id IN (SELECT value FROM json_each(?)) ORDER BY visits.id DESC
"""


def search(database: sqlite3.Connection, query: Query, limit: int) -> list[Row]:
    """The newest visits that match."""
    end = min(query.before, LAST_ID if query.until is None else first_id_at(query.until))
    span = {"start": first_id_at(query.since), "end": end, "state": query.state, "limit": limit}
    ids: set[int] = set()
    for condition, among in _conditions(database, query):
        select = f"SELECT id FROM visits WHERE id >= :start AND id < :end AND {condition}"
        select += " AND +cause IS NOT NULL" if query.ended else ""
        found = database.execute(
            f"{select} ORDER BY id DESC LIMIT :limit", span | {"among": json.dumps(among)}
        )
        ids.update(visit for (visit,) in found)
    newest = sorted(ids, reverse=True)[:limit]
    return [Row(*row) for row in database.execute(_ROWS, [json.dumps(newest)])]


def count_by_state(database: sqlite3.Connection, since: float) -> dict[str, int]:
    count = "SELECT count(*) FROM visits WHERE state = ? AND id >= ?"
    return {
        state: database.execute(count, (state, first_id_at(since))).fetchone()[0]
        for state in get_args(State)
    }


def snapshot_of(database: sqlite3.Connection, visit_id: int) -> bytes | None:
    found = database.execute("SELECT jpeg FROM snapshots WHERE id = ?", [min(visit_id, LAST_ID)])
    return next((bytes(jpeg) for (jpeg,) in found), None)


def _conditions(database: sqlite3.Connection, query: Query) -> list[tuple[str, list[int]]]:
    """Alternatives that each walk one index. Joined by OR, they would sort every match."""
    text = _fold(query.text)
    if not text:
        return [("state = :state" if query.state else "true", [])]

    def matching(select: str) -> list[int]:
        return [row for row, label in database.execute(select) if text in _fold(label)]

    among = "IN (SELECT value FROM json_each(:among))"
    cameras = matching("SELECT id, device || '/' || camera FROM cameras")
    # Naming every state lets SQLite stop early in each stretch of the cameras' index.
    states = ":state" if query.state else ", ".join(map(repr, get_args(State)))
    conditions = [(f"camera_id {among} AND state IN ({states})", cameras)]
    if query.state in (None, "known"):
        conditions.append((f"person_id {among}", matching("SELECT id, name FROM people")))
    return conditions


def _fold(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.strip().casefold())
    if letters.isascii():
        return letters
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
