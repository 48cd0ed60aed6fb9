"""Your own camera and your own destination: python own_source_and_sink.py MODEL PHOTO"""

import sys
import time
from collections.abc import Iterator

import cv2
from numpy.typing import NDArray

import edgeface
from edgeface.events import Event, Identified


class PhotoCamera:
    """A source: frames() yields BGR arrays as they are captured. Raising means offline."""

    def frames(self) -> Iterator[NDArray]:
        for _ in range(100):
            yield cv2.imread(sys.argv[2])
            time.sleep(0.1)


class Greeter:
    """A sink: send() gets every event, on the thread that called run()."""

    def send(self, event: Event) -> None:
        if isinstance(event, Identified):
            print(f"Hello, {event.face.name}")
            runner.stop()


runner = edgeface.Runner(sys.argv[1], {"desk": PhotoCamera()}, [Greeter()])
runner.run()
