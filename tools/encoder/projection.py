"""From features to an embedding: a discriminant for each kind, and the two side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import onnx
from numpy.typing import NDArray

from edgeface.media.frame import Image
from edgeface.training.lda import Indices
from edgeface.training.views import direction
from edgeface.vision.compensation import Compensation
from edgeface.vision.sighting import Floats
from tools.encoder.graph import Graph, run
from tools.encoder.layout import LFW, MARGIN

DIMENSIONS = 256
# A studio person has up to 64 photos that differ only in light, and would crowd out all else.
_STUDIO_WEIGHT = 0.3
# A person's mean counts for no more than this many photos.
_MOST_PHOTOS = 4
_EXAMPLES = 300
# Strangers under one camera are the danger, and the studio sets are the only examples of them.
_STUDIO_EVENING = 2


@dataclass(frozen=True, slots=True)
class Branch:
    features: Callable[[Graph], str]
    dimensions: int
    # Added to the within-person variances, as a share of their mean.
    shrinkage: float
    # Its share of the score.
    share: float


@dataclass(frozen=True, slots=True)
class Fitting:
    crops: Sequence[Image]
    person: Indices
    studio: NDArray[np.bool_]

    @classmethod
    def read(cls, work: Path) -> "Fitting":
        stored = dict(np.load(work / "faces.npz"))
        files, chosen = np.split(stored["files"], stored["file_ends"][:-1]), ~stored["held_out"]
        patches = (cv2.imdecode(files[i], cv2.IMREAD_GRAYSCALE) for i in np.flatnonzero(chosen))
        return cls(
            [patch[MARGIN:-MARGIN, MARGIN:-MARGIN].copy() for patch in patches],
            np.unique(stored["person"][chosen], return_inverse=True)[1],
            stored["source"][chosen] != LFW,
        )


def discriminant(rows: Floats, fitting: Fitting, branch: Branch) -> tuple[Floats, Floats]:
    """The weights and offsets that whiten what varies within a person, and keep what tells most."""
    counts = np.bincount(fitting.person).astype(np.float32)
    centres = np.zeros((len(counts), rows.shape[1]), np.float32)
    np.add.at(centres, fitting.person, rows / counts[fitting.person, None])
    residuals = rows - centres[fitting.person]
    residuals[fitting.studio] *= _STUDIO_WEIGHT**0.5
    within = residuals.T @ residuals
    within *= len(within) / np.trace(within)
    within[np.diag_indices_from(within)] += branch.shrinkage
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    mean = rows.mean(axis=0)
    between = (centres - mean) * np.sqrt(np.minimum(counts, _MOST_PHOTOS))[:, None] @ whitening
    weights = whitening @ np.linalg.eigh(between.T @ between)[1][:, -branch.dimensions :]
    return weights.astype(np.float32), (-mean @ weights).astype(np.float32)


def fit_graph(
    branches: Sequence[Branch], mask: Floats, compensation: Compensation, fitting: Fitting
) -> onnx.ModelProto:
    faces = np.array([compensation.apply(crop) for crop in fitting.crops])
    examples = faces[:: max(len(faces) // _EXAMPLES, 1)]
    graph, parts, seen = Graph(mask), [], []
    for branch in branches:
        alone = Graph(mask)
        features = alone.quantised(alone.model(branch.features(alone)), examples)
        rows = (run(features, faces) + run(features, faces[..., ::-1])) / 2
        weights, offsets = discriminant(rows, fitting, branch)
        seen.append(direction(rows @ weights + offsets) * branch.share**0.5)
        projected = graph.add("Gemm", branch.features(graph), weights, offsets)
        unit = graph.add("LpNormalization", projected, axis=1)
        parts.append(graph.add("Mul", unit, np.array(branch.share**0.5, np.float32)))
    evening = _evening(np.hstack(seen), fitting)
    joined = graph.add("MatMul", graph.add("Concat", *parts, axis=1), evening)
    embedding = graph.add("LpNormalization", joined, axis=1)
    return graph.quantised(graph.model(embedding, evening.shape[1]), examples)


def _evening(embeddings: Floats, fitting: Fitting) -> Floats:
    """Turn down the directions that many faces share, such as a beard, or one studio's look.

    Otherwise those few decide the highest scores between strangers.
    """
    rows = embeddings * np.where(fitting.studio, _STUDIO_EVENING, 1)[:, None]
    variances, axes = np.linalg.eigh(rows.T @ rows)
    gains = (variances / variances.mean() + 1) ** -0.5
    return np.asarray((axes * gains)[:, -DIMENSIONS:], np.float32)
