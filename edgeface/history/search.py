"""Questions to the history."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Annotated, NamedTuple, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from edgeface.events.types import State
from edgeface.history.schema import LONG_VISIT, LONG_VISIT_S, STILL_IN_VIEW
from edgeface.history.spelling import matcher

LAST_ID = 2**63 - 1
# With no more matching people than this, their index is a shorter walk than a camera's.
_FEW_PEOPLE = 50

Id = Annotated[int, Field(ge=0, le=LAST_ID)]
# A visit's place in the list: when it was last seen, and its id. As text they are joined by `_`.
Place = Annotated[
    tuple[float, Id],
    BeforeValidator(lambda given: given.split("_") if isinstance(given, str) else given),
]


class Query(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    # Words of a name, or of `device/camera`, in any order, case and accents.
    text: str = ""
    # These two are exact, and the camera is `device/camera`.
    person: str | None = None
    camera: str | None = None
    state: State | None = None
    # Only the visits of this group of look-alike strangers.
    stranger: Id | None = None
    # Whether to leave out the visits that are still going on.
    ended: bool = False
    # Unix times. A visit matches if any of it lies between them.
    since: float = 0
    until: float | None = None
    # The place of the last visit on the previous page.
    before: Place = (2 * STILL_IN_VIEW, 0)


class Row(NamedTuple):
    id: int
    started: float
    duration: float
    last_seen: float
    device: str
    camera: str
    state: State
    name: str | None
    person: str | None
    score: float | None
    reason: str | None
    cause: str | None
    corrected: int
    taught: int
    live: int
    snapshot_bytes: int | None
    staff_id: str | None

    @property
    def place(self) -> tuple[float, int]:
        return self.last_seen, self.id

    def for_page(self) -> dict[str, object]:
        """The id is text, because JavaScript's numbers are too short for it."""
        return self._asdict() | {"id": str(self.id), "place": f"{self.last_seen!r}_{self.id}"}


_ROWS = """
SELECT visits.id, started, duration, last_seen, device, camera, state, name, person, score, reason,
    cause, corrected, taught, live, (SELECT length(jpeg) FROM snapshots WHERE id = visits.id),
    staff_id
FROM visits JOIN cameras ON cameras.id = camera_id LEFT JOIN people ON people.id = person_id
WHERE visits.id IN (SELECT value FROM json_each(?)) ORDER BY +last_seen DESC, visits.id DESC
"""


def rows_of(database: sqlite3.Connection, ids: Iterable[int]) -> list[Row]:
    return [Row(*row) for row in database.execute(_ROWS, [json.dumps([*ids])])]


def search(database: sqlite3.Connection, query: Query, limit: int) -> list[Row]:
    """The visits that match, the last seen first."""
    conditions, walks = _plan(database, query)
    top = min(query.before[0], STILL_IN_VIEW - 1) if query.ended else query.before[0]
    if query.until is not None:
        conditions.append("started < :until")
        near = f"last_seen <= min(:top, :until + {LONG_VISIT_S})"
        walks = [(index, f"{walk} AND {near}") for index, walk in walks]
        walks.append(("long_visits", f"{LONG_VISIT} AND last_seen BETWEEN :until AND :top"))
    else:
        walks = [(index, f"{walk} AND last_seen <= :top") for index, walk in walks]
    conditions += ["last_seen >= :since", "(+last_seen, +id) < (:last_seen, :id)"]
    given = query.model_dump() | {"top": top, "last_seen": query.before[0], "id": query.before[1]}
    places: set[tuple[float, int]] = set()
    for index, walk in walks:
        table = f"visits INDEXED BY {index}" if index else "visits NOT INDEXED"
        select = f"SELECT last_seen, id FROM {table} WHERE {' AND '.join([walk, *conditions])}"
        newest = f"{select} ORDER BY last_seen DESC, id DESC LIMIT {limit}"
        places.update(database.execute(newest, given))
    return rows_of(database, (visit for _, visit in sorted(places, reverse=True)[:limit]))


def count_by_state(database: sqlite3.Connection, since: float) -> dict[str, int]:
    count = "SELECT count(*) FROM visits WHERE state = ? AND last_seen >= ?"
    return {s: database.execute(count, (s, since)).fetchone()[0] for s in get_args(State)}


def snapshot_of(database: sqlite3.Connection, visit_id: int) -> bytes | None:
    found = database.execute("SELECT jpeg FROM snapshots WHERE id = ?", [min(visit_id, LAST_ID)])
    return next((bytes(jpeg) for (jpeg,) in found), None)


def last_visit(database: sqlite3.Connection, name: str) -> Row | None:
    return next(iter(search(database, Query(person=name), 1)), None)


def choices(database: sqlite3.Connection) -> dict[str, list[str]]:
    """What `person` and `camera` can be."""
    used = "EXISTS (SELECT 1 FROM visits WHERE person_id = people.id)"
    selects = {
        "people": f"SELECT DISTINCT name FROM people WHERE {used} ORDER BY name COLLATE NOCASE",
        "cameras": "SELECT device || '/' || camera FROM cameras ORDER BY camera, device",
    }
    return {kind: [text for (text,) in database.execute(each)] for kind, each in selects.items()}


def _plan(database: sqlite3.Connection, query: Query) -> tuple[list[str], list[tuple[str, str]]]:
    """What every match meets, and walks of one index each that together pass every match.

    Joined by OR, the walks would sort all the matches. A `+` keeps SQLite from choosing for itself.
    """
    cameras = dict(database.execute("SELECT id, device || '/' || camera FROM cameras").fetchall())
    # Naming every state lets SQLite stop early in each stretch of the cameras' index.
    states = f"state IN ({':state' if query.state else ', '.join(map(repr, get_args(State)))})"
    conditions, walks = [f"+{states}"], [("by_state", states) if query.state else ("by_time", "1")]
    if query.camera is not None:
        cameras = {row: label for row, label in cameras.items() if label == query.camera}
        conditions.append(f"+camera_id IN {_list(cameras)}")
        walks = [("by_camera", f"camera_id IN {_list(cameras)} AND {states}")]
    if query.text.strip():
        matches = matcher(query.text)
        named = database.execute("SELECT id, name FROM people WHERE ?", [_may_be_named(query)])
        people = [row for row, name in named if matches(name)]
        places = _list(row for row, label in cameras.items() if matches(label))
        conditions.append(f"(+person_id IN {_list(people)} OR +camera_id IN {places})")
        if query.camera is None or len(people) <= _FEW_PEOPLE:
            walks = [("by_person", f"person_id IN {_list(people)}")]
            walks.append(("by_camera", f"camera_id IN {places} AND {states}"))
    if query.person is not None:
        found = database.execute("SELECT id FROM people WHERE name = ?", [query.person])
        theirs = f"person_id IN {_list(row for (row,) in found)}"
        conditions.append(f"+{theirs}")
        walks = [("by_person", theirs)]
    if query.stranger is not None:
        members = "id IN (SELECT id FROM faces WHERE stranger = :stranger)"
        conditions += [f"+{members}", "+person_id IS NULL"]
        walks = [("", members)]
    return conditions, walks


def _may_be_named(query: Query) -> bool:
    return query.state in (None, "known")


def _list(rows: Iterable[int]) -> str:
    """SQLite finds no plan for an empty list, and no row has the id 0."""
    return f"({', '.join(map(str, rows)) or 0})"
