"""Sorting unnamed faces into groups of one person each. `python -m tools.grouping` measures it."""

import numpy as np

from edgeface.arrays import Floats, unit
from edgeface.model.metadata import EncoderInfo
from edgeface.model.thresholds import Thresholds
from edgeface.model.verdict import Match

# A face joins a group as it would be named in a gallery of the groups, but this much more surely,
# since one wrong face spoils a group. It was set on the calibration people.
_MARGIN = 0.03
# Groups last for weeks, so even the first ones will meet about this many strangers.
_LEAST_GROUPS = 100


def can_group(encoder: EncoderInfo) -> bool:
    """Only SFace has been measured to tell strangers apart from one view of each."""
    return encoder.network == "SFace"


def rise_of(match: Match, thresholds: Thresholds) -> float:
    """Grey and poor views of two people are more alike, and must clear a higher bar."""
    return thresholds.grey_rise * match.quality.greyness + match.view.cost * thresholds.doubt


class Groups:
    """Each group is known by a number, and stands for the sum of its faces."""

    def __init__(self, thresholds: Thresholds, numbers: list[int], vectors: Floats) -> None:
        self._thresholds = thresholds
        self._numbers, rows = (each.tolist() for each in np.unique(numbers, return_inverse=True))
        self._sums = np.zeros((len(self._numbers), vectors.shape[1]), np.float32)
        np.add.at(self._sums, rows, vectors)
        self._directions = unit(self._sums)

    def add(self, vector: Floats, rise: float, new_number: int) -> int:
        """The number of the group that this face joins, or else of the one that it begins."""
        scores = self._directions @ vector
        bar = self._thresholds.bar(max(len(scores), _LEAST_GROUPS)) + _MARGIN + rise
        if len(scores) and scores[row := int(scores.argmax())] >= bar:
            self._sums[row] += vector
            self._directions[row] = unit(self._sums[row])
            return int(self._numbers[row])
        self._numbers.append(new_number)
        self._sums = np.vstack([self._sums, vector])
        self._directions = np.vstack([self._directions, vector])
        return new_number
