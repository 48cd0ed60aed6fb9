import sys

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import edgeface
from edgeface.encoders import pretrained as embedder
from edgeface.encoders.model_file import export, unpack
from edgeface.encoders.pretrained import SFACE_FILE, load_embedder, mean_faces
from edgeface.errors import EdgefaceError
from edgeface.media.frame import BgrPicture
from edgeface.vision.crop import crop
from edgeface.vision.finder import Finder

FEATURES = 3 * 14 * 14
WEIGHTS = np.random.default_rng(0).normal(size=(FEATURES, 64)).astype(np.float32)


def pooled(scaled_rgb):
    planes = scaled_rgb.transpose(0, 3, 1, 2)
    return planes.reshape(-1, 3, 14, 8, 14, 8).mean(axis=(3, 5)).reshape(-1, FEATURES)


@pytest.fixture(scope="module")
def faces():
    return mean_faces()


@pytest.fixture
def network(tmp_path, faces):
    """Writes a linear network whose outputs centre on the mean face, as a trained one's would."""

    def write(name="net.onnx", *, shape=("N", 3, 112, 112), opset=13, scales_itself=False, **extra):
        kind = extra.get("kind", TensorProto.FLOAT)
        constants = {
            "offset": np.array([127.5 if scales_itself else 0], np.float32),
            "gain": np.array([1 / 128 if scales_itself else 1], np.float32),
            "rows": np.array([shape[0] if isinstance(shape[0], int) else -1, FEATURES]),
            "weights": WEIGHTS,
            "bias": extra.get("bias", -pooled((faces - 127.5) / 128).mean(axis=0) @ WEIGHTS),
        }
        nodes = [
            helper.make_node("Cast", ["face"], ["floats"], to=TensorProto.FLOAT),
            helper.make_node("Sub", ["floats", "offset"], ["centred"]),
            helper.make_node("Mul", ["centred", "gain"], ["scaled"]),
            helper.make_node(
                "AveragePool", ["scaled"], ["cells"], kernel_shape=[8, 8], strides=[8, 8]
            ),
            helper.make_node("Reshape", ["cells", "rows"], ["flat"]),
            helper.make_node("Gemm", ["flat", "weights", "bias"], ["embedding"]),
        ]
        output = extra.get("output", "embedding")
        graph = helper.make_graph(
            nodes,
            "toy",
            [helper.make_tensor_value_info("face", kind, shape)],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, [shape[0], 64])],
            [numpy_helper.from_array(value, key) for key, value in constants.items()],
        )
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=7
        )
        onnx.save(model, tmp_path / name)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shape": (1, 3, 112, 112)},
        {"shape": (4, 3, 112, 112), "opset": 11},
        {"shape": ("N", 3, "H", "W"), "opset": 21},
        {"opset": 8},
        {"kind": TensorProto.DOUBLE},
        {"scales_itself": True},
    ],
    ids=str,
)
def test_a_network_gives_the_same_vectors_however_it_was_exported(network, faces, options):
    bgr = np.random.default_rng(1).uniform(0, 255, (3, 112, 112, 3)).astype(np.float32)
    centre = pooled((faces - 127.5) / 128).mean(axis=0)
    expected = (pooled((bgr[..., ::-1] - 127.5) / 128) - centre) @ WEIGHTS
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)

    stored = export(load_embedder(network(**options)).empty())

    assert unpack(stored, "model").load().run(bgr)[0] == pytest.approx(expected, abs=1e-4)


def test_sface_is_aligned_and_fed_as_opencv_does_it(network, eileen):
    path = network(SFACE_FILE, shape=(1, 3, 112, 112), opset=11, scales_itself=True)
    with Finder() as finder:
        landmarks = finder.find(BgrPicture(eileen))[0]
    opencv = cv2.FaceRecognizerSF.create(str(path), "")
    row = np.array([*landmarks.box, *landmarks.points.ravel(), 1], np.float32)
    aligned = opencv.alignCrop(eileen, row)
    expected = opencv.feature(aligned)[0]

    model = load_embedder(path).empty().load()
    ours = crop(BgrPicture(eileen), landmarks.points, model.recipe.geometry, grey=False)

    assert np.abs(ours.astype(int) - aligned).mean() < 1
    embedding = model.run(ours[None].astype(np.float32))[0][0]
    assert embedding @ expected / np.linalg.norm(expected) > 0.9999


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": ("N", 3, 160, 160)}, "it takes Nx3x160x160"),
        ({"shape": (1, 112, 112, 3)}, "it takes 1x112x112x3"),
        ({"kind": TensorProto.UINT8}, "it takes uint8"),
        ({"output": "cells"}, "it gives 1x3x14x14"),
        ({"opset": 99}, "cannot use"),
        ({"bias": np.full(64, 1e6, np.float32)}, "would name strangers"),
        ({"bias": np.full(64, np.nan, np.float32)}, "would name strangers"),
    ],
)
def test_a_network_of_another_kind_is_refused_in_one_line(network, options, message):
    with pytest.raises(EdgefaceError, match=message) as refusal:
        load_embedder(network(**options))
    assert "\n" not in str(refusal.value)


def test_files_that_are_no_network_are_refused(tmp_path, network, grace_model):
    cut, empty = tmp_path / "cut.onnx", tmp_path / "empty.onnx"
    cut.write_bytes(network().read_bytes()[:5000])
    empty.touch()
    for path, message in [
        (tmp_path / "absent.onnx", "cannot read"),
        (tmp_path, "cannot read"),
        (cut, "not a whole ONNX file"),
        (empty, "it takes no input"),
        (grace_model, "is an edgeface model"),
    ]:
        with pytest.raises(EdgefaceError, match=message):
            load_embedder(path)


def test_sface_comes_from_the_hub_or_the_error_says_how_to_get_it(network, monkeypatch):
    path = network(SFACE_FILE, scales_itself=True)
    hub = {(embedder.SFACE_REPOSITORY, SFACE_FILE): str(path)}
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *key: hub[key])
    assert load_embedder("sface").info.id == load_embedder(path).info.id

    hub.clear()
    with pytest.raises(EdgefaceError, match=f"fetch {SFACE_FILE}"):
        load_embedder("sface")

    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(EdgefaceError, match=r"\[sface\]"):
        load_embedder("sface")


def test_a_real_embedder_names_grace_in_the_dark_and_not_eileen(data, tmp_path, grace, eileen):
    (tmp_path / "photos").mkdir()
    cv2.imwrite(str(tmp_path / "photos" / "Grace.png"), grace)
    model = tmp_path / "model.onnx"
    edgeface.train(tmp_path / "photos", model, embedder=data / "nets" / "mobilefacenet.onnx")

    assert [face.name for face in edgeface.identify(grace[:, ::-1] // 6, model)] == ["Grace"]
    assert [face.state for face in edgeface.identify(eileen, model)] == ["stranger"]
