import time
from itertools import islice

import cv2
import numpy as np
import pytest

from edgeface.errors import EdgefaceError
from edgeface.media import webcam
from edgeface.media.source import open_source
from tools.support.rig.scene import record

PIXELS = np.full((48, 64, 3), 90, np.uint8)


@pytest.fixture
def device(monkeypatch):
    """Stands in for the driver. Its reads are those in `script`, and then failures."""

    class Capture:
        script = iter(())
        open_handles = 0

        def __init__(self, index):
            Capture.index = index
            Capture.open_handles += 1

        def isOpened(self):  # noqa: N802
            return True

        def read(self):
            pixels = next(Capture.script, None)
            return pixels is not None, pixels

        def release(self):
            Capture.open_handles -= 1

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return Capture


def test_a_webcam_may_wake_slowly_and_is_let_go_when_unplugged(device):
    device.script = iter([None, None, PIXELS, PIXELS])
    camera = open_source("2")
    camera.connect()
    frames = camera.frames()
    assert [frame.picture.width for frame in islice(frames, 2)] == [64, 64]
    with pytest.raises(EdgefaceError, match="check its cable"):
        next(frames)
    assert (device.index, device.open_handles) == (2, 0)


def test_a_webcam_that_opens_and_gives_no_frames_names_the_remedy(device, monkeypatch):
    monkeypatch.setattr(webcam, "_WAKING_S", 0.1)
    with pytest.raises(EdgefaceError, match=r"gives no frames.*Picamera2"):
        next(open_source("/dev/video0").frames())
    assert (device.index, device.open_handles) == ("/dev/video0", 0)


@pytest.mark.parametrize("text", ["97", "/dev/video97", "1234"])
def test_an_absent_webcam_gives_one_line_and_no_noise(text, capfd):
    level = cv2.getLogLevel()
    with pytest.raises(EdgefaceError, match=f"camera {text}"):
        next(open_source(text).frames())
    assert capfd.readouterr().err == ""
    assert cv2.getLogLevel() == level


def test_a_file_plays_at_its_own_pace_in_unix_time(tmp_path):
    record(tmp_path / "a@b=c.mp4", [PIXELS] * 6, 20)
    began, times = time.time(), []
    for frame in open_source("a@b=c.mp4", tmp_path).frames():
        assert began <= frame.time_s <= time.time() + 0.002
        times.append(frame.time_s)
    assert np.diff(times) == pytest.approx([0.05] * 5, abs=1e-4)
