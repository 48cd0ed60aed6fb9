"""Made-up cameras, to learn what a camera does to every face alike."""

from collections.abc import Callable

import cv2
import numpy as np

from edgeface.arrays import Pixels
from tools.encoder.layout import HEIGHT, MIDDLE_X, WIDTH


def random_camera(random: np.random.Generator) -> Callable[[Pixels], Pixels]:
    """One lamp, wall, lens, sensor and codec, as a function of a grey crop."""

    def sometimes(low: float, high: float) -> float:
        return random.uniform(low, high) * (random.random() < 0.5)

    y, x = np.mgrid[:HEIGHT, :WIDTH]
    head = np.clip(8 * (1.05 - np.hypot((x - MIDDLE_X) / 47, (y - 50) / 72)), 0, 1)
    wall, wall_share = random.uniform(0, 255), min(sometimes(0.5, 2), 1) * (1 - head)
    knots = random.normal(0, sometimes(0.1, 0.4), (4, 3))
    lamp = np.exp(cv2.resize(knots, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC))
    flattening, gain = sometimes(0.2, 0.9), random.uniform(0.3, 1.1)
    across_px, down_px = (sometimes(0.4, 2.2) * random.uniform(0.6, 1.3, 2) + 0.1).tolist()
    noise, smoothing, sharpening = sometimes(1, 5), sometimes(5, 25), sometimes(0.3, 1.5)
    scale, quality = 1 - sometimes(0, 0.6), int(random.uniform(35, 95))

    def film(crop: Pixels) -> Pixels:
        face = crop.astype(np.float32) + 1
        # Soft light from all sides leaves less of the shading that a flash or the sun gives.
        face *= (face.mean() / cv2.GaussianBlur(face, (0, 0), 10)) ** flattening
        face = ((face + (wall - face) * wall_share) * lamp * gain).astype(np.float32)
        seen: Pixels = cv2.GaussianBlur(face, (0, 0), across_px, sigmaY=down_px)
        seen = cv2.resize(seen, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        seen = np.add(seen, random.normal(0, noise, seen.shape), dtype=np.float32)
        if smoothing:
            seen = cv2.bilateralFilter(seen, 5, smoothing, 2)
        soft = cv2.GaussianBlur(seen, (0, 0), 1.5)
        seen = cv2.addWeighted(seen, 1 + sharpening, soft, -sharpening, 0)
        levels = seen.clip(0, 255).astype(np.uint8)
        file = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return cv2.resize(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE), (WIDTH, HEIGHT))

    return film
