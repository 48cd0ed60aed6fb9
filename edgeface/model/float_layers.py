"""Turning a graph's 8-bit layers back into float layers, for providers other than the CPU.

Encoders are stored on integers, which suits onnxruntime's own CPU code. CUDA has no QLinearConv,
and OpenVINO runs it slowly and gives wrong results for the built-in encoder.
"""

from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from edgeface.model.graph_builder import GraphBuilder

# The first operator set in which Clip takes its limits as inputs.
_LEAST_OPSET = 11


class _Twin(NamedTuple):
    """The float tensor that holds what an integer tensor means: (integer - zero) * step."""

    name: str
    step: float = 1
    zero: int = 0


def on_floats(content: bytes) -> bytes:
    """The same model without the rounding. Integer layers of any other form stay as they are."""
    model = onnx.load_model_from_string(content)
    if any(o.domain == "" and o.version < _LEAST_OPSET for o in model.opset_import):
        return content
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    graph, twins = GraphBuilder("float/"), dict[str, _Twin]()
    for node in model.graph.node:
        twin = twins.get(node.input[0]) if node.input else None
        if twin and _gives_the_floats(node, twin):
            graph.add("Identity", twin.name, output=node.output[0])
            continue
        graph.nodes.append(node)
        if (twin or node.op_type == "QuantizeLinear") and stored.keys() >= {*node.input[1:]}:
            constants = [numpy_helper.to_array(stored[name]) for name in node.input[1:]]
            if new := _add_twin(graph, node, twin or _Twin(node.input[0]), constants):
                twins[node.output[0]] = new

    # An integer node goes once nothing reads its output.
    needed, kept = {output.name for output in model.graph.output}, []
    for node in reversed(graph.nodes):
        if node.output[0] in needed or node.output[0] not in twins:
            needed.update(node.input)
            kept.append(node)
    model.graph.ClearField("node")
    model.graph.node.extend(reversed(kept))
    model.graph.initializer.extend(graph.constants)
    rewritten: bytes = model.SerializeToString()
    return rewritten


def _gives_the_floats(node: onnx.NodeProto, twin: _Twin) -> bool:
    if node.op_type == "Cast":
        return (_attributes(node)["to"], twin.step, twin.zero) == (TensorProto.FLOAT, 1, 0)
    return node.op_type == "DequantizeLinear"


def _add_twin(
    graph: GraphBuilder, node: onnx.NodeProto, given: _Twin, constants: list[NDArray[Any]]
) -> _Twin | None:
    """Add float nodes that do this integer node's work, if it is of a form that we know."""
    match node.op_type, constants:
        case "QuantizeLinear", [step, zero] if step.size == 1 and step.dtype == np.float32:
            return _clipped(graph, given.name, step, zero)
        case "QLinearConv", [_, _, levels, steps, zeros, step, zero, offsets] if not zeros.any():
            kernel = levels * steps.reshape(-1, *[1] * (levels.ndim - 1))
            bias = (offsets * steps * given.step).astype(np.float32)
            maps = graph.add("Conv", given.name, kernel, bias, **_attributes(node))
            return _clipped(graph, maps, step, zero)
        case "MatMulInteger", [levels, zero] if zero.tolist() == given.zero:
            return _Twin(graph.add("MatMul", given.name, levels / np.float32(given.step)))
        case "Flatten" | "Transpose", []:
            return given._replace(name=graph.add(node.op_type, given.name, **_attributes(node)))
    return None


def _clipped(graph: GraphBuilder, floats: str, step: NDArray[Any], zero: NDArray[Any]) -> _Twin:
    """The integers' range is kept, because integer graphs use its lower end as their Relu."""
    twin, levels = _Twin(floats, step.item(), zero.item()), np.iinfo(zero.dtype)
    limits = ((level - twin.zero) * twin.step for level in (levels.min, levels.max))
    return twin._replace(name=graph.add("Clip", floats, *limits))


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}
