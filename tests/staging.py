"""Frames for tests, staged from the two portraits that packages carry."""

import itertools

import av
import numpy as np

from edgeface.rectangles import Box
from tools.support.rig import scene

FPS = 25
# The point between the eyes of each portrait, and the width of its face, by the portrait's shape.
_FACES = {(600, 512): ((264, 191), 185), (512, 512): ((225, 102), 95)}


def room(size=(640, 480), level=110):
    return np.full((size[1], size[0], 3), level, np.uint8)


def place(canvas, portrait, x=320, y=220, face_px=130):
    """Paste the portrait's head with its eyes at (x, y)."""
    (eyes_x, eyes_y), width = _FACES[portrait.shape[:2]]
    below = 0.18  # From the eyes to the middle of the face, in face widths.
    face = Box(eyes_x - width / 2, eyes_y + (below - 0.5) * width, width, width)
    scene.paste_head(canvas, portrait, face, (x, y + below * face_px), face_px)
    return canvas


def standing(portrait, seconds, **where):
    """Frames of a swaying head, or of the empty room if there is no portrait."""
    for index in range(round(seconds * FPS)):
        x = 320 + 8 * np.sin(index / 6)
        yield room() if portrait is None else place(room(), portrait, x, **where)


def passing(
    portrait, seconds, starts, backdrop=lambda number: room((320, 240)), frames=10, **where
):
    """Ten frames a second, with the head in view for `frames` from each of these frames on."""
    for number in range(round(seconds * 10)):
        step = next((number - start for start in starts if 0 <= number - start < frames), None)
        spot = {"x": 150 + 2 * ((step or 0) % 20), "y": 110, "face_px": 90} | where
        yield backdrop(number) if step is None else place(backdrop(number), portrait, **spot)


def record(path, *parts):
    return scene.record(path, itertools.chain(*parts), FPS)


def encode(path, images, fps, keyframes, codec="libx264", b_frames=0):
    """As a camera would, with a keyframe every so many frames. H.265's groups are left open."""
    settings = f"keyint={keyframes}:min-keyint={keyframes}:scenecut=0:bframes={b_frames}:b-adapt=0"
    options = {
        "libx264": {"preset": "superfast", "x264-params": f"{settings}:threads=1"},
        "libx265": {"preset": "ultrafast", "x265-params": f"{settings}:pools=none:log-level=none"},
        "mjpeg": {"qmax": "4"},
    }[codec]
    joinable = {"mpegts_flags": "initial_discontinuity"} if path.suffix == ".ts" else {}
    with av.open(str(path), "w", container_options=joinable) as container:
        stream = container.add_stream(codec, fps, options)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number, image in enumerate(images):
            if not number:
                stream.height, stream.width = image.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))
    return path
