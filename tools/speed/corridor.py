"""The quiet camera: an empty corridor with sensor noise and a clock, and now and then a walker."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from edgeface.arrays import Pixels
from edgeface.media.clip import read_clip
from tools.support import scenes

FPS = 20
SECONDS = 240
# When each doorway clip begins. They last 5 s, and start at different phases of the keyframes.
WALKS_S = (50.3, 121.7, 203.1)
# The rows and columns that hold the clock.
CLOCK = np.s_[:100, :640]


class Encoding(NamedTuple):
    size: tuple[int, int]
    kilobits_per_s: int
    keyframe_s: int


STREAMS = {
    "keyframes-1s": Encoding((1600, 1200), 3000, 1),
    "keyframes-4s": Encoding((1600, 1200), 3000, 4),
    "substream": Encoding((640, 480), 512, 4),
}


def film(folder: Path) -> dict[str, Path]:
    """The camera's streams by name. They take minutes to encode, so earlier ones are kept."""
    paths = {name: folder / f"{name}.mp4" for name in STREAMS}
    if missing := {path: STREAMS[name] for name, path in paths.items() if not path.exists()}:
        folder.mkdir(parents=True, exist_ok=True)
        _encode(_with_noise(_pictures(WALKS_S)), missing)
    return paths


def _pictures(walks_s: Sequence[float]) -> Iterator[Pixels]:
    clips = [[frame.picture.bgr() for frame in read_clip(clip)] for clip in scenes.DOORWAYS]
    empty = np.median(clips[0][8:20], axis=0).astype(np.uint8)
    shown = {
        round(start_s * FPS) + number: bgr
        for walk, start_s in enumerate(walks_s)
        for number, bgr in enumerate(clips[walk % 2])
    }
    for number in range(SECONDS * FPS):
        bgr = cv2.resize(shown.get(number, empty), STREAMS["keyframes-1s"].size)
        minutes, seconds = divmod(number // FPS, 60)
        clock = f"2025-03-14 09:{minutes:02}:{seconds:02}"
        yield cv2.putText(bgr, clock, (40, 70), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (255, 255, 255), 3)


def _with_noise(pictures: Iterator[Pixels]) -> Iterator[av.VideoFrame]:
    graph = av.filter.Graph()
    width, height = STREAMS["keyframes-1s"].size
    source = graph.add_buffer(
        None, width, height, av.VideoFormat("yuv420p"), None, Fraction(1, FPS)
    )
    graph.link_nodes(source, graph.add("noise", "alls=4:allf=t"), graph.add("buffersink"))
    graph.configure()
    for number, bgr in enumerate(pictures):
        yuv: Pixels = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(yuv, "yuv420p")
        frame.pts = number
        graph.vpush(frame)
        yield graph.vpull()


def _encode(frames: Iterator[av.VideoFrame], encodings: Mapping[Path, Encoding]) -> None:
    with ExitStack() as stack:
        streams = []
        for path, (size, rate, keyframe_s) in encodings.items():
            container = stack.enter_context(av.open(str(path.with_suffix(".part.mp4")), "w"))
            x264 = f"bitrate={rate}:keyint={keyframe_s * FPS}:scenecut=0:bframes=0:threads=1"
            stream = container.add_stream("libx264", FPS, {"x264opts": x264})
            stream.width, stream.height = size
            streams.append((container, stream))
        for frame in frames:
            for container, stream in streams:
                container.mux(stream.encode(frame))
        for container, stream in streams:
            container.mux(stream.encode(None))
    for path in encodings:
        path.with_suffix(".part.mp4").rename(path)
