"""The pictures that a camera sends when it is asked to: previews, and each visit's best view."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2

from edgeface.arrays import Pixels
from edgeface.events.images import ImageKind
from edgeface.events.types import Event, Identified, Left, Lingering, Stranger
from edgeface.media.frame import Picture
from edgeface.media.shrink import power_of_two_below
from edgeface.rectangles import Box, Window
from edgeface.runtime.pipeline import Pipeline

# A preview is a tile on a dashboard: its longest side in pixels, and the seconds between two.
PREVIEW_PX = 640
PREVIEW_PERIOD_S = 0.19
# A snapshot's longest side in pixels, and its width in faces, which takes in hair and collar.
SNAPSHOT_PX = 256
_SNAPSHOT_FACES = 1.7
_JPEG_QUALITY = 80


class Jpeg(NamedTuple):
    kind: ImageKind
    content: bytes
    # Of the frame that it came from.
    time_s: float
    size: tuple[int, int]
    track: int | None = None


def fit_within(bgr: Pixels, side_px: int) -> Pixels:
    """A copy no larger than this on either side."""
    height, width = bgr.shape[:2]
    scale = min(1, side_px / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(bgr, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)


def encode(bgr: Pixels) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def head_of(picture: Picture, face: Box) -> Pixels | None:
    """A snapshot's pixels, if any of the face is in the picture."""
    window = face.grown(_SNAPSHOT_FACES).within(Window(0, 0, picture.width, picture.height))
    return fit_within(picture.bgr(window), SNAPSHOT_PX) if window else None


def preview(picture: Picture, time_s: float) -> Jpeg:
    size = picture.width, picture.height
    block = power_of_two_below(min(max(size) / PREVIEW_PX, *size))
    return Jpeg("preview", encode(fit_within(picture.bgr(block=block), PREVIEW_PX)), time_s, size)


class _BestCrop(NamedTuple):
    weight: float
    bgr: Pixels
    time_s: float
    size: tuple[int, int]


def _snapshot(track: int, best: _BestCrop) -> Jpeg:
    return Jpeg("snapshot", encode(best.bgr), best.time_s, best.size, track)


class Snapshots:
    """Sends a visit's best view so far with each alert, and as it ends if there was a better."""

    def __init__(self) -> None:
        self._best: dict[int, _BestCrop] = {}
        self._unsent: set[int] = set()

    def consider(self, pipeline: Pipeline, time_s: float) -> None:
        picture = pipeline.picture
        size = picture.width, picture.height
        for face in pipeline.faces:
            weight, best = pipeline.view_weight(face.track), self._best.get(face.track)
            is_better = best is None or weight > best.weight
            if is_better and (bgr := head_of(picture, Box(*face.box))) is not None:
                self._best[face.track] = _BestCrop(weight, bgr, time_s, size)
                self._unsent.add(face.track)

    def of_open_visits(self) -> list[Jpeg]:
        """For a subscriber that has missed the alerts."""
        return [_snapshot(track, best) for track, best in self._best.items()]

    def interleave(self, events: Sequence[Event]) -> Iterator[Event | Jpeg]:
        """These events, each after the snapshot it calls for, so that an alert has a face."""
        for event in events:
            if isinstance(event, Identified | Stranger | Lingering | Left):
                track, ended = event.face.track, isinstance(event, Left)
                best = self._best.pop(track, None) if ended else self._best.get(track)
                if best and (track in self._unsent or not ended):
                    yield _snapshot(track, best)
                self._unsent.discard(track)
            yield event
