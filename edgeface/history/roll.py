"""Who was seen between two times, and who was not."""

import sqlite3
import time
from typing import NamedTuple

from edgeface.history.schema import LONG_VISIT, LONG_VISIT_S
from edgeface.history.spelling import fold

_SEEN = f"""
SELECT name, max(min(first), :since), min(max(last), :until, :now), sum(visits), max(staff_id)
FROM (
    SELECT person_id, min(started) AS first, max(last_seen) AS last, count(*) AS visits FROM (
        SELECT person_id, started, last_seen FROM visits INDEXED BY by_state WHERE state = 'known'
        AND last_seen BETWEEN :since AND :until + {LONG_VISIT_S}
        UNION ALL
        SELECT person_id, started, last_seen FROM visits INDEXED BY long_visits WHERE {LONG_VISIT}
        AND last_seen > :until + {LONG_VISIT_S} AND :now >= :since
    ) WHERE started < :until GROUP BY person_id
) JOIN people ON people.id = person_id GROUP BY name
"""
# Everyone who is enrolled, or with no model, everyone in the history.
_EXPECTED = """
SELECT name, staff_id FROM enrolled UNION SELECT name, NULL FROM people
WHERE NOT EXISTS (SELECT 1 FROM encoder)
AND EXISTS (SELECT 1 FROM visits WHERE person_id = people.id)
"""


class Attendance(NamedTuple):
    name: str
    # Unix times within the span: a visit across midnight counts for both days.
    first_seen: float | None = None
    last_seen: float | None = None
    visits: int = 0
    staff_id: str | None = None


def roll(database: sqlite3.Connection, since: float, until: float) -> list[Attendance]:
    """By name: everyone who was seen, and those of the expected who were not."""
    found = database.execute(_SEEN, {"since": since, "until": until, "now": time.time()})
    everyone = {name: Attendance(name, staff_id=id_) for name, id_ in database.execute(_EXPECTED)}
    everyone |= {row[0]: Attendance(*row) for row in found}
    return sorted(everyone.values(), key=lambda each: fold(each.name))
