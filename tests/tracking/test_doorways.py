"""A real camera over a door: one man walks in, and in the other clip a second turns away."""

from collections import Counter
from functools import cache

import cv2
import pytest

import edgeface
from edgeface.media.clip import read_clip
from tools.support.scenes import DOORWAYS


@cache
def frames(men):
    return list(read_clip(DOORWAYS[men - 1]))


def walk(model, men, start=0, step=1):
    with edgeface.Pipeline(model) as pipeline:
        events = [
            e for f in frames(men)[start::step] for e in pipeline.process(f.picture, f.time_s)
        ]
        return Counter(event.type for event in events + pipeline.flush())


@pytest.fixture(scope="module")
def sface_model(sface_copy, grace, tmp_path_factory):
    folder = tmp_path_factory.mktemp("doorway")
    cv2.imwrite(str(folder / "Grace.png"), grace)
    edgeface.enroll("Grace", folder / "Grace.png", model=folder / "m.onnx", embedder=sface_copy)
    return edgeface.Model.open(folder / "m.onnx")


@pytest.mark.parametrize("men", [1, 2])
@pytest.mark.parametrize("step", [1, 2], ids=["20 fps", "10 fps"])
def test_one_walk_is_one_visit_and_one_alert(sface_model, grace_model, men, step):
    built_in = edgeface.Model.open(grace_model)
    for start in range(10):
        seen = walk(sface_model, men, start, step)
        assert (seen["left"], seen["stranger"], seen["identified"]) == (men, 1, 0), start
        seen = walk(built_in, men, start, step)
        assert (seen["left"], seen["identified"]) == (men, 0), start


@pytest.mark.parametrize(("men", "frame"), [(1, 60), (1, 68), (1, 75), (2, 45), (2, 58), (2, 70)])
def test_a_walker_enrolled_from_one_frame_is_named(sface_copy, model, tmp_path, men, frame):
    cv2.imwrite(str(tmp_path / "frame.png"), frames(men)[frame].picture.bgr())
    edgeface.enroll("Walker", tmp_path / "frame.png", model=model, embedder=sface_copy)
    opened = edgeface.Model.open(model)
    for start, step in ((0, 1), (5, 1), (2, 2), (7, 2)):
        seen = walk(opened, men, start, step)
        assert (seen["left"], seen["stranger"], seen["identified"]) == (men, 0, 1), (start, step)
    assert walk(opened, 3 - men)["identified"] == 0
