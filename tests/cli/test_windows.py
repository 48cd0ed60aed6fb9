"""What Windows does differently, brought about on this system."""

import os
import signal
import subprocess
import sys

import psutil
from wire import EDGEFACE, PATIENCE_S, dead_address, running, until

# As on Windows, no signal interrupts the main thread's wait for a lock.
DEAF_LOCKS = """
import signal, threading

def wait(self, timeout=None, wait=threading.Condition.wait):
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return wait(self, timeout)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

threading.Condition.wait = wait
"""
AS_WINDOWS = """
import os, sys, edgeface.cli
sys.platform = "win32"
edgeface.cli._set_up_process()
print(os.environ["OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS"], "cv2" in sys.modules)
"""


def test_ctrl_c_stops_the_dashboard(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(DEAF_LOCKS)
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    with (
        dead_address() as address,
        running(
            *EDGEFACE, "dashboard", address, "--port", 0, env=os.environ | {"PYTHONPATH": paths}
        ) as dashboard,
    ):
        until(lambda: "Ctrl-C stops" in "".join(dashboard.errors))
        until(lambda: psutil.Process(dashboard.pid).status() == psutil.STATUS_SLEEPING)
        dashboard.send_signal(signal.SIGINT)
        assert dashboard.wait(PATIENCE_S) == 0


def test_the_slow_way_to_open_a_webcam_is_turned_off_before_opencv_loads():
    assert subprocess.check_output([sys.executable, "-c", AS_WINDOWS], text=True) == "0 False\n"
