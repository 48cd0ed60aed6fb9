"""The nodes of a model's graph that score embeddings against the gallery."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from edgeface.model.metadata import EncoderInfo
from edgeface.vision.sighting import Floats

# Every name in the gallery starts so, which is how it is taken off the encoder again.
GALLERY = "gallery/"


def scoring_nodes(
    folder: str, enrolled: str, encoder: EncoderInfo, handicaps: Floats
) -> list[NodeProto]:
    """From `embedding`, and two constants of dimensions x people, to `scores`.

    onnxruntime folds all that concerns only the constants when it loads the file.
    """
    nodes: list[NodeProto] = []

    def add(operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{GALLERY}{operator}{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(value: float | NDArray[Any]) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        return add("Constant", value=numpy_helper.from_array(array))

    def cosines(start: int, end: int) -> str:
        ends = constant(np.array([start])), constant(np.array([end]))
        face, person = (
            add("LpNormalization", add("Slice", rows, *ends, constant(np.array([axis]))), axis=axis)
            for rows, axis in (("embedding", 1), (sums, 0))
        )
        return add("MatMul", face, person)

    sums, conditions = add("Add", folder, enrolled), encoder.thresholds.conditions
    if conditions is None or not handicaps.size:
        plain = add("MatMul", "embedding", add("LpNormalization", sums, axis=0))
        # Some releases of onnxruntime drop arithmetic on an empty gallery, and its output with it.
        if handicaps.any():
            add("Sub", plain, constant(handicaps))
    else:
        split = encoder.dimensions - conditions.dimensions
        alike = add("Relu", cosines(split, encoder.dimensions))
        # Horner's rule, in the square.
        square, stretch = add("Mul", alike, alike), constant(conditions.stretch[-1])
        for coefficient in reversed(conditions.stretch[:-1]):
            stretch = add("Add", add("Mul", stretch, square), constant(coefficient))
        distance = add("Sub", constant(1 + handicaps), cosines(0, split))
        add("Sub", constant(1), add("Mul", distance, stretch))
    nodes[-1].output[0] = "scores"
    return nodes
