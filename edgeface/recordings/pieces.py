"""The recordings in files and folders, cut into pieces that can be replayed side by side."""

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from edgeface.errors import EdgefaceError
from edgeface.media.clip import clip_duration_s, is_seekable
from edgeface.media.source import split_name
from edgeface.people.photo_folder import is_clutter

# A piece's length, at most. It does not depend on the cores, so neither does the result.
PIECE_S = 120.0
# Nearly three days of them. A damaged header may state any length.
_MOST_PIECES = 2000
# Recorders keep thumbnails beside their videos, and FFmpeg would play those too.
_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".3gp", ".wmv", ".asf", ".flv", ".ogv", ".dav", ".h264", ".264", ".h265", ".265", ".hevc"),
    *(".mjpg", ".mjpeg"),
}


class Piece(NamedTuple):
    start_s: float
    # Infinite for a recording's last piece, whose stated length may be wrong.
    end_s: float
    # As stated, or 0 if it is not.
    length_s: float


class Recording(NamedTuple):
    path: Path
    camera: str | None
    pieces: tuple[Piece, ...] = ()
    # Why it cannot be read at all.
    error: str | None = None


def list_recordings(clips: Iterable[str]) -> list[Recording]:
    """Each of these is [NAME=]FILE or [NAME=]FOLDER. A file that is given twice counts once."""
    recordings: dict[str, Recording] = {}
    for clip in clips:
        camera, path = (None, clip) if Path(clip).is_dir() else split_name(clip)
        for recording in _under(Path(path), camera):
            recordings.setdefault(os.path.realpath(recording.path), recording)
    return list(recordings.values())


def _under(path: Path, camera: str | None) -> Iterator[Recording]:
    if not path.is_dir():
        yield _opened(path, camera)
        return
    files, closed = [], list[OSError]()
    for folder, folders, names in os.walk(path, onerror=closed.append):
        folders[:] = [name for name in folders if not is_clutter(name)]
        files += [Path(folder, name) for name in names if not is_clutter(name)]
    videos = [file for file in files if file.suffix.lower() in _VIDEO_SUFFIXES and file.is_file()]
    yield from (_opened(video, camera) for video in sorted(videos))
    for error in closed:
        problem = f"cannot read the folder {error.filename} ({error.strerror})"
        yield Recording(Path(error.filename), camera, error=problem)
    if not videos and not closed:
        problem = f"{path} holds no file named as a video, such as .mp4: give the files themselves"
        yield Recording(path, camera, error=problem)


def _opened(path: Path, camera: str | None) -> Recording:
    try:
        duration_s = clip_duration_s(path) or 0
        count = math.ceil(duration_s / PIECE_S) if duration_s > PIECE_S and is_seekable(path) else 1
    except EdgefaceError as error:
        return Recording(path, camera, error=str(error))
    count = min(count, _MOST_PIECES)
    starts = [duration_s * number / count for number in range(count)]
    spans = zip(starts, [*starts[1:], math.inf], strict=True)
    return Recording(path, camera, tuple(Piece(*span, duration_s / count) for span in spans))
