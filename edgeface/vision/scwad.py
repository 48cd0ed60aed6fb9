"""Shadow compensation by weighted average difference."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel

from edgeface.errors import EdgefaceError
from edgeface.media.frame import Image
from edgeface.vision.sighting import Floats
from edgeface.vision.statistic import Statistic, StoredStatistic

# Seven categories of light from one side to the other, narrow where most faces are lit.
AZIMUTH_EDGES_DEG = (-60, -30, -12, 12, 30, 60)
# A light this close to the camera's axis casts no shadow to speak of: Yale B's first subset.
FRONTAL_DEG = 12
# Light from further round leaves mostly noise: Yale B's fifth subset, which the paper leaves out.
GRAZING_DEG = 83
_NEAREST = 3


@dataclass(frozen=True, slots=True)
class LitFace:
    """An aligned grey face, and where its light stood."""

    person: str
    pixels: Image
    azimuth_deg: float
    elevation_deg: float

    @property
    def off_axis_deg(self) -> int:
        return round(math.hypot(self.azimuth_deg, self.elevation_deg))

    @property
    def frontal(self) -> bool:
        return self.off_axis_deg <= FRONTAL_DEG


class Scwad(BaseModel, frozen=True):
    """One light casts much the same shadow on every face, so its mean can be added back."""

    kind: Literal["scwad"] = "scwad"
    # Both are categories x rows x columns: how often a pixel is brighter than its face's mean,
    # and the mean of a frontally lit face minus the same face under that light.
    references: StoredStatistic
    differences: StoredStatistic

    def light_distances(self, equalised: Image) -> list[float]:
        """How far the face's bright part lies from each category's reference."""
        bright = _bright_part(equalised)
        return [cv2.norm(bright, each, cv2.NORM_L2SQR) for each in self.references.values]

    def apply(self, face: Image) -> Floats:
        equalised = cv2.equalizeHist(face)
        distances = self.light_distances(equalised)
        nearest = sorted(range(len(distances)), key=distances.__getitem__)[:_NEAREST]
        # The nearest category is weighted by the greatest distance, and so on in reverse.
        weights = [distances[category] for category in reversed(nearest)]
        total = sum(weights) or 1
        mended: Image = equalised.astype(np.float32)
        for category, weight in zip(nearest, weights, strict=True):
            mended = cv2.scaleAdd(self.differences.values[category], weight / total, mended)
        return mended


def _bright_part(equalised: Image) -> Floats:
    bright = cv2.threshold(equalised, cv2.mean(equalised)[0], 1, cv2.THRESH_BINARY)[1]
    return bright.astype(np.float32)


def learn_scwad(faces: Sequence[LitFace]) -> Scwad:
    """Learn from many people, each lit from the front and from other directions."""
    equalised = [cv2.equalizeHist(face.pixels) for face in faces]
    frontal = defaultdict(list)
    for face, pixels in zip(faces, equalised, strict=True):
        if face.frontal:
            frontal[face.person].append(pixels)
    unshadowed = {person: np.mean(views, 0, np.float32) for person, views in frontal.items()}
    bright_parts, differences = defaultdict(list), defaultdict(list)
    for face, pixels in zip(faces, equalised, strict=True):
        if face.person in unshadowed and face.off_axis_deg <= GRAZING_DEG:
            category = int(np.searchsorted(AZIMUTH_EDGES_DEG, face.azimuth_deg))
            bright_parts[category].append(_bright_part(pixels))
            differences[category].append(unshadowed[face.person] - pixels)
    if len(differences) < _NEAREST:
        raise EdgefaceError(
            "SCWAD cannot be learned from these faces: give each person's face lit from the "
            "front, the left and the right"
        )
    categories = sorted(differences)
    return Scwad(
        references=Statistic.of(np.array([np.mean(bright_parts[c], 0) for c in categories])),
        differences=Statistic.of(np.array([np.mean(differences[c], 0) for c in categories])),
    )
