import ctypes
import os
import shutil
import signal
import socket
import subprocess
import time

import cv2
import numpy as np
import pytest
from PIL import ImageGrab
from wire import until

from edgeface.events.types import TrackedFace
from edgeface.vision.overlay import draw_faces
from tools.support.rig.device import STALLED, Device, subscribe
from tools.support.rig.mjpeg import mjpeg_camera
from tools.support.rig.relay import Relay, free_port
from tools.support.rig.rtsp import rtsp_server, rtsp_stream
from tools.support.rig.scene import record, swaying

# Loaded by Python at start-up, it takes the place of the camera's driver.
STAND_IN = """
import pathlib, time, cv2

class Capture:
    def __init__(self, index, backend): self.index = index
    def isOpened(self): return self.index == 0
    def set(self, key, value): return False
    def release(self): pass
    def read(self):
        folder = pathlib.Path(__file__).parent
        time.sleep(600 if (folder / "stall").exists() else 0.07)
        return True, cv2.imread(str(folder / "view.png"))

cv2.VideoCapture = Capture
"""


@pytest.fixture(scope="module")
def scene(grace):
    return list(swaying(grace, 30, (320, 240)))


@pytest.fixture(scope="module")
def clip(tmp_path_factory, scene):
    return record(tmp_path_factory.mktemp("clip") / "grace.mkv", scene, 10)


@pytest.fixture
def webcam(tmp_path, scene):
    (tmp_path / "sitecustomize.py").write_text(STAND_IN)
    cv2.imwrite(str(tmp_path / "view.png"), scene[0])
    return os.environ | {"PYTHONPATH": str(tmp_path)}


def of(kind, camera="cam0"):
    return lambda event: (event["type"], event["camera"]) == (kind, camera)


def visits(device, camera="cam0"):
    events = [event for event in device.events if event["camera"] == camera]
    return [event["type"] for event in events if event["type"] not in ("faces", "status")]


def test_a_file_reaches_a_plain_subscriber_with_all_its_events(grace_model, clip):
    with Device(clip, "-m", grace_model, "--device", "lab") as device:
        assert device.finish() == 0
        assert visits(device) == ["arrived", "identified", "left"]
        assert "Grace" in device.stdout
        assert device.stderr == f"Watching cam0, and publishing on {device.address}.\n"
    last = device.events[-1]
    assert (last["type"], last["online"], last["reason"]) == ("status", False, "ended")
    assert sum(last["seqs"].values()) == len(device.events)
    assert (last["device"], last["live"]) == ("lab", True)
    assert all(device.started_s < event["time"] < time.time() for event in device.events)
    assert all(event["playback"] for event in device.events)


def test_a_cut_off_file_gives_its_events_then_one_line(grace_model, clip, tmp_path):
    (tmp_path / "cut.mkv").write_bytes(clip.read_bytes()[: clip.stat().st_size * 6 // 10])
    (tmp_path / "site.toml").write_text(f"model = '{grace_model}'\ncameras.door.source = 'cut.mkv'")
    with Device("--config", tmp_path / "site.toml") as device:
        assert device.finish() == 1
        assert visits(device, "door") == ["arrived", "identified", "left"]
        [_, line] = device.stderr.splitlines()
    assert "cut.mkv is damaged or cut off" in line


def test_sigterm_stops_it_behind_a_stalled_webcam_subscriber_and_terminal(
    grace_model, webcam, tmp_path
):
    unread, full = os.pipe()
    os.set_blocking(full, False)
    os.write(full, bytes(1 << 20))
    os.set_blocking(full, True)
    with (
        Device("0", "-m", grace_model, "--preview", env=webcam, stdout=full) as device,
        subscribe(device.address, "", **STALLED),
    ):
        assert device.wait_for(of("identified"))["face"]["name"] == "Grace"
        device.wait_for(lambda event: event["frame"] > 20)
        (tmp_path / "stall").touch()
        device.listen(0.3)
        device.process.send_signal(signal.SIGTERM)
        # The soak measures the 2 s. Here it is enough that none of the three is waited for.
        assert device.finish(timeout_s=20) == 0
    os.close(unread)
    os.close(full)
    left, status = device.events[-2:]
    assert (left["type"], left["face"]["name"], status["reason"]) == ("left", "Grace", "stopped")


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="mediamtx is not on the PATH")
def test_network_cameras_come_and_go_and_no_password_shows(grace_model, scene, clip):
    login = "admin:p@s#/%x"
    with (
        rtsp_server(login) as rtsp_port,
        rtsp_stream(rtsp_port, "live", clip, 10),
        mjpeg_camera(scene, 10, login=login) as http_port,
    ):
        cable = Relay(rtsp_port)
        door = f"door=rtsp://{login}@127.0.0.1:{cable.port}/live"
        yard = f"yard=http://{login}@127.0.0.1:{http_port}/video"
        with Device(door, yard, "usb=97", "-m", grace_model) as device:
            assert "refused" in device.wait_for(of("status", "door"))["reason"]
            for _ in range(2):
                with cable:
                    assert device.wait_for(of("identified", "door"))["face"]["name"] == "Grace"
                assert device.wait_for(of("left", "door"))["cause"] == "offline"
                assert not device.wait_for(of("status", "door"))["online"]
            device.process.send_signal(signal.SIGINT)
            assert device.finish() == 0
            assert visits(device, "yard") == ["arrived", "identified", "left"]
            assert device.stderr.count("cannot open camera 97") == 1
            everything = f"{device.stdout}{device.stderr}{device.events}"
    assert not any(part in everything for part in ("p@s", "p%40s", "admin", "Traceback"))


@pytest.fixture
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not on the PATH")
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp"]
    command += ["-screen", "0", "400x300x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as xvfb:
        yield f":{xvfb.stdout.readline().strip()}"
        xvfb.terminate()


def hide_and_restore_windows(display):
    """On a busy Xvfb, Qt leaves one new window in ten unpainted until it is mapped again."""
    xlib = ctypes.CDLL("libX11.so.6")
    xlib.XOpenDisplay.restype = ctypes.c_void_p
    server = ctypes.c_void_p(xlib.XOpenDisplay(display.encode()))
    root = ctypes.c_ulong(xlib.XDefaultRootWindow(server))
    xlib.XUnmapSubwindows(server, root)
    xlib.XMapSubwindows(server, root)
    xlib.XCloseDisplay(server)


def test_show_draws_the_picture_with_a_box(grace_model, webcam, scene, display):
    with Device("0", "-m", grace_model, "--show", env=webcam | {"DISPLAY": display}) as device:
        face = TrackedFace(**device.wait_for(of("identified"))["face"])
        expected = draw_faces(scene[0], [face])
        drawn = (expected != scene[0]).any(axis=2)

        def is_shown():
            device.listen(1)
            screen = np.array(ImageGrab.grab(xdisplay=display))[..., ::-1]
            if not screen.any():
                hide_and_restore_windows(display)
            x, y = cv2.minMaxLoc(cv2.matchTemplate(screen, expected, cv2.TM_SQDIFF))[2]
            same = (screen[y : y + 240, x : x + 320] == expected).all(axis=2)
            return same.mean() > 0.9 and same[drawn].mean() > 0.4

        until(is_shown)
        device.process.terminate()
        assert device.finish() == 0
        assert len(device.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["97"], 1, "cannot open camera 97"),
        (["absent.mp4"], 1, "cannot read absent.mp4"),
        (["{junk}"], 1, "not a video"),
        (["{clip}", "-m", "{junk}"], 1, "junk.mp4"),
        (["{clip}", "--bind", "{busy}"], 1, "is in use"),
        (["{clip}", "--show"], 1, "no working display"),
        (["{clip}", "--bind", "tcp://0.0.0.0:5556"], 2, "--insecure"),
        (["{clip}", "--provider", "quantum"], 2, "no provider 'quantum'"),
    ],
)
def test_what_cannot_start_gives_one_clear_line(
    cli, grace_model, clip, tmp_path, monkeypatch, arguments, status, message
):
    monkeypatch.delenv("DISPLAY", raising=False)
    (tmp_path / "junk.mp4").write_text("junk")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        given = {
            "clip": clip,
            "junk": tmp_path / "junk.mp4",
            "busy": f"tcp://127.0.0.1:{busy.getsockname()[1]}",
        }
        common = ["-m", grace_model, "--bind", f"tcp://127.0.0.1:{free_port()}"]
        result = cli("run", *common, *(argument.format(**given) for argument in arguments))
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (status, "")
    assert message in line
