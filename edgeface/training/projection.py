"""The paper's encoder as an ONNX graph: mask the pixels, project them, scale to unit length."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from edgeface.training.export import IR_VERSION, OPSET
from edgeface.training.lda import Discriminant, Indices
from edgeface.vision.crop import Geometry
from edgeface.vision.sighting import Floats

# Pixels by which to follow a stranger from frame to frame. Chance moves their cosine by 1 / 16.
REST_DIMENSIONS = 256


def projection_graph(
    geometry: Geometry, mask: Indices, discriminant: Discriminant, typical: Floats | None = None
) -> onnx.ModelProto:
    """An embedding is the direction of the face's features, as in the paper.

    Among a few features every stranger points at somebody. So, given the masked pixels of a
    `typical` face, more coordinates carry the length of all that the features leave unexplained.
    Templates are zero there, which makes a score the cosine between the whole masked face and a
    person. They point the way in which evenly spaced pixels depart from the typical, by which a
    tracker can tell one stranger from the next.
    """
    constants: dict[str, NDArray[Any]] = {
        "mask": mask.astype(np.int64),
        "one": np.ones(1, np.int64),
        "mean": discriminant.mean.astype(np.float32),
        "vectors": discriminant.vectors.astype(np.float32),
    }
    nodes = [
        _node("Flatten", ["face"], "pixels"),
        # A mask for each face, since GatherElements takes a tenth of the time of Gather.
        _node("Shape", ["face"], "count", end=1),
        _node("Concat", ["count", "one"], "column", axis=0),
        _node("Expand", ["mask", "column"], "masks"),
        _node("GatherElements", ["pixels", "masks"], "selected", axis=1),
        _node("Sub", ["selected", "mean"], "centred"),
        _node("MatMul", ["centred", "vectors"], "features"),
    ]
    if typical is not None:
        constants["spaced"] = np.linspace(0, len(mask) - 1, REST_DIMENSIONS).astype(np.int64)
        constants["typical"] = typical[constants["spaced"]]
        nodes += [
            _node("ReduceSumSquare", ["centred"], "energy", axes=[1]),
            _node("ReduceSumSquare", ["features"], "explained", axes=[1]),
            _node("Sub", ["energy", "explained"], "difference"),
            _node("Relu", ["difference"], "unexplained"),
            _node("Sqrt", ["unexplained"], "rest_length"),
            _node("Gather", ["selected", "spaced"], "sample", axis=1),
            _node("Sub", ["sample", "typical"], "departure"),
            _node("LpNormalization", ["departure"], "rest_direction"),
            _node("Mul", ["rest_direction", "rest_length"], "rest"),
            _node("Concat", ["features", "rest"], "whole", axis=1),
        ]
    nodes.append(_node("LpNormalization", [nodes[-1].output[0]], "embedding"))
    graph = helper.make_graph(
        nodes,
        "fit",
        [_batch("face", geometry.height, geometry.width)],
        [_batch("embedding", len(discriminant.eigenvalues) + len(constants.get("spaced", ())))],
        [numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def _node(operator: str, inputs: list[str], output: str, **attributes: Any) -> onnx.NodeProto:
    return helper.make_node(operator, inputs, [output], output, **attributes)


def _batch(name: str, *shape: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["faces", *shape])
