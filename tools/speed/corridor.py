"""The quiet camera: an empty corridor with sensor noise and a clock, and now and then a walker."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from fractions import Fraction
from itertools import islice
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
SIZE = (1600, 1200)
# When each doorway clip begins. They last 5 s, and start at different phases of the keyframes.
WALKS_S = (50.3, 121.7, 203.1)
# The rows and columns that hold the clock.
CLOCK = np.s_[:100, :640]


class Encoding(NamedTuple):
    size: tuple[int, int]
    kilobits_per_s: int
    keyframe_s: int


STREAMS = {
    "keyframes-1s": Encoding(SIZE, 3000, 1),
    "keyframes-4s": Encoding(SIZE, 3000, 4),
    "substream": Encoding((640, 480), 512, 4),
}


def film(folder: Path) -> dict[str, Path]:
    """The quiet camera's streams by name, encoded with x264's default preset."""
    return record(folder, _with_walkers(), "medium")


def record(folder: Path, pictures: Iterator[Pixels], preset: str) -> dict[str, Path]:
    """They take minutes to encode, so those of an earlier run are kept."""
    paths = {name: folder / f"{name}.mp4" for name in STREAMS}
    if missing := {path: STREAMS[name] for name, path in paths.items() if not path.exists()}:
        folder.mkdir(parents=True, exist_ok=True)
        _encode(_with_noise(pictures), missing, preset)
    return paths


def empty_corridor() -> Pixels:
    frames = [frame.picture.bgr() for frame in read_clip(scenes.DOORWAYS[0], 0.4, 0.95)]
    return np.asarray(np.median(frames, axis=0), np.uint8)


def cut(clip: Path, path: Path, start_s: int, end_s: int) -> Path:
    """A part that begins at a keyframe, with its packets as they are."""
    with av.open(str(clip)) as source, av.open(str(path), "w") as part:
        stream = part.add_stream_from_template(source.streams.video[0])
        for packet in islice(source.demux(), start_s * FPS, end_s * FPS):
            packet.stream = stream
            part.mux(packet)
    return path


def _with_walkers() -> Iterator[Pixels]:
    clips = [[frame.picture.bgr() for frame in read_clip(clip)] for clip in scenes.DOORWAYS]
    empty = empty_corridor()
    shown = {
        round(start_s * FPS) + number: bgr
        for walk, start_s in enumerate(WALKS_S)
        for number, bgr in enumerate(clips[walk % 2])
    }
    for number in range(SECONDS * FPS):
        bgr = cv2.resize(shown.get(number, empty), SIZE)
        minutes, seconds = divmod(number // FPS, 60)
        clock = f"2025-03-14 09:{minutes:02}:{seconds:02}"
        yield cv2.putText(bgr, clock, (40, 70), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (255, 255, 255), 3)


def _with_noise(pictures: Iterator[Pixels]) -> Iterator[av.VideoFrame]:
    graph = av.filter.Graph()
    width, height = SIZE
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


def _encode(
    frames: Iterator[av.VideoFrame], encodings: Mapping[Path, Encoding], preset: str
) -> None:
    with ExitStack() as stack:
        streams = []
        for path, (size, rate, keyframe_s) in encodings.items():
            container = stack.enter_context(av.open(str(path.with_suffix(".part.mp4")), "w"))
            x264 = f"bitrate={rate}:keyint={keyframe_s * FPS}:scenecut=0:bframes=0:threads=1"
            stream = container.add_stream("libx264", FPS, {"preset": preset, "x264opts": x264})
            stream.width, stream.height = size
            streams.append((container, stream))
        for frame in frames:
            for container, stream in streams:
                container.mux(stream.encode(frame))
        for container, stream in streams:
            container.mux(stream.encode(None))
    for path in encodings:
        path.with_suffix(".part.mp4").rename(path)
