"""The nodes that score embeddings against templates. Every score in edgeface comes from them."""

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from edgeface.arrays import Floats, unit
from edgeface.model.graph_builder import GraphBuilder, Operand, batch_of, model_of
from edgeface.model.metadata import EncoderInfo
from edgeface.model.session import open_session

# A face nearer to an example of "not this person" than to the person loses this multiple of the
# difference. Twice takes the example's next photo below any bar.
REJECTION = 2


def add_scores(graph: GraphBuilder, sums: Operand, handicaps: Operand, encoder: EncoderInfo) -> str:
    """From `embedding`, and sums of dimensions x people, to scores of faces x people.

    onnxruntime folds all that concerns only constants when it loads the file.
    """
    add, conditions = graph.add, encoder.thresholds.conditions
    if conditions is None:
        return add(
            "Sub", add("MatMul", "embedding", add("LpNormalization", sums, axis=0)), handicaps
        )

    def cosines(start: int, end: int) -> str:
        face, person = (
            add("Slice", rows, *np.array([[start], [end], [axis]]))
            for rows, axis in (("embedding", 1), (sums, 0))
        )
        return add("MatMul", add("LpNormalization", face), add("LpNormalization", person, axis=0))

    split = encoder.dimensions - conditions.dimensions
    alike = add("Relu", cosines(split, encoder.dimensions))
    # Horner's rule, in the square.
    square = add("Mul", alike, alike)
    stretch: Operand = conditions.stretch[-1]
    for coefficient in reversed(conditions.stretch[:-1]):
        stretch = add("Add", add("Mul", stretch, square), coefficient)
    return add(
        "Sub", 1, add("Mul", add("Sub", add("Add", 1, handicaps), cosines(0, split)), stretch)
    )


def add_rejections(graph: GraphBuilder, scores: str, sums: Floats, rejected: list[Floats]) -> str:
    """Lower a person's score for faces that are more like one of their rejected examples."""
    rows = [row for row, examples in enumerate(rejected) if len(examples)]
    if not rows:
        return scores
    most = max(len(rejected[row]) for row in rows)
    # A dot product with one is how much nearer a face is to the example than to the person.
    leans = np.zeros((sums.shape[1], len(rows) + 1, most), np.float32)
    for column, row in enumerate(rows, 1):
        leans[:, column, : len(rejected[row])] = (rejected[row] - unit(sums[row])).T
    columns = np.zeros(len(rejected), np.int64)
    columns[rows] = range(1, len(rows) + 1)
    products = graph.add("MatMul", "embedding", REJECTION * leans.reshape(len(leans), -1))
    # MaxPool has the same form in every operator set, which ReduceMax has not.
    in_a_row = graph.add("Reshape", products, np.array([0, 1, -1]))
    worst = graph.add("MaxPool", in_a_row, kernel_shape=[most], strides=[most])
    each = graph.add("Gather", graph.add("Flatten", worst), columns, axis=1)
    return graph.add("Sub", scores, graph.add("Relu", each))


class Scorer:
    """A model's own scores, against templates that are in no model yet."""

    def __init__(self, encoder: EncoderInfo) -> None:
        self.thresholds = encoder.thresholds
        graph = GraphBuilder()
        scores = add_scores(graph, graph.add("Transpose", "sums"), "handicaps", encoder)
        inputs = [
            batch_of("embedding", encoder.dimensions),
            helper.make_tensor_value_info("sums", TensorProto.FLOAT, [None, encoder.dimensions]),
            helper.make_tensor_value_info("handicaps", TensorProto.FLOAT, [None]),
        ]
        model = model_of(graph.graph(inputs, [batch_of(scores, "people")]))
        self._session = open_session(model.SerializeToString())

    def __call__(self, embeddings: Floats, sums: Floats, views: NDArray[np.int_]) -> Floats:
        """Faces x people, given the sum and the number of each person's views."""
        handicaps = self.thresholds.handicaps(sums, views)
        given = {"embedding": embeddings, "sums": sums, "handicaps": handicaps}
        scores: Floats = self._session.run(None, given)[0]
        return scores
