import subprocess
import sys

import pytest


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "edgeface", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "replay" in done.stdout
    assert not loaded & {"numpy", "cv2", "mediapipe", "onnxruntime", "av", "pydantic", "rich"}


@pytest.mark.parametrize("call", ["replay", "nonsense", "watch --jsno", "train x -m y --pixels z"])
def test_a_wrong_call_is_one_line_and_status_2(cli, call):
    done = cli(*call.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_a_wrong_call_does_not_repeat_a_password(cli):
    done = cli("inspect", "a.jpg", "rtsp://me:p@s#/%:x@127.0.0.1/door", "-m", "site.onnx")
    assert "(rtsp://***@127.0.0.1/door)" in done.stderr


def test_a_missing_system_library_gets_its_remedy(cli, tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object')")
    done = cli("demo", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "apt install libgl1 libglib2.0-0" in done.stderr
