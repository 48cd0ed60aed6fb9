import warnings

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import edgeface
from edgeface.encoders.pretrained import load_embedder, mean_faces
from edgeface.errors import EdgefaceError
from edgeface.model.graph_builder import GraphBuilder
from edgeface.model.model_file import export, unpack
from edgeface.model.scoring import Scorer
from tools.support.peer import MOBILEFACENET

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


def fed_otherwise(source, path, operator, *constants, **attributes):
    """The real network behind a step that undoes another convention."""
    model = onnx.load(source)
    name, model.graph.input[0].name = model.graph.input[0].name, "given"
    graph = GraphBuilder("undo/")
    graph.add(operator, "given", *constants, output=name, **attributes)
    model.graph.node.insert(0, graph.nodes[0])
    model.graph.initializer.extend(graph.constants)
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    ("name", "step", "attributes"),
    [
        (
            "zero_to_one.onnx",
            ["BatchNormalization", *np.float32([[255 / 128], [0], [0.5], [1]]).repeat(3, 1)],
            {},
        ),
        ("adaface_ir18.onnx", ["Gather", np.array([2, 1, 0])], {"axis": 1}),
    ],
)
def test_a_real_network_is_fed_as_it_was_trained(data, tmp_path, eileen, name, step, attributes):
    face = cv2.resize(eileen[40:190, 150:300], (112, 112))[None].astype(np.float32)
    plain, other = (
        load_embedder(path).empty().load().run(face)[0]
        for path in (
            MOBILEFACENET,
            fed_otherwise(MOBILEFACENET, tmp_path / name, *step, **attributes),
        )
    )
    assert other == pytest.approx(plain, abs=1e-3)


def test_the_zoos_batch_norm_with_spatial_0_is_taken(network, faces):
    path = network(opset=8)
    expected = load_embedder(path).empty().load().run(faces)[0]
    neutral = np.float32([[1], [0], [0], [1]]).repeat(3, 1)
    fed_otherwise(path, path, "BatchNormalization", *neutral, spatial=0)
    assert load_embedder(path).empty().load().run(faces)[0] == pytest.approx(expected, abs=1e-3)


def test_a_network_to_which_all_faces_are_more_alike_names_no_stranger(network, faces):
    vectors = pooled((faces - 127.5) / 128) @ WEIGHTS
    bias = 2.5 * vectors.std(axis=0).mean() - vectors.mean(axis=0)
    encoder = load_embedder(network(bias=bias))
    embeddings, accept = (
        encoder.empty().load().run(faces)[0],
        encoder.info.thresholds.accept_score(),
    )
    enrolled, strangers = embeddings[:1], embeddings[1:]
    scores = Scorer(encoder.info)(strangers, enrolled, np.ones(1, int))
    assert np.median(strangers @ enrolled.T) > accept > np.median(scores)


def test_the_same_network_wrapped_by_another_release_keeps_its_enrolments(
    network, photos, model, eileen_jpg
):
    edgeface.enroll("Eileen", eileen_jpg, model=model, embedder=network(shape=(1, 3, 112, 112)))
    report = edgeface.train(photos, model, embedder=network())
    assert [(p.name, p.enrolled_views) for p in report.people] == [("Eileen", 1), ("Grace", 0)]


def test_a_provider_that_cannot_start_is_refused(grace_model, monkeypatch):
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: listed)
    with (
        warnings.catch_warnings(action="ignore"),
        pytest.raises(EdgefaceError, match="cannot start"),
    ):
        edgeface.Model.open(grace_model, provider="cuda")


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


def test_a_real_embedder_names_grace_in_the_dark_and_not_eileen(data, tmp_path, grace, eileen):
    (tmp_path / "photos").mkdir()
    cv2.imwrite(str(tmp_path / "photos" / "Grace.png"), grace)
    model = tmp_path / "model.onnx"
    edgeface.train(tmp_path / "photos", model, embedder=data / "nets" / "mobilefacenet.onnx")

    assert [face.name for face in edgeface.identify(grace[:, ::-1] // 6, model)] == ["Grace"]
    assert [face.state for face in edgeface.identify(eileen, model)] == ["stranger"]
