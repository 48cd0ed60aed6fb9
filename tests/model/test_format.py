"""format-1.onnx is frozen: every later release must open it, and get these results from it.

Its encoder is a random projection of a 12x10 crop, and its two people are a slope and stripes.
"""

import runpy
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from manual import blocks

import edgeface
from edgeface.apps.inspection import inspect

FROZEN = Path(__file__).parent / "format-1.onnx"
SLOPE = np.arange(120, dtype=np.uint8).reshape(12, 10) * 2
STRIPES = np.tile(np.array([10, 200], np.uint8), (12, 5))


def test_a_format_1_model_opens_and_scores_as_it_always_did():
    model = edgeface.Model.open(FROZEN)
    assert [(p.name, p.id, p.folder_views, p.enrolled_views) for p in model.people] == [
        ("Slope", "b6df79f81a02f508", 2, 0),
        ("Stripës", "921741e6cc0eb980", 1, 3),
    ]
    faces = np.stack([model.recipe.compensation.apply(crop) for crop in (SLOPE, STRIPES)])
    assert model.run(faces)[1] == pytest.approx(np.array([[1, 0.4840], [0.4840, 1]]), abs=1e-4)


def test_a_format_1_model_can_still_be_changed(tmp_path):
    path = shutil.copy(FROZEN, tmp_path)
    edgeface.forget("Slope", path)
    model = edgeface.Model.open(path)
    assert (model.names, model.metadata.strangers) == (["Stripës"], 40)
    assert (len(model.metadata.retired), len(model.metadata.saved)) == (2, 1)


def test_the_documented_script_runs_a_model_on_plain_onnxruntime(
    grace_model, grace, tmp_path, monkeypatch, capsys
):
    [script] = blocks("model-format.md", "python")
    assert len(script.splitlines()) == 5
    assert "import edgeface" not in script
    monkeypatch.chdir(tmp_path)
    shutil.copy(grace_model, "site.onnx")
    cv2.imwrite("grace.png", grace)
    np.save("face.npy", inspect("site.onnx", "grace.png").faces[0].compensated)
    Path("script.py").write_text(script)
    runpy.run_path("script.py")
    name, score = capsys.readouterr().out.split()
    assert (name, float(score)) == ("Grace", pytest.approx(1, abs=1e-4))
