"""Some of one person's views, as a model keeps them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edgeface.arrays import Floats


@dataclass(frozen=True, slots=True)
class ViewSet:
    """A row for each view, so that any one can be taken out."""

    vectors: Floats
    # How many views each row sums. Model format 1 kept only sums, and every later row is one view.
    counts: NDArray[np.int64]
    # The poorness of each view, from 0 to 1.
    drops: Floats
    # Text that says where each came from, or is empty.
    sources: NDArray[np.object_]

    @classmethod
    def of(
        cls,
        vectors: Floats,
        drops: Sequence[float] | None = None,
        sources: Sequence[str] | None = None,
    ) -> Self:
        each = np.zeros(len(vectors)) if drops is None else np.array(drops)
        origins = np.array([""] * len(vectors) if sources is None else sources, object)
        return cls(vectors, np.ones(len(vectors), np.int64), each.astype(np.float32), origins)

    @classmethod
    def joined(cls, sets: Sequence["ViewSet"]) -> Self:
        return cls(
            np.concatenate([each.vectors for each in sets]),
            np.concatenate([each.counts for each in sets]),
            np.concatenate([each.drops for each in sets]),
            np.concatenate([each.sources for each in sets]),
        )

    def __getitem__(self, rows: slice | Sequence[int] | NDArray[np.bool_]) -> "ViewSet":
        return ViewSet(self.vectors[rows], self.counts[rows], self.drops[rows], self.sources[rows])

    @property
    def ids(self) -> list[str]:
        """A digest of each vector, so that a view keeps its id whatever else changes."""
        return [hashlib.sha256(vector.tobytes()).hexdigest()[:32] for vector in self.vectors]

    @property
    def views(self) -> int:
        return int(self.counts.sum())

    @property
    def sum(self) -> Floats:
        return np.asarray(self.vectors.sum(axis=0), np.float32)


def agreement(sums: Floats, views: NDArray[np.int_]) -> Floats:
    """The mean cosine between each person's views, from their sum. It is 0 for one view."""
    pairs = np.maximum(views * (views - 1), 1)
    return np.asarray(((sums**2).sum(axis=1) - views) / pairs * (views > 1), np.float32)
