"""Measuring a face with the mesh: its eyes, nose, mouth and pose."""

import cmath
import math

import cv2
import numpy as np

from edgeface.media.frame import Picture
from edgeface.vision.crop import similarity, warp
from edgeface.vision.light import face_gamma, lifted
from edgeface.vision.networks import SIDE, Networks
from edgeface.vision.sighting import Box, Floats, Region, Sighting

# The mesh was trained on squares this much larger than the face.
MARGIN = 1.5
_MIN_PRESENCE = 0.5
# The mesh runs again when the face lies this far from where it looked, as a share of the region.
_OFF_CENTRE = 0.06
_ROUNDS = 3

# Indices into the mesh. Each of our five points is the middle of a pair.
_POINT_PAIRS = np.array([(33, 133), (362, 263), (4, 4), (61, 61), (291, 291)])
_OUTER_EYE_CORNERS = [33, 263]
_BROW_AND_CHIN = [10, 152]


def measure(networks: Networks, picture: Picture, region: Region) -> Sighting | None:
    """The face in or near this region, if the mesh can read one."""
    best = None
    for _ in range(_ROUNDS):
        sighting, centred = _read(networks, picture, region)
        if sighting.presence < _MIN_PRESENCE:
            break
        best = sighting
        if _distance(region, centred) < _OFF_CENTRE:
            break
        region = centred
    return best


def _read(networks: Networks, picture: Picture, region: Region) -> tuple[Sighting, Region]:
    """What the mesh sees in a region, and the region that it would have liked."""
    # With points as complex numbers, a turn and a scale are one multiplication.
    step = cmath.rect(region.side / SIDE, region.roll_rad)
    origin = complex(region.x, region.y) - step * complex(SIDE, SIDE) / 2
    # The mesh counts from a pixel's corner, and OpenCV from its middle.
    view = warp(picture, similarity(step, origin + step * (0.5 + 0.5j)), SIDE, SIDE, grey=False)
    mesh, presence = networks.mesh(cv2.cvtColor(lifted(view, face_gamma(view)), cv2.COLOR_BGR2RGB))

    placed = origin + step * (mesh[:, 0] + 1j * mesh[:, 1])
    x, y = placed.real, placed.imag
    box = Box(float(x.min()), float(y.min()), float(np.ptp(x)), float(np.ptp(y)))
    five = placed[_POINT_PAIRS].mean(axis=1)
    points = np.column_stack([five.real, five.imag]).astype(np.float32)
    yaw_deg, pitch_deg = _tilt_deg(mesh[_OUTER_EYE_CORNERS]), _tilt_deg(mesh[_BROW_AND_CHIN])
    side = max(box.width, box.height) * MARGIN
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
