"""What `edgeface replay` prints of many recordings, or of one person."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from edgeface.errors import EdgefaceError
from edgeface.text import counted, error_line, printable

if TYPE_CHECKING:
    from edgeface.recordings.search import Appearance, Searched

_UNNAMED = {"stranger": "a stranger", "unsure": "someone unsure"}


def print_search(results: Iterable["Searched"], person: str | None, *, as_json: bool) -> None:
    files = with_someone = failed = 0
    for path, appearances, error in results:
        for appearance in appearances:
            print((_json if as_json else _line)(path, appearance), flush=True)
        if error:
            print(error_line(error), file=sys.stderr)
        files += 1
        with_someone += bool(appearances)
        failed += bool(error)
    who = printable(person or "Someone")
    print(f"{who} appears in {with_someone:,} of {counted(files, 'recording')}.", file=sys.stderr)
    if failed:
        raise EdgefaceError(f"{failed:,} could not be read in full: see above")


def _line(path: Path, seen: "Appearance") -> str:
    who = seen.name or _UNNAMED[seen.state]
    return printable(f"{path}  {_clock(seen.start_s)} to {_clock(seen.end_s)}  {who}")


def _json(path: Path, seen: "Appearance") -> str:
    times = {"from": round(seen.start_s, 2), "to": round(seen.end_s, 2)}
    return json.dumps({"file": str(path), "state": seen.state, "name": seen.name} | times)


def _clock(time_s: float) -> str:
    seconds = int(time_s)
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
