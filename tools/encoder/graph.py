"""Building ONNX graphs from the compensated face, and moving parts of them to 8-bit integers."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from edgeface.model.runtime import open_session
from edgeface.training.export import IR_VERSION, OPSET
from edgeface.vision.sighting import Floats
from tools.encoder.layout import HEIGHT, MID_GREY, WIDTH

_BATCH = 8


class Graph:
    """Starts by masking the face. `masked` names the result, N x 1 x rows x columns around 0."""

    def __init__(self, mask: Floats) -> None:
        self.mask = mask
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, NDArray[Any]] = {"mask": mask}
        self._integer_nodes: list[str] = []
        centred = self.add("Sub", self.add("Mul", "face", "mask"), mask * MID_GREY)
        self.masked = self.add("Unsqueeze", centred, np.array([1]))

    def add(
        self, operator: str, *inputs: str | NDArray[Any], integer: bool = False, **attributes: Any
    ) -> str:
        """Append a node, whose array inputs become constants, and give its output's name."""
        name = f"{operator}{len(self._nodes)}"
        names = []
        for index, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{name}.{index}")
            if not isinstance(value, str):
                self._constants[names[-1]] = value
        self._nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        if integer:
            self._integer_nodes.append(name)
        return name

    def model(self, output: str, dimensions: int | str = "features") -> onnx.ModelProto:
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [output], ["embedding"])],
            "base",
            [helper.make_tensor_value_info("face", TensorProto.FLOAT, ["faces", HEIGHT, WIDTH])],
            [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["faces", dimensions])],
            [numpy_helper.from_array(value, name) for name, value in self._constants.items()],
        )
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def quantised(self, model: onnx.ModelProto, examples: Floats) -> onnx.ModelProto:
        """Put the nodes marked `integer` on 8 bits, with the ranges that these faces reach."""
        from onnxruntime.quantization import QuantType, quantize_static

        if not self._integer_nodes:
            return model
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "encoder.onnx"
            onnx.save(model, path)
            quantize_static(
                path,
                path,
                _Examples(examples),
                nodes_to_quantize=self._integer_nodes,
                activation_type=QuantType.QUInt8,
                per_channel=True,
                # With 8-bit weights, x86 processors without VNNI overflow and give other scores.
                reduce_range=True,
            )
            result = onnx.load(path)
        del result.graph.value_info[:], result.metadata_props[:]
        return result


def _batches(faces: Floats) -> Iterator[dict[str, Floats]]:
    return ({"face": faces[start : start + _BATCH]} for start in range(0, len(faces), _BATCH))


class _Examples:
    def __init__(self, faces: Floats) -> None:
        self._batches = _batches(faces)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._batches, None)


def run(model: onnx.ModelProto, faces: Floats) -> Floats:
    session = open_session(model.SerializeToString())
    return np.concatenate([session.run(None, batch)[0] for batch in _batches(faces)])
