"""Clips with a known cast, made from the GRID talking heads."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import edgeface
from edgeface.arrays import Pixels
from edgeface.history.database import store_of
from edgeface.media.clip import read_clip
from edgeface.media.clip_writer import ClipWriter
from edgeface.media.frame import BgrPicture, Frame
from edgeface.rectangles import Box
from edgeface.vision.finder import find_faces
from edgeface.vision.landmarks import FaceLandmarks
from tools.support.data import DATA
from tools.support.rig.scene import paste_head

FPS = 25
SIZE = (640, 480)
GRID = DATA / "video" / "grid"
DOORWAYS = [DATA / "video" / f"doorway_{men}.mp4" for men in ("one", "two")]
CROWD = DATA / "video" / "crowd_1080p.mp4"
# Model-labelled: these two clips show one person, and every other clip someone else.
_SAME_PERSON = {"id2_vcd_swwp2s": "pwij3p"}


@dataclass(frozen=True, slots=True)
class StagedFrame:
    """A frame, and the people whose faces it shows, the nearest first."""

    bgr: Pixels
    cast: tuple[tuple[str, Box], ...]


def clips() -> list[str]:
    return sorted(path.stem for path in GRID.glob("*.mpg"))


def person_of(clip: str) -> str:
    return _SAME_PERSON.get(clip, clip)


def people() -> list[str]:
    return sorted(set(map(person_of, clips())))


def enrolled() -> list[str]:
    return people()[::2]


@cache
def frames_of(clip: str) -> list[Pixels]:
    return [cv2.resize(frame.picture.bgr(), SIZE) for frame in read_clip(GRID / f"{clip}.mpg")]


@cache
def face_of(clip: str) -> FaceLandmarks:
    return find_faces(BgrPicture(frames_of(clip)[0]))[0]


def train_half(folder: Path, name: str, **options: object) -> Path:
    """A model of every other person, each from one photo: the last frame of their clip."""
    photos, model = folder / "photos", folder / f"{name}.onnx"
    photos.mkdir(parents=True, exist_ok=True)
    for person in enrolled():
        cv2.imwrite(str(photos / f"{person}.png"), frames_of(person)[-1])
    for earlier in (model, store_of(model)):
        earlier.unlink(missing_ok=True)
    edgeface.train(photos, model, **options)  # type: ignore[arg-type]
    return model


def played(clips: Iterable[Path]) -> Iterator[Frame]:
    """These recordings one after another, on one clock."""
    start_s = 0.0
    for clip in clips:
        for frame in read_clip(clip):
            yield Frame(frame.picture, end_s := start_s + frame.time_s)
        start_s = end_s + 1 / FPS


def joined() -> Iterator[StagedFrame]:
    """Each clip forward, back and forward, one after another."""
    for clip in clips():
        frames, cast = frames_of(clip), ((person_of(clip), face_of(clip).box),)
        yield from (StagedFrame(bgr, cast) for bgr in (*frames, *reversed(frames), *frames))


def replacement(first: str, second: str, fade_frames: int = 0) -> Iterator[StagedFrame]:
    """The second person takes the first's place, with their eyes on the very same spot."""
    before, box = frames_of(first), face_of(first).box
    onto_first = cv2.estimateAffinePartial2D(
        face_of(second).points, face_of(first).points, method=cv2.LMEDS
    )[0]
    start = 30
    for index, bgr in enumerate(frames_of(second)):
        share = min(max((index - start + 1) / (fade_frames + 1), 0), 1)
        after = cv2.warpAffine(bgr, onto_first, SIZE, borderMode=cv2.BORDER_REPLICATE)
        # In a fade, the face is both people's until one makes up three quarters of it.
        cast = [person for person, part in ((first, 1 - share), (second, share)) if part > 0.25]
        mixed = cv2.addWeighted(before[index], 1 - share, after, share, 0)
        yield StagedFrame(mixed, tuple((person, box) for person in cast))


def crossing(
    near: str, far: str, seconds: float, *, turn_back: bool = False
) -> Iterator[StagedFrame]:
    """Two heads pass, one behind the other; or they meet, and each goes back."""
    count = round(seconds * FPS)
    for index in range(-15, count + 15):
        progress = min(max(index / count, 0), 1)
        offset = 170 * (abs(1 - 2 * progress) if turn_back else 1 - 2 * progress)
        canvas = np.full((SIZE[1], SIZE[0], 3), 110, np.uint8)
        boxes = [
            _paste_talker(canvas, clip, index, SIZE[0] / 2 + side * offset)
            for clip, side in ((far, 1), (near, -1))
        ]
        yield StagedFrame(canvas, ((near, boxes[1]), (far, boxes[0])))


def _paste_talker(canvas: Pixels, clip: str, index: int, x: float) -> Box:
    frames = frames_of(clip)
    return paste_head(canvas, frames[index % len(frames)], face_of(clip).box, (x, SIZE[1] / 2), 120)


def still_room(seconds: float, noise_levels: float = 3) -> Iterator[StagedFrame]:
    """An empty room under fresh sensor noise in every frame."""
    first = next(read_clip(DATA / "video" / "fixed_camera.mp4"))
    room = cv2.resize(first.picture.bgr(), SIZE).astype(np.float32)
    chance = np.random.default_rng(0)
    for _ in range(math.ceil(seconds * FPS)):
        noise = chance.standard_normal((*room.shape[:2], 1), np.float32) * noise_levels
        yield StagedFrame(np.clip(room + noise, 0, 255).astype(np.uint8), ())


def record(frames: Iterable[StagedFrame], path: Path) -> Path:
    """Write the frames as H.264, unless an earlier run has."""
    if not path.exists():
        partial = path.with_suffix(".part.mp4")
        with ClipWriter(partial, FPS) as writer:
            for index, staged in enumerate(frames):
                writer.write(staged.bgr, index / FPS)
        partial.rename(path)
    return path
