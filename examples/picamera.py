"""Publish who is in front of a Raspberry Pi's ribbon camera: python picamera.py MODEL [ADDRESS]"""

import signal
import sys

from picamera2 import Picamera2

import edgeface
from edgeface.events import Publisher


class RibbonCamera:
    def frames(self):
        with Picamera2() as camera:
            # What libcamera calls RGB888 lies in memory as BGR, the order that edgeface takes.
            main = {"size": (640, 480), "format": "RGB888"}
            camera.configure(camera.create_video_configuration(main, controls={"FrameRate": 15}))
            camera.start()
            while True:
                yield camera.capture_array()


model, *address = sys.argv[1:]
with Publisher(*address) as publisher:
    runner = edgeface.Runner(model, {"ribbon": RibbonCamera()}, [publisher])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: runner.stop())
    runner.run()
