"""Stops of a device that has far more faces before it than it can keep up with."""

import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.media.bundled import PORTRAIT
from edgeface.media.photo import read_photo
from tools.support.rig.device import Device, Message
from tools.support.rig.scene import record

CAMERAS = ("a", "b", "c", "d")
# Rows and columns of heads, and the pixels that each takes.
_CROWD = (8, 14)
_HEAD_PX = 90
_FPS = 5


class Stop(NamedTuple):
    events: list[Message]
    exit_status: int
    took_s: float


def film_crowd(path: Path) -> Path:
    """It jumps at every frame, so that no face is cheap to follow."""
    portrait = read_photo(PORTRAIT).bgr()[40:380, 94:434]
    head = cv2.resize(portrait, (_HEAD_PX, _HEAD_PX), interpolation=cv2.INTER_AREA)
    crowd = np.tile(head, (*_CROWD, 1))
    return record(path, (np.roll(crowd, 20 * (n % 2), axis=1) for n in range(30 * _FPS)), _FPS)


def stop_under_overload(crowd: Path, model: Path, after_s: float) -> Stop:
    """Send SIGTERM this long after the first face is announced."""
    with Device(*(f"{name}={crowd}" for name in CAMERAS), "-m", model, "--snapshots") as device:
        device.wait_for(lambda event: event["type"] == "arrived")
        device.listen(after_s)
        asked = time.monotonic()
        device.process.terminate()
        while device.process.poll() is None and time.monotonic() < asked + 60:
            device.listen(0.02)
        took_s = time.monotonic() - asked
        return Stop(device.events, device.finish(1), took_s)
