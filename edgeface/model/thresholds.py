"""From one view's scores to a verdict on that view. docs/accuracy.md explains the rules."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from edgeface.arrays import Floats
from edgeface.events.types import Reason, State
from edgeface.vision.quality import Quality


class _Limit(NamedTuple):
    """How one measure of quality goes from doing no harm, through poor, to unusable."""

    reason: Reason
    good: float
    poor: float
    unusable: float
    # How far a poor view raises the bar, in units of `doubt`. Poor views of two people are alike.
    cost: float


GOOD_SHARPNESS = 0.125
# From the validation protocols whose enrolment and probes share one bad camera.
_LIMITS = (
    _Limit("small", good=56, poor=30, unusable=30, cost=0.4),
    _Limit("dark", good=14, poor=5, unusable=1.5, cost=0.9),
    _Limit("blurred", good=GOOD_SHARPNESS, poor=0.08, unusable=0.04, cost=0.9),
    # Measured negative, so that more is better here too. Turned strangers score no higher.
    _Limit("turned", good=-25, poor=-50, unusable=-50, cost=0),
)
_POOR_WEIGHT = 0.25
# The best score must lead the next by this share of `doubt`, or the view could be of either person.
_LEAD = 0.15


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


class _Appraisal(NamedTuple):
    # The worst of the measures, and how far it has gone from good (0) to poor (1).
    reason: Reason | None
    poorness: float
    usable: bool
    cost: float


def _appraise(quality: Quality) -> _Appraisal:
    measures = quality.face_px, quality.contrast, quality.sharpness, -quality.turn_deg
    reason, worst, cost = None, 0.0, 0.0
    for limit, measure in zip(_LIMITS, measures, strict=True):
        if measure < limit.unusable:
            return _Appraisal(limit.reason, 1, False, limit.cost)
        if measure < limit.good:
            poorness = min((limit.good - measure) / (limit.good - limit.poor), 1)
            cost = max(cost, poorness * limit.cost)
            if poorness > worst:
                reason, worst = limit.reason, poorness
    return _Appraisal(reason, worst, True, cost)


class Conditions(BaseModel, frozen=True):
    """An embedding's last numbers, which describe the light and the pose and not the person.

    Two people look more alike under the same conditions. So the score is 1 - stretch * (1 - the
    cosine of the other numbers), and the stretch grows with the cosine c of these.
    """

    dimensions: int = Field(gt=0)
    # The coefficients of 1, c^2, c^4 and so on.
    stretch: tuple[float, ...] = Field(min_length=1)


class Thresholds(BaseModel, frozen=True):
    # The score that names a good view in a gallery of one, and its rise for ten times the people.
    name: float
    per_decade: float
    # How far below that a score must lie to rule a person out.
    doubt: float = Field(gt=0)
    # Two embeddings taken moments apart with a lower cosine than this show different people.
    same_face: float
    conditions: Conditions | None = None
    # Points of a curve: the mean cosine between a person's views, and what their cosines lose.
    by_agreement: tuple[tuple[float, float], ...] = ()

    def handicaps(self, sums: Floats, views: NDArray[np.int_]) -> Floats:
        """What is taken off each person's cosine, given the sum and the number of their views.

        A template from one camera includes that camera's bias, which raises strangers' scores on
        it. Views that differ come from several, and average it away. One view tells nothing.
        """
        agreement = ((sums**2).sum(axis=1) - views) / np.maximum(views * (views - 1), 1)
        curve = np.interp(agreement, *np.array(self.by_agreement or [(0, 0)]).T)
        return np.asarray(curve * (1 - 1 / np.maximum(views, 1)), np.float32)

    def flaw(self, quality: Quality) -> Reason | None:
        """What makes a view unusable, if anything."""
        appraisal = _appraise(quality)
        return None if appraisal.usable else appraisal.reason

    def band(self, people: int, quality: Quality) -> tuple[float, float]:
        """The bar, which names a view of this quality, and the floor, which rules a person out."""
        return self._band(people, _appraise(quality))

    def bar(self, comparisons: float) -> float:
        """The score that names a good view, when it is compared with this many people."""
        return self.name + self.per_decade * math.log10(max(comparisons, 1))

    def _band(self, people: int, view: _Appraisal) -> tuple[float, float]:
        good = self.bar(people)
        # A poor view needs more to name someone, and less to leave them possible.
        return good + view.cost * self.doubt, good - (1 + view.poorness / 3) * self.doubt

    def judge(self, embedding: Floats, scores: Floats, quality: Quality) -> Match:
        reason, poorness, usable, _ = view = _appraise(quality)
        bar, floor = self._band(len(scores), view)
        support = (scores - floor) / (bar - floor)
        best = int(scores.argmax()) if len(scores) else None
        score = None if best is None else float(scores[best])
        if not usable:
            return Match("unsure", reason, best, score, support, 0, embedding)
        weight = 1 - (1 - _POOR_WEIGHT) * poorness
        if score is None or score < floor:
            return Match("stranger", None, best, score, support, weight, embedding)
        if score < bar:
            reason = reason if poorness > 0.5 else "ambiguous"
            return Match("unsure", reason, best, score, support, weight, embedding)
        if np.count_nonzero(scores > score - _LEAD * self.doubt) > 1:
            return Match("unsure", "ambiguous", best, score, support, weight, embedding)
        return Match("known", None, best, score, support, weight, embedding)
