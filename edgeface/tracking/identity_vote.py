"""Deciding who a track is, by a weighted vote of its recent matches.

A match votes with its `support` for each person: 1 or more names them, and below 0 rules them out.
The constants were tuned on talking-head clips.
"""

import math
from collections import deque

import numpy as np

from edgeface.arrays import Floats
from edgeface.model.verdict import Match

# A vote's weight falls by e in this time.
_MEMORY_S = 1.5
# A vote weighs the time since the last, within these bounds, so a burst counts as one moment.
_LEAST_SPAN_S, _MOST_SPAN_S = 0.04, 0.5
# Support is clipped, so that one freak match cannot outvote the rest.
_LEAST_SUPPORT, _MOST_SUPPORT = -1, 2

# A name needs this many of the latest matches to give it, and this mean support from all.
_NAMING_VOTES, _LATEST_VOTES = 3, 4
_NAMING_SUPPORT = 0.8
# Calling someone a stranger, or taking a name back, needs this many votes over this long.
_REFUTING_VOTES = 4
_REFUTING_S = 1.0
# It also needs this much weight in all, which the poorest usable views take 4 s to gather.
_REFUTING_WEIGHT = 0.35
# A name was right while it lasted if its net support adds up to this many seconds of good views.
_CONFIRMED_S = 1.0


class IdentityVote:
    """A usable view that matches nobody counts as much as one that matches somebody."""

    def __init__(self, refuting_s: float = _REFUTING_S) -> None:
        self._refuting_s = refuting_s
        self.latest: deque[Match] = deque(maxlen=_LATEST_VOTES)
        self.votes = 0
        self.score: float | None = None
        self._support: Floats = np.zeros(1, np.float32)
        self._weight = 0.0
        self._first_s = self._last_s = self._last_known_s = -math.inf
        # Never fades, so it tells whether the visit as a whole supported a name.
        self._visit_support: Floats = np.zeros(1, np.float32)

    def add(self, time_s: float, match: Match) -> None:
        elapsed_s = time_s - self._last_s if self.votes else 0
        weight = match.weight * min(max(elapsed_s, _LEAST_SPAN_S), _MOST_SPAN_S)
        self._weight = self._weight * math.exp(-elapsed_s / _MEMORY_S) + weight
        share = weight / self._weight
        support = np.clip(match.support, _LEAST_SUPPORT, _MOST_SUPPORT)
        self._support = self._support + share * (support - self._support)
        self._visit_support = self._visit_support + weight * support
        if match.score is not None:
            earlier = self.score or 0
            self.score = earlier + share * (match.score - earlier)
        if not self.votes:
            self._first_s = time_s
        if match.state == "known":
            self._last_known_s = time_s
        self._last_s = time_s
        self.votes += 1
        self.latest.append(match)

    @property
    def promising(self) -> bool:
        """Whether a few more matches like the last would give a name."""
        return bool(self.latest) and self.latest[-1].state == "known"

    def named_row(self) -> int | None:
        """The gallery row of the person that the vote names, if it names one."""
        if not self.promising or (row := self.latest[-1].best) is None:
            return None
        agreeing = sum(match.state == "known" and match.best == row for match in self.latest)
        return row if agreeing >= _NAMING_VOTES and self._support[row] >= _NAMING_SUPPORT else None

    def matches_nobody(self) -> bool:
        return (
            self._long_enough()
            and self._last_s - self._last_known_s > 2 * _MEMORY_S
            and all(match.state == "stranger" for match in self.latest)
            and bool(np.all(self._support < 0))
        )

    def refutes(self, row: int) -> bool:
        """Whether the vote has turned against the name that it gave."""
        return (
            self._long_enough()
            and all(match.support[row] < 0 for match in self.latest)
            and bool(self._support[row] < 0)
        )

    def confirmed(self, row: int) -> bool:
        return bool(self._visit_support[row] >= _CONFIRMED_S)

    def _long_enough(self) -> bool:
        return (
            self.votes >= _REFUTING_VOTES
            and self._last_s - self._first_s >= self._refuting_s
            and self._weight >= _REFUTING_WEIGHT
        )
