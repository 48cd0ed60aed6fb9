"""Frames for tests, staged from the two portraits that packages carry."""

import itertools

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


def record(path, *parts):
    return scene.record(path, itertools.chain(*parts), FPS)
