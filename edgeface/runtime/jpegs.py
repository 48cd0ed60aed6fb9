"""The pictures that a camera sends when it is asked to: previews, and each visit's best view."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2

from edgeface.arrays import Pixels
from edgeface.events.images import ImageKind
from edgeface.events.types import Event, Identified, Left, Stranger
from edgeface.media.frame import Picture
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


def _encode(bgr: Pixels) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def preview(picture: Picture, time_s: float) -> Jpeg:
    content = _encode(fit_within(picture.bgr(), PREVIEW_PX))
    return Jpeg("preview", content, time_s, (picture.width, picture.height))


class _BestCrop(NamedTuple):
    bgr: Pixels
    time_s: float
    size: tuple[int, int]


class Snapshots:
    """Sends a visit's best view so far with its verdict, and a better one as it ends."""

    def __init__(self) -> None:
        self._weights: dict[int, float] = {}
        self._unsent: dict[int, _BestCrop] = {}

    def consider(self, pipeline: Pipeline, picture: Picture, time_s: float) -> None:
        whole = Window(0, 0, picture.width, picture.height)
        for face in pipeline.faces:
            weight = pipeline.view_weight(face.track)
            if weight > self._weights.get(face.track, -1):
                x, y, width, height = face.box
                if window := Box(x, y, width, height).grown(_SNAPSHOT_FACES).within(whole):
                    bgr = fit_within(picture.bgr(window), SNAPSHOT_PX)
                    self._weights[face.track] = weight
                    self._unsent[face.track] = _BestCrop(
                        bgr, time_s, (picture.width, picture.height)
                    )

    def interleave(self, events: Sequence[Event]) -> Iterator[Event | Jpeg]:
        """These events, each after the snapshot it calls for, so that an alert has a face."""
        for event in events:
            if isinstance(event, Identified | Stranger | Left):
                track = event.face.track
                if view := self._unsent.pop(track, None):
                    yield Jpeg("snapshot", _encode(view.bgr), view.time_s, view.size, track)
                if isinstance(event, Left):
                    self._weights.pop(track, None)
            yield event
