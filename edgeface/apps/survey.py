"""How well a camera is placed, and how many like it this machine can carry."""

import math
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import cv2

from edgeface.apps.doctor import Finding
from edgeface.errors import EdgefaceError
from edgeface.media.clip import read_clip
from edgeface.media.frame import Frame, Picture, Window
from edgeface.media.source import PacedClip, open_source
from edgeface.model.model import Model
from edgeface.stream.pipeline import Pipeline
from edgeface.training.base import base_encoder
from edgeface.training.export import export
from edgeface.vision.finder import Finder
from edgeface.vision.prepare import prepare
from edgeface.vision.quality import Quality

# Frames that are kept and searched in full, spread over the survey.
_STILLS = 12
# The share of the cores that cameras may take. The rest absorbs several arrivals at once.
_USABLE_CORES = 0.7
# Three views name a face, so below this many frames a second a passer-by is gone first.
_LEAST_FPS = 4.5
# Pixels across a face, below which the 100 px crop has less detail than the encoder can use.
_AMPLE_FACE_PX = 64
# Mean grey levels of a face outside which sensor noise, or clipping, hides its detail.
_AMPLE_LIGHT = (40, 225)
# The share of views that a flaw may spoil before it earns advice.
_SPOILED_SHARE = 0.3


@dataclass(slots=True)
class _Sample:
    stills: list[Picture] = field(default_factory=list)
    frames: int = 0
    duration_s: float = 0
    cpu_s: float = 0


def survey(
    text: str, model_path: Path | None = None, provider: str = "cpu", seconds: float = 6
) -> Iterator[Finding]:
    """Watch a source for this long. A file is read from its start, as fast as it goes."""
    source = open_source(text)
    if model_path:
        model = Model.open(model_path, provider=provider)
    else:
        model = Model(export(base_encoder().empty()), provider=provider)
    frames = read_clip(source.path) if isinstance(source, PacedClip) else source.frames()
    sample = _Sample()
    try:
        with closing(frames):
            _watch(frames, model, seconds, sample)
    except EdgefaceError as error:
        yield Finding("fail", "source", str(error))
    if not sample.stills:
        return
    size = f"{sample.stills[0].width}x{sample.stills[0].height}"
    if sample.duration_s <= 0:
        yield Finding("warn", "source", f"{size}, but only one frame", "Give a camera or a clip.")
    else:
        fps = sample.frames / sample.duration_s
        advice = "Set the camera to 10 frames a second or more." if fps < _LEAST_FPS else None
        yield _finding("source", f"{size} at {fps:.1f} frames a second", advice)
    yield from _judge_faces(sample.stills, model)
    if sample.duration_s > 0:
        yield _judge_load(sample.cpu_s / sample.duration_s)


def _watch(frames: Iterable[Frame], model: Model, seconds: float, sample: _Sample) -> None:
    with Pipeline(model) as pipeline:
        began: tuple[float, float] | None = None
        for frame in frames:
            pipeline.process(frame.picture, frame.time_s)
            # Counted from the end of the first frame, which pays for connecting.
            time_s, cpu_s = began = began or (frame.time_s, time.process_time())
            sample.frames += bool(sample.stills)
            sample.duration_s, sample.cpu_s = frame.time_s - time_s, time.process_time() - cpu_s
            if sample.duration_s >= seconds:
                return
            if sample.duration_s >= len(sample.stills) * seconds / _STILLS:
                sample.stills.append(frame.picture)


def _finding(subject: str, text: str, advice: str | None) -> Finding:
    return Finding("warn" if advice else "ok", subject, text, advice)


def _judge_faces(stills: list[Picture], model: Model) -> Iterator[Finding]:
    views: list[Quality] = []
    lights: list[float] = []
    with Finder() as finder:
        for still in stills:
            for sighting in finder.find(still):
                views.append(prepare(still, sighting, model.recipe).quality)
                middle = sighting.box.grown(0.6).within(Window(0, 0, still.width, still.height))
                lights.append(cv2.cvtColor(still.bgr(middle), cv2.COLOR_BGR2GRAY).mean())
    if not views:
        advice = "Run this again with someone standing where people will, facing the camera."
        yield _finding("face size", f"no face in {len(stills)} frames", advice)
        return
    flaws = Counter(map(model.thresholds.flaw, views))
    spoils = {flaw for flaw, count in flaws.items() if count > _SPOILED_SHARE * len(views)}

    width_px = median(view.face_px for view in views)
    advice = None
    if "small" in spoils or width_px < _AMPLE_FACE_PX:
        advice = (
            f"Move closer, zoom in or raise the resolution: aim for {_AMPLE_FACE_PX} px or more."
        )
    yield _finding("face size", f"{width_px:.0f} px wide (median of {len(views)} views)", advice)

    light, advice = median(lights), None
    if light > _AMPLE_LIGHT[1]:
        advice = "Faces are washed out: lower the exposure, or dim the infrared lamp."
    elif "dark" in spoils or light < _AMPLE_LIGHT[0]:
        advice = "Light faces from the front, or turn on the camera's backlight compensation."
    yield _finding("light", f"{light:.0f} of 255 on the face", advice)

    advice = "Focus the lens, clean it, or shorten the exposure." if "blurred" in spoils else None
    sharpness = median(view.sharpness for view in views)
    text = f"{flaws['blurred']} of {len(views)} views too blurred (sharpness {sharpness:.2f})"
    yield _finding("blur", text, advice)

    advice = (
        "Mount it at head height, where people walk towards it." if "turned" in spoils else None
    )
    turn_deg = median(view.turn_deg for view in views)
    yield _finding("angle", f"{turn_deg:.0f} degrees from facing the camera", advice)


def _judge_load(cores_each: float) -> Finding:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    cameras = math.floor(_USABLE_CORES * cores / cores_each)
    text = f"{cores_each:.0%} of a core, so these {cores} cores carry about {cameras} such cameras"
    advice = None
    # A camera is decoded on one thread, however many cores there are.
    if cores_each > 1 or not cameras:
        text = f"{cores_each:.0%} of a core, so frames will be dropped"
        advice = "Use the camera's substream, or lower its resolution or its frame rate."
    return _finding("capacity", text, advice)
