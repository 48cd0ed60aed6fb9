"""Finding faces: the detector proposes regions, and the mesh checks and measures each."""

import cmath
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from edgeface.media.frame import Image, Picture, Window
from edgeface.vision.crop import shrink, warp
from edgeface.vision.light import detector_gammas, face_gamma, lifted
from edgeface.vision.networks import SIDE, Networks
from edgeface.vision.sighting import Box, Floats, Region, Sighting
from edgeface.vision.tiles import tiles

# The mesh was trained on squares this much larger than the face.
_MARGIN = 1.5
_MIN_PRESENCE = 0.5
# The mesh runs again when the face lies this far from where it looked, as a share of the region.
_OFF_CENTRE = 0.06
_MESH_ROUNDS = 3
# Two boxes that overlap by more than this are the same face.
SAME_FACE_OVERLAP = 0.55

# Indices into the mesh. Each of our five points is the middle of a pair.
_POINT_PAIRS = np.array([(33, 133), (362, 263), (4, 4), (61, 61), (291, 291)])
_OUTER_EYE_CORNERS = [33, 263]
_BROW_AND_CHIN = [10, 152]


@dataclass(frozen=True, slots=True)
class Candidate:
    """What the detector takes for a face."""

    box: Box
    region: Region
    score: float


class View:
    """A window of a picture at the detector's size."""

    def __init__(self, picture: Picture, window: Window, *, margin: float = 1) -> None:
        part = picture.bgr(window)
        rows, columns = part.shape[:2]
        self.scale = max(rows, columns) * margin / SIDE
        block = min(int(self.scale), rows, columns)
        if block > 1:
            part = shrink(part, block)
            rows, columns = part.shape[0] * block, part.shape[1] * block
        size = (max(round(columns / self.scale), 1), max(round(rows / self.scale), 1))
        self._rgb = cv2.cvtColor(cv2.resize(part, size), cv2.COLOR_BGR2RGB)
        self._pad_x, self._pad_y = (SIDE - size[0]) // 2, (SIDE - size[1]) // 2
        self.left = window.left - self._pad_x * self.scale
        self.top = window.top - self._pad_y * self.scale

    def gammas(self) -> list[float]:
        return detector_gammas(cv2.cvtColor(self._rgb, cv2.COLOR_RGB2GRAY))

    def square(self, gamma: float) -> Image:
        square = np.zeros((SIDE, SIDE, 3), np.uint8)
        rows, columns = self._rgb.shape[:2]
        square[self._pad_y :, self._pad_x :][:rows, :columns] = lifted(self._rgb, gamma)
        return square


class Finder:
    """Holds MediaPipe's graphs, so each thread needs its own."""

    def __init__(self) -> None:
        self._networks = Networks()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._networks.close()

    def find(self, picture: Picture) -> list[Sighting]:
        """All the faces of a still, the largest first."""
        whole = Window(0, 0, picture.width, picture.height)
        found = self._search(picture, [View(picture, tile) for tile in tiles(whole)])
        # The detector overlooks a face that fills the picture, until it stands further back.
        found = found or self._search(picture, [View(picture, whole, margin=1.8)])
        return sorted(found, key=lambda sighting: -sighting.box.width * sighting.box.height)

    def _search(self, picture: Picture, views: Iterable[View]) -> list[Sighting]:
        found: list[Sighting] = []
        for view in views:
            for gamma in view.gammas():
                found += self.scan(picture, view, gamma, [sighting.box for sighting in found])
        return found

    def scan(self, picture: Picture, view: View, gamma: float, known: list[Box]) -> list[Sighting]:
        """The faces that one pass of the detector adds to the known ones."""
        found: list[Sighting] = []
        taken = list(known)
        for candidate in self._candidates(view, gamma):
            if _is_new(candidate.box, taken):
                sighting = self.measure(picture, candidate.region)
                if sighting and _agree(candidate, sighting) and _is_new(sighting.box, taken):
                    found.append(sighting)
                    taken.append(sighting.box)
        return found

    def _candidates(self, view: View, gamma: float) -> list[Candidate]:
        candidates = []
        for seen, roll_rad, score in self._networks.detect(view.square(gamma)):
            box = Box(*(length * view.scale for length in seen)).moved(view.left, view.top)
            if min(box.width, box.height) > 0:
                region = Region(*box.centre, max(box.width, box.height) * _MARGIN, roll_rad)
                candidates.append(Candidate(box, region, score))
        return candidates

    def measure(self, picture: Picture, region: Region) -> Sighting | None:
        """The face in or near this region, if there is one."""
        best = None
        for _ in range(_MESH_ROUNDS):
            sighting, centred = self._mesh(picture, region)
            if sighting.presence < _MIN_PRESENCE:
                break
            best = sighting
            if _distance(region, centred) < _OFF_CENTRE:
                break
            region = centred
        return best

    def _mesh(self, picture: Picture, region: Region) -> tuple[Sighting, Region]:
        """What the mesh sees in a region, and the region that it would have liked."""
        step = cmath.rect(region.side / SIDE, region.roll_rad)
        origin = complex(region.x, region.y) - step * complex(SIDE, SIDE) / 2
        # The mesh counts from a pixel's corner, and OpenCV from its middle.
        first = origin + step * (0.5 + 0.5j)
        to_picture = [[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]]
        to_view = cv2.invertAffineTransform(np.array(to_picture))
        view = warp(picture, to_view, SIDE, SIDE, grey=False)
        view = cv2.cvtColor(lifted(view, face_gamma(view)), cv2.COLOR_BGR2RGB)
        mesh, presence = self._networks.mesh(view)

        placed = origin + step * (mesh[:, 0] + 1j * mesh[:, 1])
        x, y = placed.real, placed.imag
        box = Box(float(x.min()), float(y.min()), float(np.ptp(x)), float(np.ptp(y)))
        five = placed[_POINT_PAIRS].mean(axis=1)
        points = np.column_stack([five.real, five.imag]).astype(np.float32)
        yaw_deg, pitch_deg = _tilt_deg(mesh[_OUTER_EYE_CORNERS]), _tilt_deg(mesh[_BROW_AND_CHIN])
        side = max(box.width, box.height) * _MARGIN
        centred = Region(*box.centre, side, cmath.phase(five[1] - five[0]))
        return Sighting(points, box, yaw_deg, pitch_deg, presence, region), centred


def _tilt_deg(ends: Floats) -> float:
    """How far a line between two mesh points leans out of the picture's plane."""
    dx, dy, depth = (ends[1] - ends[0]).tolist()
    return math.degrees(math.atan2(depth, math.hypot(dx, dy)))


def _distance(a: Region, b: Region) -> float:
    """About how far the face's features lie from their place, as a share of the region."""
    shift = math.hypot(a.x - b.x, a.y - b.y) / b.side
    return shift + abs(cmath.rect(a.side / b.side, a.roll_rad - b.roll_rad) - 1) / 3


def _agree(candidate: Candidate, sighting: Sighting) -> bool:
    return candidate.box.overlap(sighting.box) > SAME_FACE_OVERLAP


def _is_new(box: Box, taken: list[Box]) -> bool:
    return all(box.overlap(other) <= SAME_FACE_OVERLAP for other in taken)
