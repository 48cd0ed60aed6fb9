"""Writing files that only their owner may read, and that are never seen half written."""

import glob
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edgeface.errors import EdgefaceError

AnyPath = str | os.PathLike[str]

_UNFINISHED = ".unfinished"


def is_url(path: Path) -> bool:
    """A URL given in place of a file. No message repeats one, as it may hold a password."""
    return bool(re.match(r"\w\w+:/", path.as_posix())) and not path.exists()


def file_id(path: Path) -> str:
    """Tells a file from a copy of it, without giving its path away. It outlives any change."""
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:12]


def file_signature(path: Path) -> tuple[int, ...] | None:
    """Changes whenever the file does."""
    try:
        file = path.stat()
    except OSError:
        return None
    return file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns


def write_private(path: Path, content: bytes) -> None:
    """Replace a file in one durable step. It keeps its owner, and a link to it stays a link."""
    with writing_private(path, content):
        pass


@contextmanager
def writing_private(path: Path, content: bytes) -> Iterator[None]:
    """The block runs once the content is safely on disk. If it fails, the old file stays."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():
            raise EdgefaceError(f"{path} is not an ordinary file: give the path of one")
        target.parent.mkdir(parents=True, exist_ok=True)
        with _replacing(target, content):
            yield
    except OSError as error:
        raise EdgefaceError(
            f"cannot write {path} ({error.strerror}): check the free space and the permissions"
        ) from error


def remove_unfinished(path: Path) -> None:
    """Delete what killed writers of this file left behind. No other writer may be at work."""
    target = Path(os.path.realpath(path))
    for leftover in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 8}{_UNFINISHED}"):
        leftover.unlink(missing_ok=True)


@contextmanager
def _replacing(target: Path, content: bytes) -> Iterator[None]:
    descriptor, draft = tempfile.mkstemp(_UNFINISHED, f".{target.name}.", target.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            _keep_owner(descriptor, target)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        yield
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)
    # The new name survives a power cut only once its folder is on disk. Not every system can.
    with suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _keep_owner(descriptor: int, target: Path) -> None:
    """Otherwise a change made under sudo would lock a service out of its own file."""
    if target.exists() and (earlier := target.stat()).st_uid != os.fstat(descriptor).st_uid:
        os.fchown(descriptor, earlier.st_uid, earlier.st_gid)
