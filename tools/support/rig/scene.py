"""Moving pictures made from a still portrait."""

import itertools
import math
import time
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer

from edgeface.arrays import Pixels
from edgeface.media.clip_writer import ClipWriter
from edgeface.media.decoder import AvPacket
from edgeface.rectangles import Box


def swaying(portrait: Pixels, frames: int, size: tuple[int, int] = (640, 480)) -> Iterator[Pixels]:
    """One whole sway from side to side, so that the frames can be played in a loop."""
    width, height = size
    scale = height / portrait.shape[0]
    for number in range(frames):
        shift = (width - scale * portrait.shape[1]) / 2
        shift += 0.03 * width * math.sin(2 * math.pi * number / frames)
        move = np.array([[scale, 0, shift], [0, scale, 0]])
        yield cv2.warpAffine(portrait, move, size, borderValue=(90, 90, 90))


def paste_head(
    canvas: Pixels, portrait: Pixels, face: Box, centre: tuple[float, float], face_px: float
) -> Box:
    """Paste an oval around the portrait's face, at this place and width. Gives the face's box."""
    scale, (x, y) = face_px / face.width, centre
    small = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    shift = np.array([[1, 0, x - scale * face.centre[0]], [0, 1, y - scale * face.centre[1]]])
    head = cv2.warpAffine(small, shift, (canvas.shape[1], canvas.shape[0]))
    outline = np.zeros(canvas.shape[:2], np.uint8)
    middle, axes = (round(x), round(y - face_px / 12)), (int(face_px * 0.65), int(face_px * 0.9))
    cv2.ellipse(outline, middle, axes, 0, 0, 360, (1,), -1)
    cv2.copyTo(head, outline, canvas)
    return Box(x - face_px / 2, y - scale * face.height / 2, face_px, scale * face.height)


def looped(clip: InputContainer, stream: av.VideoStream, fps: int) -> Iterator[AvPacket]:
    """The packets of a clip with no B-frames, for this stream, each at its time and for ever."""
    packets = [(bytes(packet), packet.is_keyframe) for packet in clip.demux() if packet.size]
    began = time.monotonic()
    for number, (content, is_keyframe) in enumerate(itertools.cycle(packets)):
        time.sleep(max(0, began + number / fps - time.monotonic()))
        packet = av.Packet(content)
        packet.stream, packet.is_keyframe, packet.duration = stream, is_keyframe, 1
        packet.time_base, packet.pts, packet.dts = Fraction(1, fps), number, number
        yield packet


def record(path: Path, images: Iterable[Pixels], fps: int) -> Path:
    """H.264 as cameras send it."""
    with ClipWriter(path, fps, live=True) as writer:
        for number, image in enumerate(images):
            writer.write(np.array(image), number / fps)
    return path
