"""A pretrained face network in the encoder's slot."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, compose, helper, numpy_helper, version_converter

from edgeface.errors import EdgefaceError
from edgeface.model.metadata import METADATA_KEY
from edgeface.model.runtime import open_session
from edgeface.model.thresholds import Thresholds
from edgeface.training.export import IR_VERSION, OPSET, Encoder
from edgeface.vision.compensation import Raw
from edgeface.vision.crop import Geometry
from edgeface.vision.prepare import Recipe

_SIDE = 112
# The five points that ArcFace published, and that cv2.FaceRecognizerSF.alignCrop uses too.
ARCFACE_GEOMETRY = Geometry(
    width=_SIDE,
    height=_SIDE,
    anchors=(
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ),
    fit="similarity",
)
SFACE_REPOSITORY = "opencv/face_recognition_sface"
SFACE_FILE = "face_recognition_sface_2021dec.onnx"
# A model is one protobuf message, which cannot pass 2 GB, and the gallery needs room too.
MAX_NETWORK_BYTES = 1 << 30
_MAX_DIMENSIONS = 4096
_PREFIX = "embedder/"
_CONVENTION = "an embedder maps Nx3x112x112 float RGB to one vector for each face"

THRESHOLDS = Thresholds(name=0.45, per_decade=0.03, doubt=0.12, same_face=0.3)


@dataclass(frozen=True, slots=True)
class Levels:
    """A network wants (grey level - offset) * gain."""

    offset: float
    gain: float


ARCFACE_LEVELS = Levels(127.5, 1 / 128)
SFACE_LEVELS = Levels(0, 1)


def load_embedder(source: str | PathLike[str]) -> Encoder:
    """The encoder for "sface", or for an ONNX file."""
    path = _download_sface() if str(source) == "sface" else Path(source)
    network = _read(path)
    # SFace scales its own input, also when someone has fetched it by hand.
    is_sface = path.name.startswith("face_recognition_sface")
    graph = _wrap(network, SFACE_LEVELS if is_sface else ARCFACE_LEVELS, path)
    recipe = Recipe(geometry=ARCFACE_GEOMETRY, compensation=Raw(), colour=True)
    return Encoder.of(graph, "embedder", recipe, THRESHOLDS)


def _download_sface() -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise EdgefaceError(
            "--embedder sface needs huggingface_hub: pip install 'edgeface[sface]'"
        ) from error
    try:
        return Path(hf_hub_download(SFACE_REPOSITORY, SFACE_FILE))
    except Exception as error:  # The errors of the hub's HTTP client change with its version.
        raise EdgefaceError(
            f"cannot download SFace ({type(error).__name__}): fetch {SFACE_FILE} from the Hugging "
            f"Face repository {SFACE_REPOSITORY} yourself, and pass that file as --embedder"
        ) from error


def _read(path: Path) -> onnx.ModelProto:
    try:
        if path.stat().st_size > MAX_NETWORK_BYTES:
            raise EdgefaceError(f"the embedder {path} is over the limit of 1 GB: use a smaller one")
        network = onnx.load(path, format="protobuf")
    except OSError as error:
        raise EdgefaceError(
            f"cannot read the embedder {path} ({error.strerror}): give an ONNX file, or sface"
        ) from error
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise EdgefaceError(
            f"the embedder {path} is not a whole ONNX file: fetch it again, with any weights file"
        ) from error
    if any(entry.key == METADATA_KEY for entry in network.metadata_props):
        raise EdgefaceError(f"{path} is an edgeface model: --embedder takes a bare face network")
    return network


def _wrap(network: onnx.ModelProto, levels: Levels, path: Path) -> onnx.ModelProto:
    """Put the network between BGR crops and unit vectors, for batches of any size."""
    # Old exporters list the weights among the inputs, which stops onnxruntime from fusing them.
    weights = {tensor.name for tensor in network.graph.initializer}
    inputs = [value for value in network.graph.input if value.name not in weights]
    shapes = [[d.dim_value for d in value.type.tensor_type.shape.dim] for value in inputs]
    wanted = [3, _SIDE, _SIDE]
    if (
        [len(shape) for shape in shapes] != [4]
        or not network.graph.output
        or any(size > 0 and size != want for size, want in zip(shapes[0][1:], wanted, strict=True))
    ):
        found = " and ".join("x".join(str(s) if s > 0 else "N" for s in shape) for shape in shapes)
        raise EdgefaceError(f"{path} takes {found or 'no input'}: {_CONVENTION}")
    network.graph.ClearField("input")
    network.graph.input.extend(inputs)
    network.ir_version = max(network.ir_version, IR_VERSION)
    try:
        network = _modernise(network)
        dimensions = _probe(network, max(shapes[0][0], 1))
        return _join(network, levels, max(shapes[0][0], 0), dimensions)
    except Exception as error:  # Neither onnx's errors nor onnxruntime's have a base class.
        cause = str(error).strip().splitlines()[0][:200]
        raise EdgefaceError(f"cannot use {path} ({cause}): {_CONVENTION}") from error


def _modernise(network: onnx.ModelProto) -> onnx.ModelProto:
    """Raise an operator set that is too old for the nodes that we add."""
    opset = next(o.version for o in network.opset_import if o.domain in ("", "ai.onnx"))
    return version_converter.convert_version(network, OPSET) if opset < 11 else network


def _probe(network: onnx.ModelProto, batch: int) -> int:
    """The length of the network's vectors, found by running it, as declared shapes often lie."""
    face = network.graph.input[0]
    kind = helper.tensor_dtype_to_np_dtype(face.type.tensor_type.elem_type)
    if not np.issubdtype(kind, np.floating):
        raise ValueError(f"it takes {kind}")
    noise = np.random.default_rng(0).uniform(0, 1, (batch, 3, _SIDE, _SIDE)).astype(kind)
    vectors = open_session(network.SerializeToString()).run(None, {face.name: noise})[0]
    dimensions = int(vectors.size) // batch
    if (
        dimensions != max(vectors.shape[-vectors.ndim + 1 :])
        or not 32 <= dimensions <= _MAX_DIMENSIONS
    ):
        raise ValueError(f"it gives {'x'.join(map(str, vectors.shape))}")
    if not np.isfinite(vectors).all() or not vectors.any():
        raise ValueError("it gives vectors with no direction")
    return dimensions


def _join(network: onnx.ModelProto, levels: Levels, batch: int, dimensions: int) -> onnx.ModelProto:
    """`batch` is the number of faces that the network insists on, or 0."""
    inner = compose.add_prefix_graph(network.graph, _PREFIX)
    kind = inner.input[0].type.tensor_type.elem_type
    constants = {
        "to_rgb": np.array([2, 1, 0]),
        "offset": np.array(levels.offset, np.float32),
        "gain": np.array(levels.gain, np.float32),
        "rows": np.array([-1, dimensions]),
    }
    node = helper.make_node
    nodes = [
        node("Transpose", ["face"], ["planes"], perm=[0, 3, 1, 2]),
        node("Gather", ["planes", "to_rgb"], ["rgb"], axis=1),
        node("Sub", ["rgb", "offset"], ["centred"]),
        node("Mul", ["centred", "gain"], ["scaled"]),
    ]
    core = [
        node("Cast", ["batch" if batch else "scaled"], [inner.input[0].name], to=kind),
        *inner.node,
        node("Cast", [inner.output[0].name], ["outputs"], to=TensorProto.FLOAT),
        node("Reshape", ["outputs", "rows"], ["batch_vectors" if batch else "vectors"]),
    ]
    if batch:
        # A graph for a fixed batch often has that size in its reshapes, so it sees each face alone.
        constants |= {"full": np.array([batch, 3, _SIDE, _SIDE]), "first": np.array(0)}
        body = helper.make_graph(
            [
                node("Expand", ["one", "full"], ["batch"]),
                *core,
                node("Gather", ["batch_vectors", "first"], ["vector"]),
            ],
            "one_face",
            [helper.make_tensor_value_info("one", TensorProto.FLOAT, [3, _SIDE, _SIDE])],
            [helper.make_tensor_value_info("vector", TensorProto.FLOAT, [dimensions])],
            inner.initializer,
        )
        core = [node("Scan", ["scaled"], ["vectors"], body=body, num_scan_inputs=1)]
    graph = helper.make_graph(
        [*nodes, *core, node("LpNormalization", ["vectors"], ["embedding"], axis=1)],
        "embedder",
        [helper.make_tensor_value_info("face", TensorProto.FLOAT, ["faces", _SIDE, _SIDE, 3])],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["faces", dimensions])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()]
        + ([] if batch else list(inner.initializer)),
    )
    model = helper.make_model(
        graph,
        opset_imports=network.opset_import,
        ir_version=network.ir_version,
        functions=network.functions,
    )
    open_session(model.SerializeToString()).run(
        None, {"face": np.zeros((2, _SIDE, _SIDE, 3), np.float32)}
    )
    return model
