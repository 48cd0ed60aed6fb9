"""Measures of how much a view of a face can tell."""

import math
from dataclasses import dataclass

import cv2

from edgeface.arrays import Pixels
from edgeface.vision.crop import shrink
from edgeface.vision.landmarks import FaceLandmarks


@dataclass(frozen=True, slots=True)
class Quality:
    face_px: float
    # The standard deviation of the middle of the face, in grey levels.
    contrast: float
    # Fine detail as a share of contrast, so that dimming a face does not change it.
    sharpness: float
    turn_deg: float


def measure_quality(face: Pixels, landmarks: FaceLandmarks) -> Quality:
    """Judge the middle of an uncompensated crop, where no background intrudes."""
    rows, columns = face.shape[:2]
    # At half the size, a sensor's noise no longer passes for detail.
    middle = shrink(face[rows // 4 : -rows // 6, columns // 4 : -columns // 4], 2)
    if middle.ndim == 3:
        middle = cv2.cvtColor(middle, cv2.COLOR_BGR2GRAY)
    contrast = float(cv2.meanStdDev(middle)[1][0, 0])
    # How far a pixel lies from the mean of its four neighbours.
    detail = float(cv2.meanStdDev(cv2.Laplacian(middle, cv2.CV_16S))[1][0, 0]) / 4
    turn_deg = math.hypot(landmarks.yaw_deg, landmarks.pitch_deg)
    return Quality(landmarks.box.width, contrast, detail / (contrast + 1), turn_deg)
