"""The nodes that score embeddings against templates. Every score in edgeface comes from them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from edgeface.arrays import Floats, unit
from edgeface.model.cohort import Cohort
from edgeface.model.graph_builder import GraphBuilder, Operand, batch_of, model_of
from edgeface.model.metadata import EncoderInfo
from edgeface.model.normalisation import Conditions, Normalisation
from edgeface.model.session import open_session

# A face nearer to an example of "not this person" than to the person loses this multiple of the
# difference. Twice takes the example's next photo below any threshold.
REJECTION = 2
# A baseline lies this many standard deviations above a face's mean cosine with the cohort.
_DEVIATIONS = 2.6
# Keeps the score finite with a network to which all faces look alike.
_HIGHEST_BASELINE = 0.95
# The site's mean cosine is taken as if this many more people had the usual one. So two relatives
# who are enrolled alone do not count as a whole site of lookalikes.
_USUAL_PEOPLE = 2


class Templates(NamedTuple):
    """The people whom faces are scored against, as tensors."""

    # Dimensions x people: the sum of each one's views.
    sums: Operand
    # For each person, what their variety adds.
    offsets: Operand
    # For each person, their weight in the site's mean cosine.
    site_weights: Operand


def site_weights(people: int) -> Floats:
    return np.full(people, 1 / (people - 1 + _USUAL_PEOPLE), np.float32)


def add_scale(graph: GraphBuilder, encoder: EncoderInfo) -> None:
    """From `embedding` to `scale`: what the cohort multiplies each face's distances by."""
    if cohort := encoder.normalisation.cohort:
        baseline = _baseline(graph, "embedding", cohort)
    else:
        baseline = graph.add("MatMul", "embedding", np.zeros((encoder.dimensions, 1), np.float32))
    scale = _scale(graph, baseline, encoder.normalisation)
    graph.add("Reshape", scale, np.array([-1]), output="scale")


def add_scores(graph: GraphBuilder, people: Templates, encoder: EncoderInfo) -> str:
    """From `embedding` to scores of faces x people.

    A score is 1 less the cosine distance, scaled by how far from 1 the pair's baseline lies.
    onnxruntime folds all that concerns only constants when it loads the file.
    """
    add, normalisation = graph.add, encoder.normalisation
    directions = add("LpNormalization", people.sums, axis=0)
    cosines = add("MatMul", "embedding", directions)
    distances = add("Sub", add("Sub", 1, people.offsets), cosines)
    if normalisation.conditions:
        stretch = _stretch(graph, people.sums, normalisation.conditions, encoder.dimensions)
        distances = add("Mul", distances, stretch)
    if cohort := normalisation.cohort:
        of_faces = _baseline(graph, "embedding", cohort)
        of_people = add("Transpose", _baseline(graph, add("Transpose", directions), cohort))
        in_cohort = add("Add", add("Mul", of_faces, 0.5), add("Mul", of_people, 0.5))
        # A face that is like everyone else who is enrolled shares their camera, or their looks.
        excess = add("Sub", cosines, normalisation.usual_site_cosine)
        of_all = add("MatMul", excess, add("Reshape", people.site_weights, np.array([-1, 1])))
        of_others = add("Sub", of_all, add("Mul", excess, people.site_weights))
        at_site = add("Add", of_others, normalisation.usual_baseline)
        scale = _scale(graph, add("Max", in_cohort, at_site), normalisation)
        distances = add("Mul", distances, scale)
    return add("Sub", 1, distances)


def _baseline(graph: GraphBuilder, rows: str, cohort: Cohort) -> str:
    """The cosine with each of these unit vectors that few people of the cohort exceed.

    It is a column. onnxruntime miscomputes a transposed matrix times a plain vector.
    """
    add, axes = graph.add, cohort.axes.values
    along = add("MatMul", rows, axes)
    # ReduceSum would do, but its form differs between operator sets.
    variance = add("MatMul", add("Mul", along, along), np.ones((axes.shape[1], 1), np.float32))
    mean = add("MatMul", rows, cohort.mean.values[:, None])
    return add("Add", mean, add("Mul", add("Sqrt", variance), _DEVIATIONS))


def _scale(graph: GraphBuilder, baseline: str, normalisation: Normalisation) -> str:
    room = graph.add("Sub", 1, graph.add("Min", baseline, _HIGHEST_BASELINE))
    return graph.add("Div", 1 - normalisation.usual_baseline, room)


def _stretch(
    graph: GraphBuilder, sums: Operand, conditions: Conditions, dimensions: int
) -> Operand:
    add, start = graph.add, dimensions - conditions.dimensions
    face, person = (
        add("Slice", rows, *np.array([[start], [dimensions], [axis]]))
        for rows, axis in (("embedding", 1), (sums, 0))
    )
    cosines = add("MatMul", add("LpNormalization", face), add("LpNormalization", person, axis=0))
    alike = add("Relu", cosines)
    # Horner's rule, in the square.
    square = add("Mul", alike, alike)
    stretch: Operand = conditions.stretch[-1]
    for coefficient in reversed(conditions.stretch[:-1]):
        stretch = add("Add", add("Mul", stretch, square), coefficient)
    return stretch


def add_rejections(graph: GraphBuilder, scores: str, sums: Floats, rejected: list[Floats]) -> str:
    """Lower a person's score for faces that are more like one of their rejected examples."""
    rows = [row for row, examples in enumerate(rejected) if len(examples)]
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
        self.thresholds, self._normalisation = encoder.thresholds, encoder.normalisation
        graph = GraphBuilder()
        people = Templates(graph.add("Transpose", "sums"), "offsets", "site_weights")
        scores = add_scores(graph, people, encoder)
        add_scale(graph, encoder)
        row = [encoder.dimensions]
        shapes = {"embedding": row, "sums": row, "offsets": [], "site_weights": []}
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, *shape])
            for name, shape in shapes.items()
        ]
        model = model_of(graph.graph(inputs, [batch_of(scores, "people"), batch_of("scale")]))
        self._session = open_session(model.SerializeToString())

    def __call__(self, embeddings: Floats, sums: Floats, views: NDArray[np.int_]) -> Floats:
        """Faces x people, given the sum and the number of each person's views."""
        return self._run(embeddings, sums, views, site_weights(len(sums)))[0]

    def each_alone(self, embeddings: Floats, sums: Floats, views: NDArray[np.int_]) -> Floats:
        """As if each were the only one enrolled. For templates that may all be of one person."""
        return self._run(embeddings, sums, views, np.zeros(len(sums), np.float32))[0]

    def scales(self, embeddings: Floats) -> Floats:
        """A model's `scale` output."""
        return self._run(embeddings, embeddings[:1], np.ones(1, np.int_), site_weights(1))[1]

    def _run(
        self, embeddings: Floats, sums: Floats, views: NDArray[np.int_], weights: Floats
    ) -> list[Floats]:
        offsets = self._normalisation.offsets(sums, views)
        given = {"embedding": embeddings, "sums": sums, "offsets": offsets, "site_weights": weights}
        return list(self._session.run(None, given))
