"""The history as CSV that a spreadsheet can open safely."""

import csv
import io
import re
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from edgeface.subscribers.dashboard.history import open_history
from edgeface.subscribers.dashboard.search import Query, Row, search

COLUMNS = (
    *("started", "duration_s", "device", "camera", "state", "name", "person", "score"),
    *("reason", "cause", "corrected", "source"),
)
# Visits read at a time. Short reads keep a slow download from holding up an erasure.
BATCH = 5000

# Where a cell would start as a formula, also for a spreadsheet that splits at semicolons or tabs.
# The last four signs are the full-width forms.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def csv_chunks(path: Path, query: Query) -> Iterator[str]:
    # Without the byte order mark, Excel garbles names that are not ASCII.
    yield "\ufeff" + ",".join(COLUMNS) + "\r\n"
    while True:
        with open_history(path) as database:
            rows = search(database, query, BATCH)
        if not rows:
            return
        chunk = io.StringIO()
        csv.writer(chunk).writerows(map(_cells, rows))
        yield chunk.getvalue()
        query = query.model_copy(update={"before": rows[-1].id})


def _cells(row: Row) -> tuple[str, ...]:
    return (
        time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(row.started)),
        f"{row.duration:.1f}",
        *map(_as_text, (row.device, row.camera, row.state, row.name, row.person)),
        "" if row.score is None else f"{row.score:.3f}",
        _as_text(row.reason),
        _as_text(row.cause),
        "yes" if row.corrected else "no",
        "live" if row.live else "replay",
    )


@lru_cache(maxsize=BATCH)
def _as_text(text: str | None) -> str:
    return _FORMULA.sub("'", text or "")
