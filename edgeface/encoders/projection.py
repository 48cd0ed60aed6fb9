"""The paper's encoder as an ONNX graph: mask the pixels, project them, scale to unit length."""

import numpy as np
import onnx

from edgeface.arrays import Floats, Indices
from edgeface.encoders.lda import Discriminant
from edgeface.model.graph_builder import GraphBuilder
from edgeface.vision.crop import Geometry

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
    graph = GraphBuilder()
    add, dimensions = graph.add, len(discriminant.eigenvalues)
    # A mask for each face, since GatherElements takes a tenth of the time of Gather.
    column = add("Concat", add("Shape", "face", end=1), np.ones(1, np.int64), axis=0)
    masks = add("Expand", graph.constant(mask.astype(np.int64), "mask"), column)
    selected = add("GatherElements", add("Flatten", "face"), masks, axis=1)
    centred = add("Sub", selected, discriminant.mean.astype(np.float32))
    features = add("MatMul", centred, discriminant.vectors.astype(np.float32))
    if typical is not None:
        energy, explained = (add("ReduceSumSquare", each, axes=[1]) for each in (centred, features))
        rest_length = add("Sqrt", add("Relu", add("Sub", energy, explained)))
        spaced = np.linspace(0, len(mask) - 1, REST_DIMENSIONS).astype(np.int64)
        departure = add("Sub", add("Gather", selected, spaced, axis=1), typical[spaced])
        rest = add("Mul", add("LpNormalization", departure), rest_length)
        features, dimensions = add("Concat", features, rest, axis=1), dimensions + REST_DIMENSIONS
    add("LpNormalization", features, output="embedding")
    return graph.encoder((geometry.height, geometry.width), dimensions)
