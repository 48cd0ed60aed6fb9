import runpy
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from manual import blocks

from edgeface.diagnose.inspection import inspect


def test_the_documented_script_runs_a_model_on_plain_onnxruntime(
    grace_model, grace, tmp_path, monkeypatch, capsys
):
    [script] = blocks("model-format.md", "python")
    assert len(script.splitlines()) == 5
    assert "import edgeface" not in script
    monkeypatch.chdir(tmp_path)
    shutil.copy(grace_model, "site.onnx")
    cv2.imwrite("grace.png", grace)
    [stages] = inspect("site.onnx", "grace.png").faces
    np.save("face.npy", stages.compensated)
    Path("script.py").write_text(script)
    runpy.run_path("script.py")
    name, score = capsys.readouterr().out.split()
    assert (name, float(score)) == ("Grace", pytest.approx(stages.scores["Grace"], abs=1e-4))
