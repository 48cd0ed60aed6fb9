"""Where a face is, in our own terms."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeface.media.frame import Window

Floats = NDArray[np.float32]

# Two boxes that overlap by more than this are the same face.
SAME_FACE_OVERLAP = 0.55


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

    def rounded(self) -> tuple[int, int, int, int]:
        return round(self.x), round(self.y), round(self.width), round(self.height)

    def grown(self, factor: float) -> "Box":
        width, height = self.width * factor, self.height * factor
        x, y = self.centre
        return Box(x - width / 2, y - height / 2, width, height)

    def within(self, area: Window) -> Window | None:
        """The whole pixels of this box that lie in the area, if any."""
        left, top = max(round(self.x), area.left), max(round(self.y), area.top)
        right = min(round(self.x + self.width), area.right)
        bottom = min(round(self.y + self.height), area.bottom)
        return Window(left, top, right, bottom) if left < right and top < bottom else None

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

    def moved(self, dx: float, dy: float) -> "Region":
        return Region(self.x + dx, self.y + dy, self.side, self.roll_rad)


@dataclass(frozen=True, slots=True)
class Sighting:
    """A face that was found. One that the mesh cannot read has presence 0 and a yaw of 90."""

    # 5 x (x, y): the image-left eye, the other eye, the nose tip, the mouth's corners likewise.
    points: Floats
    box: Box
    yaw_deg: float
    pitch_deg: float
    # The mesh's belief, from 0 to 1, that this is a face.
    presence: float
    # Where the mesh looked. The same pixels and region give the same sighting.
    region: Region

    def eyes(self) -> tuple[tuple[float, float], tuple[float, float]]:
        left, right = ((round(x, 1), round(y, 1)) for x, y in self.points[:2].tolist())
        return left, right

    def moved(self, dx: float, dy: float) -> "Sighting":
        points, box = self.points + np.array((dx, dy), np.float32), self.box.moved(dx, dy)
        region = self.region.moved(dx, dy)
        return Sighting(points, box, self.yaw_deg, self.pitch_deg, self.presence, region)

    def scaled(self, across: float, down: float) -> "Sighting":
        """Its place in a picture of another size. It must be found again there, not followed."""
        x, y, width, height = self.box
        box = Box(x * across, y * down, width * across, height * down)
        return replace(self, points=self.points * np.array((across, down), np.float32), box=box)
