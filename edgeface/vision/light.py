"""Brightening what MediaPipe is shown. It finds few faces in the dark without this."""

import math

import cv2
import numpy as np

from edgeface.media.frame import Image

# The detector's gamma curves, each with the grey level that the darkest tenth of a picture must
# be under for it to be worth a pass. Chosen on the background's Yale people.
_DETECTOR_GAMMAS = ((0.55, 64), (0.35, 16))
# The grey level that the mesh's view of a face is lifted towards, and the steepest curve used.
_FACE_LEVEL = 70
_STEEPEST_GAMMA = 0.4

_LEVELS = np.arange(256, dtype=np.float32) / 255


def lifted(image: Image, gamma: float) -> Image:
    if gamma == 1:
        return image
    return cv2.LUT(image, (_LEVELS**gamma * 255 + 0.5).astype(np.uint8))


def detector_gammas(grey: Image) -> list[float]:
    """The curves under which to look for faces here. Any dark part may be a backlit face."""
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).cumsum()
    shadows = counts.searchsorted(counts[-1] / 10)
    return [1, *(gamma for gamma, limit in _DETECTOR_GAMMAS if shadows < limit)]


def face_gamma(view: Image) -> float:
    """The curve for a view centred on a face, judged by the face and not what is around it."""
    rows, columns = view.shape[:2]
    middle = view[rows // 3 : rows - rows // 3, columns // 3 : columns - columns // 3]
    level = max(*cv2.mean(middle), 1)
    if level >= _FACE_LEVEL:
        return 1
    return max(math.log(_FACE_LEVEL / 255) / math.log(level / 255), _STEEPEST_GAMMA)
