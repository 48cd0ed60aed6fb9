"""Where a view came from: its file's URI, then `#` and a mark that survives moving the file."""

import hashlib
import os
from pathlib import Path
from urllib.parse import unquote_to_bytes

# Enough to tell any two photos apart, without reading the whole of a long clip.
_START_BYTES = 1 << 20


def fingerprint(file: Path) -> str:
    with file.open("rb") as opened:
        start = opened.read(_START_BYTES)
    return hashlib.sha256(start + str(file.stat().st_size).encode()).hexdigest()[:16]


def file_of(uri: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(uri.partition("#")[0].removeprefix("file://"))))


def mark_of(source: str) -> str:
    """The file's fingerprint and the view's number in it, or nothing if they are not known."""
    return source.partition("#")[2]


def unchanged_file(source: str) -> Path | None:
    """The file, if it is still there and still the same."""
    file, mark = file_of(source), mark_of(source)
    if source.startswith("file:") and os.access(file, os.R_OK) and file.is_file():
        return file if not mark or mark.startswith(fingerprint(file)) else None
    return None
