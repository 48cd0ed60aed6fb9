"""What the looks at one face add up to. Its constants were tuned on talking-head clips."""

import math
from collections import deque

import numpy as np

from edgeface.model.thresholds import Match
from edgeface.vision.sighting import Floats

# A look's weight falls by e in this time.
_MEMORY_S = 1.5
# A look stands for the time since the last, within these bounds, so a burst counts as one moment.
_LEAST_SPAN_S, _MOST_SPAN_S = 0.04, 0.5
# Support is clipped, so that one freak look cannot outvote the rest.
_LEAST_SUPPORT, _MOST_SUPPORT = -1, 2

# A name needs this many of the latest looks to give it, and this mean support from all.
_NAMING_LOOKS, _LATEST_LOOKS = 3, 4
_NAMING_SUPPORT = 0.8
# Calling someone a stranger, or taking a name back, needs this many looks over this long.
_REFUTING_LOOKS = 4
_REFUTING_S = 1.0
# It also needs this much weight in all, which the poorest usable views take 4 s to gather.
_REFUTING_WEIGHT = 0.35
# A name was right in its time if its support, less all against it, is worth this many good seconds.
_BORNE_OUT_S = 1.0


class Evidence:
    """Gathers usable looks, the ones that match nobody as much as the ones that match."""

    def __init__(self, refuting_s: float = _REFUTING_S) -> None:
        self._refuting_s = refuting_s
        self.latest: deque[Match] = deque(maxlen=_LATEST_LOOKS)
        self.looks = 0
        self.score: float | None = None
        self._support: Floats = np.zeros(1, np.float32)
        self._weight = 0.0
        self._first_s = self._last_s = self._last_known_s = -math.inf
        # Never fades, so it tells whether the visit as a whole bore a name out.
        self._visit_support: Floats = np.zeros(1, np.float32)

    def add(self, time_s: float, match: Match) -> None:
        elapsed_s = time_s - self._last_s if self.looks else 0
        weight = match.weight * min(max(elapsed_s, _LEAST_SPAN_S), _MOST_SPAN_S)
        self._weight = self._weight * math.exp(-elapsed_s / _MEMORY_S) + weight
        share = weight / self._weight
        support = np.clip(match.support, _LEAST_SUPPORT, _MOST_SUPPORT)
        self._support = self._support + share * (support - self._support)
        self._visit_support = self._visit_support + weight * support
        if match.score is not None:
            earlier = self.score or 0
            self.score = earlier + share * (match.score - earlier)
        if not self.looks:
            self._first_s = time_s
        if match.state == "known":
            self._last_known_s = time_s
        self._last_s = time_s
        self.looks += 1
        self.latest.append(match)

    @property
    def promising(self) -> bool:
        """Whether a few more looks like the last would give a name."""
        return bool(self.latest) and self.latest[-1].state == "known"

    def named_row(self) -> int | None:
        """The gallery row of the person that the evidence names, if it names one."""
        if not self.promising or (row := self.latest[-1].best) is None:
            return None
        agreeing = sum(match.state == "known" and match.best == row for match in self.latest)
        return row if agreeing >= _NAMING_LOOKS and self._support[row] >= _NAMING_SUPPORT else None

    def matches_nobody(self) -> bool:
        return (
            self._long_enough()
            and self._last_s - self._last_known_s > 2 * _MEMORY_S
            and all(match.state == "stranger" for match in self.latest)
            and bool(np.all(self._support < 0))
        )

    def refutes(self, row: int) -> bool:
        """Whether the evidence has turned against the name that it gave."""
        return (
            self._long_enough()
            and all(match.support[row] < 0 for match in self.latest)
            and bool(self._support[row] < 0)
        )

    def bore_out(self, row: int) -> bool:
        return bool(self._visit_support[row] >= _BORNE_OUT_S)

    def _long_enough(self) -> bool:
        return (
            self.looks >= _REFUTING_LOOKS
            and self._last_s - self._first_s >= self._refuting_s
            and self._weight >= _REFUTING_WEIGHT
        )
