"""Where a face is, in our own terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Box(NamedTuple):
    """A rectangle in picture pixels."""

    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    def moved(self, dx: float, dy: float) -> "Box":
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def overlap(self, other: "Box") -> float:
        """The share of the smaller box that the other covers."""
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        smaller = min(self.width * self.height, other.width * other.height)
        return max(across, 0) * max(down, 0) / smaller


@dataclass(frozen=True, slots=True)
class Region:
    """A tilted square around a face, with the margin that the mesh expects."""

    x: float
    y: float
    side: float
    roll_rad: float


@dataclass(frozen=True, slots=True)
class Sighting:
    """A face that the mesh has measured."""

    # 5 x (x, y): the image-left eye, the other eye, the nose tip, the mouth's corners likewise.
    points: Floats
    box: Box
    yaw_deg: float
    pitch_deg: float
    # The mesh's belief, from 0 to 1, that this is a face.
    presence: float
    # Where the mesh looked. The same pixels and region give the same sighting.
    region: Region
