"""Frames for tests, staged from the two portraits that packages carry."""

import itertools

import cv2
import numpy as np

from tools.rig import scene

FPS = 25
# The point between the eyes of each portrait, and the width of its face, by the portrait's shape.
_FACES = {(600, 512): ((264, 191), 185), (512, 512): ((225, 102), 95)}


def room(size=(640, 480), level=110):
    return np.full((size[1], size[0], 3), level, np.uint8)


def place(canvas, portrait, x=320, y=220, face_px=130):
    """Paste the portrait's head with its eyes at (x, y)."""
    (eyes_x, eyes_y), width = _FACES[portrait.shape[:2]]
    scale = face_px / width
    small = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    shift = np.array([[1, 0, x - eyes_x * scale], [0, 1, y - eyes_y * scale]])
    head = cv2.warpAffine(small, shift, canvas.shape[1::-1])
    outline = np.zeros(canvas.shape[:2], np.uint8)
    middle, axes = (round(x), round(y + face_px * 0.1)), (int(face_px * 0.66), int(face_px * 0.9))
    cv2.ellipse(outline, middle, axes, 0, 0, 360, 1, -1)
    return cv2.copyTo(head, outline, canvas)


def standing(portrait, seconds, **where):
    """Frames of a swaying head, or of the empty room if there is no portrait."""
    for index in range(round(seconds * FPS)):
        x = 320 + 8 * np.sin(index / 6)
        yield room() if portrait is None else place(room(), portrait, x, **where)


def record(path, *parts):
    return scene.record(path, itertools.chain(*parts), FPS)
