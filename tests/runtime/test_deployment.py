import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from tools.support.rig.device import subscribe
from tools.support.rig.relay import free_port

EXAMPLES = Path(__file__).parents[2] / "examples"
STAND_IN = """
import contextlib, pathlib, time, cv2

class Picamera2(contextlib.ExitStack):
    def create_video_configuration(self, main, controls): return main
    def configure(self, main): self.size = main["size"]
    def start(self): self.view = cv2.imread(str(pathlib.Path(__file__).with_name("view.png")))
    def capture_array(self):
        time.sleep(0.07)
        return self.view.copy()
"""


def test_the_picamera_example_publishes_a_name(tmp_path, grace, grace_model):
    (tmp_path / "picamera2.py").write_text(STAND_IN)
    cv2.imwrite(str(tmp_path / "view.png"), grace)
    address = f"tcp://127.0.0.1:{free_port()}"
    command = [sys.executable, EXAMPLES / "picamera.py", grace_model, address]
    with (
        subscribe(address, "edgeface/identified/ribbon/") as socket,
        subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}) as example,
    ):
        heard = socket.poll(60_000) and socket.recv_multipart()[1]
        example.terminate()
    assert b'"name":"Grace"' in heard
    assert example.returncode == 0


@pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="systemd-analyze is not on the PATH"
)
def test_systemd_accepts_the_unit(tmp_path):
    unit = (EXAMPLES / "edgeface.service").read_text()
    path = tmp_path / "edgeface.service"
    path.write_text(unit.replace("/opt/edgeface/bin/edgeface", sys.executable))
    result = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert result.returncode == 0
    assert "edgeface.service" not in result.stdout + result.stderr
