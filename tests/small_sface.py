"""A network of SFace's shape with random weights, small enough to make in a test.

Like the published file, it stores its weights on 8 bits in blocks, lists them among its inputs,
and takes one face at a time.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper

from edgeface.model.graph_builder import GraphBuilder
from edgeface.model.session import open_session

# Each convolution's output channels, side and stride, and whether it is depthwise.
LAYERS = [(16, 3, 2, False), (16, 3, 2, True), (32, 1, 1, False), (32, 3, 2, True)]
LAYERS += [(32, 1, 1, False), (32, 3, 2, True), (16, 1, 1, False)]
BLOCK, DIMENSIONS = 16, 128
# The length of SFace's vector for a clear face.
STRENGTH = 12.3
# Random layers have longer tails than trained ones, and would not fit the 8-bit ranges unscaled.
SCALE = 0.6


def small_sface(faces):
    """Its batch norms are fitted to these BGR crops, as training would leave them."""
    graph, rng = GraphBuilder(), np.random.default_rng(0)
    rgb = np.ascontiguousarray(faces[..., ::-1].transpose(0, 3, 1, 2))

    def network(output, batch=1):
        return helper.make_model(
            graph.graph(
                [helper.make_tensor_value_info("data", TensorProto.FLOAT, [batch, 3, 112, 112])],
                [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            ),
            opset_imports=[helper.make_opsetid("", 21)],
            ir_version=10,
        )

    def weights(*shape):
        levels = rng.integers(-127, 128, (shape[0], int(np.prod(shape[1:]))), np.int8)
        blocks = shape[0], -(-levels.shape[1] // BLOCK)
        steps = rng.uniform(0.005, 0.01, blocks).astype(np.float32)
        zeros = rng.integers(-9, 10, blocks, np.int8)
        flat = graph.add("DequantizeLinear", levels, steps, zeros, axis=1, block_size=BLOCK)
        return graph.add("Reshape", flat, np.array(shape))

    def batch_norm(maps, scale=SCALE):
        [seen] = open_session(network(maps, "N").SerializeToString()).run(None, {"data": rgb})
        over, count = (0, *range(2, seen.ndim)), seen.shape[1]
        learnt = rng.uniform(0.8, 1.1, count) * scale, rng.normal(0, 0.2, count)
        constants = np.float32([*learnt, seen.mean(over), seen.var(over)])
        return graph.add("BatchNormalization", maps, *constants, epsilon=1e-3)

    maps, channels = graph.add("Mul", graph.add("Sub", "data", 127.5), 1 / 128), 3
    for count, side, stride, depthwise in LAYERS:
        group = channels if depthwise else 1
        kernel = weights(count, channels // group, side, side)
        maps = graph.add(
            "Conv", maps, kernel, group=group, pads=[side // 2] * 4, strides=[stride] * 2
        )
        # As in SFace, some slopes are negative and some are above 1.
        slopes = rng.permutation(np.linspace(-0.2, 1.3, count, dtype=np.float32))
        maps, channels = graph.add("PRelu", batch_norm(maps), slopes.reshape(-1, 1, 1)), count
    flat, bias = graph.add("Flatten", batch_norm(maps)), np.float32(rng.normal(size=DIMENSIONS))
    dense = graph.add("Gemm", flat, weights(DIMENSIONS, channels * 7 * 7), bias, transB=1)
    model = network(batch_norm(dense, STRENGTH / DIMENSIONS**0.5))
    model.graph.input.extend(
        helper.make_tensor_value_info(each.name, each.data_type, each.dims)
        for each in model.graph.initializer
    )
    return onnx.shape_inference.infer_shapes(model)
