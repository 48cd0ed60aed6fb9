"""From one view's scores to a verdict on that view.

A view is `known` at or above its best person's bar, a `stranger` below everyone's floor, and
`unsure` otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeface.arrays import Floats
from edgeface.events.types import Reason, State
from edgeface.model.metadata import Person
from edgeface.model.thresholds import Appraisal, Thresholds
from edgeface.vision.quality import Quality

_POOR_WEIGHT = 0.25
# The best score must lead the next by this share of `doubt`, or the view could be of either person.
_LEAD = 0.15
# A floor stays this share of `doubt` below its bar, however a calibration has lowered that.
_LEAST_BAND = 0.25


@dataclass(frozen=True, slots=True)
class Match:
    state: State
    reason: Reason | None
    # The gallery row with the top score, and that score. None when nobody is enrolled.
    best: int | None
    score: float | None
    # For each gallery row: at 1 or more this view names that person, below 0 it rules them out.
    support: Floats
    # How much this view counts beside others, from 0 (unusable) to 1.
    weight: float
    embedding: Floats
    quality: Quality
    view: Appraisal


class Judge:
    """The thresholds, set for the way in which each of these people was enrolled."""

    def __init__(self, thresholds: Thresholds, people: Sequence[Person]) -> None:
        self._thresholds = thresholds
        views = np.array([person.views for person in people], np.int_)
        agreements = np.array([person.agreement for person in people], np.float32)
        self.variety = thresholds.variety(views, agreements)
        self.thin = thresholds.thin(self.variety)
        self._drops = np.array([person.drop for person in people], np.float32)
        self._floors = thresholds.floor + thresholds.floor_rise * self.variety
        # Where a person's own scores leave room, a higher bar keeps their relatives out.
        self._own_bars = thresholds.bar(1) + thresholds.name_rise * self.variety

    def band(self, quality: Quality) -> tuple[Floats, Floats]:
        """Each person's bar and floor for a view of this quality."""
        thresholds, view = self._thresholds, self._thresholds.appraise(quality)
        shared_bar = thresholds.bar(len(self._floors)) + thresholds.grey_rise * quality.greyness
        bars = np.maximum(self._own_bars, shared_bar) + view.cost * thresholds.doubt
        floors = self._floors - (self._drops + view.drop) * thresholds.doubt
        return bars, np.minimum(floors, bars - _LEAST_BAND * thresholds.doubt)

    def match(self, embedding: Floats, scores: Floats, quality: Quality) -> Match:
        view, (bars, floors) = self._thresholds.appraise(quality), self.band(quality)
        support = (scores - floors) / (bars - floors)
        best = int(scores.argmax()) if len(scores) else None
        score = None if best is None else float(scores[best])
        state, reason = self._verdict(scores, support, best, view)
        weight = 1 - (1 - _POOR_WEIGHT) * view.poorness if view.usable else 0
        return Match(state, reason, best, score, support, weight, embedding, quality, view)

    def clears_thin(self, scores: Floats) -> bool:
        """Whether these scores are low enough to rule out even the thinly enrolled."""
        return bool((scores[self.thin] < (self._thresholds.thin_floor or 0)).all())

    def _verdict(
        self, scores: Floats, support: Floats, best: int | None, view: Appraisal
    ) -> tuple[State, Reason | None]:
        if not view.usable:
            return "unsure", view.reason
        if best is None or support.max() < 0:
            if not view.can_rule_out:
                return "unsure", view.reason
            return ("stranger", None) if self.clears_thin(scores) else ("unsure", "thin")
        if support[best] < 1:
            return "unsure", view.reason if view.poorness > 0.5 else "ambiguous"
        if np.count_nonzero(scores > scores[best] - _LEAD * self._thresholds.doubt) > 1:
            return "unsure", "ambiguous"
        return "known", None


def one_face_a_name(matches: Sequence[Match]) -> list[Match]:
    """Nobody is in a picture twice, so of its faces only the best match keeps a name."""
    named: set[int | None] = set()
    result = list(matches)
    for index, match in sorted(enumerate(matches), key=lambda each: -(each[1].score or 0)):
        if match.state == "known":
            if match.best in named:
                result[index] = replace(match, state="unsure", reason="ambiguous")
            named.add(match.best)
    return result
