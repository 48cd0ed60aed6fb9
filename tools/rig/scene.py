"""Moving pictures made from a still portrait."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from edgeface.media.frame import Image


def swaying(portrait: Image, frames: int, size: tuple[int, int] = (640, 480)) -> Iterator[Image]:
    """One whole sway from side to side, so that the frames can be played in a loop."""
    width, height = size
    scale = height / portrait.shape[0]
    for number in range(frames):
        shift = (width - scale * portrait.shape[1]) / 2
        shift += 0.03 * width * math.sin(2 * math.pi * number / frames)
        move = np.array([[scale, 0, shift], [0, scale, 0]])
        yield cv2.warpAffine(portrait, move, size, borderValue=(90, 90, 90))


def record(path: Path, images: Iterable[Image], fps: int) -> Path:
    """H.264 as cameras send it: no B-frames, and a keyframe every second."""
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "tune": "zerolatency", "g": str(fps), "threads": "1"}
        stream = container.add_stream("libx264", fps, options)
        for image in images:
            if not stream.codec_context.is_open:
                stream.height, stream.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.array(image), "bgr24")))
        container.mux(stream.encode(None))
    return path
