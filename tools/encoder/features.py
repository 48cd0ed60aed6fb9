"""What a built-in encoder measures on the masked face. Each function adds its nodes to a graph."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from edgeface.arrays import Floats
from tools.encoder.graph import Graph
from tools.encoder.layout import MID_GREY

# Chosen on the held-out people, among wavelengths of 4 to 9 px and rectified or squared responses.
_WAVELENGTH_PX, _ENVELOPE_PX, _FILTER_PX = 5, 2.25, 8
_ORIENTATIONS = 8
# Energy below this, in grey levels squared, is noise and is not amplified.
_ENERGY_FLOOR = 9


def network(graph: Graph, weights: Mapping[str, Floats]) -> str:
    """The function of network.Network, summed over the face and its mirror image."""
    backwards = (np.array([value]) for value in (-1, np.iinfo(np.int32).min, 3, -1))
    both = graph.add("Concat", graph.masked, graph.add("Slice", graph.masked, *backwards), axis=0)
    layers = [name.removesuffix(".weight") for name in weights if name.endswith(".weight")]
    tile = math.isqrt(weights[f"{layers[0]}.weight"].shape[1])
    maps = skipped = graph.add("SpaceToDepth", both, blocksize=tile)
    for layer in layers:
        _, role, stride = layer.split(".")
        kernel = weights[f"{layer}.weight"] / np.float32(MID_GREY if layer == layers[0] else 1)
        strides, pads = [int(stride)] * 2, [kernel.shape[-1] // 2] * 4
        skipped = maps if role == "first" else skipped
        bias = weights[f"{layer}.bias"]
        maps = graph.add_integer("Conv", maps, kernel, bias, strides=strides, pads=pads)
        if role == "second":
            maps = graph.add_integer("Add", maps, skipped)
        maps = graph.add_integer("Relu", maps)
    flat = graph.add_integer("Flatten", maps)
    vectors = graph.add_integer("Gemm", flat, weights["project"].T.copy(), weights["offset"])
    halves = graph.add("Reshape", vectors, np.array([2, -1, len(weights["offset"])]))
    return graph.add("ReduceSum", halves, np.array([0]), keepdims=0)


def texture(graph: Graph) -> str:
    """Each orientation's share of the fine detail around each of 14 x 12 places.

    A share does not change with the light's strength, so it reads a shadowed cheek as it reads a
    lit one. The grid is symmetric, so a projection fitted to mirrored pairs needs no second pass.
    """
    responses = graph.add("Conv", _filled(graph), _gabor_filters(), strides=[2, 2], pads=[3] * 4)
    squares = graph.add("Mul", responses, responses)
    pooled = graph.add("AveragePool", squares, kernel_shape=[2, 2], strides=[2, 2])
    both_phases = np.tile(np.eye(_ORIENTATIONS, dtype=np.float32), 2)[:, :, None, None]
    energy = graph.add("Conv", pooled, both_phases)
    mean = np.full((1, _ORIENTATIONS, 1, 1), 1 / _ORIENTATIONS, np.float32)
    level = graph.add("Conv", energy, mean, np.array([_ENERGY_FLOOR], np.float32))
    shares = graph.add("Div", energy, level)
    cells = graph.add("AveragePool", shares, kernel_shape=[3, 3], strides=[2, 2])
    return graph.add("Flatten", graph.add("Sqrt", cells))


def shading(graph: Graph) -> str:
    """The middle of the face in 7 x 6 blocks, which show its light and pose more than who it is.

    The other features ignore mirroring, so this takes the halves' sum and their difference's size.
    """
    starts_ends_axes = np.array([[30, 20], [100, 80], [2, 3]])
    middle = graph.add("Slice", graph.masked, *starts_ends_axes)
    blocks = graph.add("AveragePool", middle, kernel_shape=[10, 10], strides=[10, 10])
    left, right = np.eye(6, dtype=np.float32)[:, :3], np.eye(6, dtype=np.float32)[:, :2:-1]
    even, odd = (graph.add("MatMul", blocks, halves) for halves in (left + right, left - right))
    return graph.add("Flatten", graph.add("Concat", even, graph.add("Abs", odd), axis=1))


def _filled(graph: Graph) -> str:
    """Each dropped pixel repeats the nearest kept one, or a hole's rim would pass for detail."""
    kept = graph.mask.astype(np.uint8)
    labels = cv2.distanceTransformWithLabels(
        1 - kept, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    nearest = np.flatnonzero(kept)[labels - 1].astype(np.int32)
    return graph.add("Gather", graph.add("Flatten", graph.masked), nearest[None], axis=1)


def _gabor_filters() -> Floats:
    y, x = np.mgrid[:_FILTER_PX, :_FILTER_PX] - (_FILTER_PX - 1) / 2
    envelope = np.exp(-(x**2 + y**2) / (2 * _ENVELOPE_PX**2))
    angles = np.arange(_ORIENTATIONS)[:, None, None] * np.pi / _ORIENTATIONS
    phases = (x * np.cos(angles) + y * np.sin(angles)) * 2 * np.pi / _WAVELENGTH_PX
    filters = np.concatenate([np.cos(phases), np.sin(phases)]) * envelope
    filters -= envelope * filters.sum(axis=(1, 2), keepdims=True) / envelope.sum()
    filters /= np.linalg.norm(filters, axis=(1, 2), keepdims=True)
    return np.asarray(filters[:, None], np.float32)
