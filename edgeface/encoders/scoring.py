"""The nodes of a model's graph that score embeddings against the gallery."""

import numpy as np

from edgeface.arrays import Floats
from edgeface.encoders.graph_builder import GraphBuilder, Operand
from edgeface.model.metadata import EncoderInfo

# Every name in the gallery starts so, which is how it is taken off the encoder again.
GALLERY = "gallery/"


def add_scoring(graph: GraphBuilder, sums: str, encoder: EncoderInfo, handicaps: Floats) -> None:
    """From `embedding`, and a constant of dimensions x people, to `scores`.

    onnxruntime folds all that concerns only the constants when it loads the file.
    """
    add, conditions = graph.add, encoder.thresholds.conditions

    def cosines(start: int, end: int) -> str:
        face, person = (
            add(
                "LpNormalization",
                add("Slice", rows, *np.array([[start], [end], [axis]])),
                axis=axis,
            )
            for rows, axis in (("embedding", 1), (sums, 0))
        )
        return add("MatMul", face, person)

    if conditions is None or not handicaps.size:
        plain = add("MatMul", "embedding", add("LpNormalization", sums, axis=0))
        # Some releases of onnxruntime drop arithmetic on an empty gallery, and its output with it.
        if handicaps.any():
            add("Sub", plain, handicaps)
    else:
        split = encoder.dimensions - conditions.dimensions
        alike = add("Relu", cosines(split, encoder.dimensions))
        # Horner's rule, in the square.
        square = add("Mul", alike, alike)
        stretch: Operand = conditions.stretch[-1]
        for coefficient in reversed(conditions.stretch[:-1]):
            stretch = add("Add", add("Mul", stretch, square), coefficient)
        add("Sub", 1, add("Mul", add("Sub", 1 + handicaps, cosines(0, split)), stretch))
    graph.nodes[-1].output[0] = "scores"
