"""Cameras plugged into this machine."""

import time
from collections.abc import Generator
from itertools import count

import cv2

from edgeface.errors import EdgefaceError
from edgeface.media.frame import BgrPicture, Frame, check_frame_size

# Seconds of failed reads that a camera is allowed while it wakes up, and the pause between them.
_WAKING_S = 2.0
_RETRY_S = 0.05
_SILENT = 0

NO_FRAMES = (
    "the camera opens but gives no frames: close other programs that use it, or try the next "
    "index. A Raspberry Pi's ribbon camera needs Picamera2 or rpicam-vid"
)


class Webcam:
    """An index, or a device's path, which unlike an index survives replugging."""

    def __init__(self, device: int | str) -> None:
        self._device = device
        self._opened: cv2.VideoCapture | None = None

    def connect(self) -> None:
        """Open the camera ahead of `frames`, to learn early whether it is there."""
        self._opened = self._opened or self._open()

    def frames(self) -> Generator[Frame, None, None]:
        capture, self._opened = self._opened or self._open(), None
        try:
            deadline = time.monotonic() + _WAKING_S
            for number in count():
                while not (read := capture.read())[0]:
                    if number:
                        raise EdgefaceError("the camera has stopped giving frames: check its cable")
                    if time.monotonic() > deadline:
                        raise EdgefaceError(NO_FRAMES)
                    time.sleep(_RETRY_S)
                picture = BgrPicture(read[1])
                check_frame_size(picture.width, picture.height)
                yield Frame(picture, time.time())
        finally:
            capture.release()

    def _open(self) -> cv2.VideoCapture:
        # Each of OpenCV's backends would print a warning of its own at every attempt.
        level = cv2.setLogLevel(_SILENT)
        try:
            capture = cv2.VideoCapture(self._device)
        finally:
            if level != _SILENT:
                cv2.setLogLevel(level)
        if not capture.isOpened():
            capture.release()
            raise EdgefaceError(
                f"cannot open camera {self._device}: check that it is plugged in, that no other "
                "program has it, and that this user may use it (on Linux, the group `video`)"
            )
        return capture
