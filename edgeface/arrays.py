"""The kinds of NumPy array that the layers pass to each other."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

# 8 bits a channel: rows x columns for grey, and x 3 for BGR. OpenCV's stubs allow no closer type.
Pixels = NDArray[Any]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]

_Vectors = TypeVar("_Vectors", Floats, Doubles)


def unit(vectors: _Vectors) -> _Vectors:
    """Vectors of length 1 along the last axis. A zero vector stays zero, and so matches nothing."""
    lengths = np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return np.asarray(vectors / lengths, vectors.dtype)
