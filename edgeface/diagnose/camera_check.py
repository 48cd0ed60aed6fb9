"""How well a camera is placed, and how many like it this machine can carry."""

import math
import os
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

import cv2

from edgeface.cores import usable_cores
from edgeface.diagnose.doctor import Finding
from edgeface.diagnose.framing_check import check_framing
from edgeface.encoders.built_in import built_in_encoder
from edgeface.errors import EdgefaceError
from edgeface.media.clip import read_clip
from edgeface.media.frame import Frame, Picture
from edgeface.media.framing import Framing
from edgeface.media.source import PacedClip
from edgeface.model.model import Model
from edgeface.model.model_file import export
from edgeface.model.thresholds import GOOD_SHARPNESS
from edgeface.rectangles import Window
from edgeface.runtime.cameras import open_camera
from edgeface.runtime.pipeline import Pipeline
from edgeface.runtime.runner import MAX_CAMERAS
from edgeface.vision.finder import find_faces
from edgeface.vision.prepare import prepare
from edgeface.vision.quality import Quality

# Frames that are kept and searched in full, spread over the check.
_STILLS = 12
# The share of the cores that cameras may take. The rest absorbs several arrivals at once.
_USABLE_CORES = 0.7
# Three views name a face, so below this many frames a second a passer-by is gone first.
_LEAST_FPS = 4.5
# Pixels across a face, below which the 100 px crop has less detail than the encoder can use.
_AMPLE_FACE_PX = 64
# Mean grey levels of a face outside which sensor noise, or clipping, hides its detail.
_AMPLE_LIGHT = (40, 215)
# The share of views that a flaw may spoil before it earns advice.
_SPOILED_SHARE = 0.3
# Megabytes for the system and the libraries, and for each camera (35 measured at 640x480).
_SYSTEM_MB, _CAMERA_MB = 500, 50

_ADVICE = {
    "still": "Give a camera or a clip. `edgeface inspect` shows what is made of a photo.",
    "slow": "Set the camera to 10 frames a second or more.",
    "empty": "Run this again with someone standing where people will, facing the camera.",
    "small": f"Move closer, zoom in or raise the resolution: aim for {_AMPLE_FACE_PX} px or more.",
    "dark": "Light faces from the front, or turn on the camera's backlight compensation.",
    "glaring": "Faces are washed out: lower the exposure, or dim the infrared lamp.",
    "blurred": "Focus the lens, clean it, or shorten the exposure.",
    "turned": "Mount the camera at head height, where people walk towards it.",
    "heavy": "Use the camera's substream, or lower its resolution or its frame rate.",
}


@dataclass(slots=True)
class _Sample:
    stills: list[Picture] = field(default_factory=list)
    frames: int = 0
    duration_s: float = 0
    cpu_s: float = 0


def check_camera(
    text: str,
    model_path: Path | None = None,
    provider: str = "cpu",
    seconds: float = 6,
    config: Path | None = None,
) -> Iterator[Finding]:
    """Watch a source for this long. A file is read from its start, as fast as it goes."""
    source, framing = open_camera(text, config)
    if model_path:
        model = Model.open(model_path, provider=provider)
    else:
        model = Model(export(built_in_encoder().empty()), provider=provider)
    frames = read_clip(source.path) if isinstance(source, PacedClip) else source.frames()
    sample = _Sample()
    try:
        with closing(frames):
            _watch(frames, model, framing, seconds, sample)
    except EdgefaceError as error:
        yield Finding("fail", "source", str(error))
    if not sample.stills:
        return
    size = f"{sample.stills[0].width}x{sample.stills[0].height}"
    if sample.duration_s <= 0:
        yield _finding("source", f"{size}, but only one frame", "still")
    else:
        fps = sample.frames / sample.duration_s
        fault = "slow" if fps < _LEAST_FPS else None
        yield _finding("source", f"{size} at {fps:.1f} frames a second", fault)
    framing, findings = check_framing(sample.stills, framing)
    yield from findings
    yield from _judge_faces([framing.watched(s) for s in sample.stills], model)
    if sample.duration_s > 0:
        yield _judge_load(sample.cpu_s / sample.duration_s)


def _watch(
    frames: Iterable[Frame], model: Model, framing: Framing, seconds: float, sample: _Sample
) -> None:
    with Pipeline(model, **asdict(framing)) as pipeline:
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


def _finding(subject: str, text: str, fault: str | None) -> Finding:
    return Finding("warn", subject, text, _ADVICE[fault]) if fault else Finding("ok", subject, text)


def _judge_faces(stills: list[Picture], model: Model) -> Iterator[Finding]:
    views: list[Quality] = []
    levels: list[float] = []
    for still in stills:
        for landmarks in find_faces(still):
            views.append(prepare(still, landmarks, model.recipe).quality)
            middle = landmarks.box.grown(0.7).within(Window(0, 0, still.width, still.height))
            levels.append(cv2.cvtColor(still.bgr(middle), cv2.COLOR_BGR2GRAY).mean())
    if not views:
        yield _finding("face size", f"no face in {len(stills)} frames", "empty")
        return
    flaws = Counter(map(model.thresholds.flaw, views))
    spoils = {flaw for flaw, count in flaws.items() if count > _SPOILED_SHARE * len(views)}
    width_px = median(view.face_px for view in views)
    small = "small" in spoils or width_px < _AMPLE_FACE_PX
    text = f"{width_px:.0f} px wide (median of {len(views)} views)"
    yield _finding("face size", text, "small" if small else None)

    light = median(levels)
    dark = "dark" in spoils or light < _AMPLE_LIGHT[0]
    fault = "glaring" if light > _AMPLE_LIGHT[1] else "dark" if dark else None
    yield _finding("light", f"{light:.0f} of 255 on the face", fault)

    sharpness = median(view.sharpness for view in views)
    blurred = "blurred" in spoils or sharpness < GOOD_SHARPNESS
    text = f"sharpness {sharpness:.2f} ({GOOD_SHARPNESS:.2f} is enough)"
    yield _finding("blur", text, "blurred" if blurred else None)

    text = f"{median(view.turn_deg for view in views):.0f} degrees from facing the camera"
    yield _finding("angle", text, "turned" if "turned" in spoils else None)


def _judge_load(cores_each: float) -> Finding:
    cores = usable_cores()
    limits = {
        "one run's limit": MAX_CAMERAS,
        f"its {cores} cores": math.floor(_USABLE_CORES * cores / cores_each),
    }
    if sys.platform == "linux":
        memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e6
        limits["its memory"] = max(1, math.floor((memory_mb - _SYSTEM_MB) / _CAMERA_MB))
    limit = min(limits, key=limits.__getitem__)
    load = f"{cores_each:.0%} of a core"
    # A camera is decoded on one thread, however many cores there are.
    if cores_each > 1 or not limits[limit]:
        return _finding("capacity", f"{load}, so frames will be dropped", "heavy")
    text = f"{load}; this machine can carry about {limits[limit]} such cameras, going by {limit}"
    return _finding("capacity", text, None)
