"""Replacing a network's slow operators with equal ones that onnxruntime runs faster."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from edgeface.encoders.graph_builder import GraphBuilder


def rewrite_for_speed(network: onnx.GraphProto) -> None:
    weights = {tensor.name: tensor for tensor in network.initializer}
    graph = GraphBuilder("rewritten/")
    for node in network.node:
        constants = [numpy_helper.to_array(weights[n]) for n in node.input if n in weights]
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if node.op_type == "PRelu" and constants and _is_per_channel(constants[-1]):
            _prelu(graph, node, constants[-1])
        elif (
            node.op_type == "DequantizeLinear"
            and len(constants) == 3
            and attributes.get("block_size")
        ):
            _dequantise(graph, node, constants, attributes.get("axis", 1), attributes["block_size"])
        else:
            graph.nodes.append(node)
    used = {name for node in graph.nodes for name in node.input}
    replaced = {name for node in network.node for name in node.input} - used
    kept = [tensor for tensor in network.initializer if tensor.name not in replaced]
    rewritten = helper.make_graph(
        graph.nodes, network.name, network.input, network.output, kept + graph.constants
    )
    network.CopyFrom(rewritten)


def _is_per_channel(slopes: NDArray[Any]) -> bool:
    return (
        slopes.dtype == np.float32 and slopes.size > 1 and slopes.shape[-3:] == (slopes.size, 1, 1)
    )


def _prelu(graph: GraphBuilder, node: onnx.NodeProto, slopes: NDArray[Any]) -> None:
    """PRelu(x) = a x + (1 - a) Relu(x). These keep the convolutions' fast memory layout."""
    below = graph.add("Mul", node.input[0], slopes)
    above = graph.add("Mul", graph.add("Relu", node.input[0]), 1 - slopes)
    graph.add("Add", below, above, output=node.output[0])


def _dequantise(
    graph: GraphBuilder, node: onnx.NodeProto, constants: list[NDArray[Any]], axis: int, block: int
) -> None:
    """Weights stored on 8 bits, as arithmetic that onnxruntime does once, when it loads the file.

    It would repeat DequantizeLinear for every face. Storing floats would make the file 4x as large.
    """
    levels, scales, zeros = (np.moveaxis(each, axis, -1) for each in constants)
    length, blocks = levels.shape[-1], scales.shape[-1]
    padded = np.pad(levels, [(0, 0)] * (levels.ndim - 1) + [(0, blocks * block - length)])
    in_blocks = graph.add("Cast", padded.reshape(*scales.shape, block), to=TensorProto.FLOAT)
    centred = graph.add("Sub", in_blocks, zeros[..., None].astype(np.float32))
    flat = graph.add(
        "Reshape", graph.add("Mul", centred, scales[..., None]), np.array(padded.shape)
    )
    cut = graph.add("Slice", flat, *np.array([[0], [length], [-1]]))
    order = list(range(levels.ndim - 1))
    order.insert(axis % levels.ndim, levels.ndim - 1)
    graph.add("Transpose", cut, output=node.output[0], perm=order)
