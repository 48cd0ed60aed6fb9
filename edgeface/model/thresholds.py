"""The numbers by which an encoder's scores are judged. docs/accuracy.md explains them."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from edgeface.arrays import Floats
from edgeface.events.types import Reason
from edgeface.vision.quality import Quality

Measure = Literal["face_px", "contrast", "sharpness", "turn_deg", "covered", "presence", "strength"]
_REASONS: dict[Measure, Reason] = {
    "face_px": "small",
    "contrast": "dark",
    "sharpness": "blurred",
    "turn_deg": "turned",
    "covered": "covered",
    "presence": "unclear",
    "strength": "unclear",
}


class Limit(BaseModel, frozen=True):
    """How one measure of quality goes from doing no harm, through poor, to unusable."""

    measure: Measure
    good: float
    poor: float
    unusable: float
    # How far a poor view raises the bar, in units of `doubt`. Poor views of two people are alike.
    cost: float
    # How far it lowers the floor, likewise. A poor view is unlike its own person.
    drop: float = 1 / 3

    def poorness(self, value: float) -> float:
        """0 at good and 1 at poor, and on beyond both."""
        return (value - self.good) / (self.poor - self.good)


GOOD_SHARPNESS = 0.11
# For an encoder that needs a bare, frontal face. They come from the validation protocols whose
# enrolment and probes share one bad camera.
STRICT_LIMITS = (
    Limit(measure="face_px", good=56, poor=30, unusable=30, cost=0.4),
    Limit(measure="contrast", good=14, poor=5, unusable=1.5, cost=0.9),
    Limit(measure="sharpness", good=GOOD_SHARPNESS, poor=0.07, unusable=0.035, cost=0.9),
    Limit(measure="turn_deg", good=25, poor=50, unusable=50, cost=0),
    Limit(measure="covered", good=0, poor=1, unusable=0.99, cost=0.9, drop=1),
    Limit(measure="presence", good=14, poor=5, unusable=0, cost=0.4),
)


# A view this poor can be unlike everyone for that reason alone, and so rules nobody out.
_VERY_POOR = 0.8
# A view that would lower its person's floor by this many doubts may be named, but enrols nobody.
_MOST_ENROLLED_DROP = 2


# Two different views have a variety of 0.5, and copies of one have none.
_LEAST_VARIETY = 0.3


class Appraisal(NamedTuple):
    # The worst of a view's measures, and how far it has gone from good (0) to poor (1).
    reason: Reason | None
    poorness: float
    usable: bool
    cost: float
    drop: float

    @property
    def flaw(self) -> Reason | None:
        """What makes the view unusable, if anything."""
        return None if self.usable else self.reason

    @property
    def can_rule_out(self) -> bool:
        return self.poorness < _VERY_POOR

    @property
    def can_enrol(self) -> bool:
        return self.usable and self.drop < _MOST_ENROLLED_DROP


class Conditions(BaseModel, frozen=True):
    """An embedding's last numbers, which describe the light and the pose and not the person.

    Two people look more alike under the same conditions. So the score is 1 - stretch * (1 - the
    cosine of the other numbers), and the stretch grows with the cosine c of these.
    """

    dimensions: int = Field(gt=0)
    # The coefficients of 1, c^2, c^4 and so on.
    stretch: tuple[float, ...] = Field(min_length=1)


class Thresholds(BaseModel, frozen=True):
    # The score that names a good view, and its rise for ten times `few_people`. It is no lower for
    # fewer, who mostly share their camera and light with their strangers.
    name: float
    per_decade: float
    few_people: int = Field(default=1, ge=1)
    # Its rise for a view without colour, and what `train --strangers` has added.
    grey_rise: float = 0
    site_rise: float = 0
    # A score below this rules out a person who was enrolled from one good view.
    floor: float
    # For a weak encoder: such an enrolment is thin, and ruling that person out needs this score.
    thin_floor: float | None = None
    # Varied views make a person's own scores higher. At the most, they raise these two this far.
    name_rise: float = 0
    floor_rise: float = 0
    # Views that agree better than this, in their mean cosine, partly repeat one occasion.
    usual_agreement: float = Field(default=0.5, lt=1)
    # The unit of the margins around the bar and the floor.
    doubt: float = Field(gt=0)
    # A photo that scores below this against a person's others may show someone else.
    misfiled: float
    # Two embeddings taken moments apart with a lower cosine than this show different people.
    same_face: float
    limits: tuple[Limit, ...] = STRICT_LIMITS
    conditions: Conditions | None = None
    # Points of a curve: the mean cosine between a person's views, and what their cosines lose.
    by_agreement: tuple[tuple[float, float], ...] = ()

    def bar(self, comparisons: float) -> float:
        """The score that names a good view, when it is compared with this many people."""
        decades = math.log10(max(comparisons / self.few_people, 1))
        return self.name + self.site_rise + self.per_decade * decades

    def handicaps(self, sums: Floats, views: NDArray[np.int_]) -> Floats:
        """What is taken off each person's cosine, given the sum and the number of their views.

        A template from one camera includes that camera's bias, which raises strangers' scores on
        it. Views that differ come from several, and average it away. One view tells nothing.
        """
        curve = np.interp(agreement(sums, views), *np.array(self.by_agreement or [(0, 0)]).T)
        return np.asarray(curve * (1 - 1 / np.maximum(views, 1)), np.float32)

    def variety(self, views: NDArray[np.int_], agreements: Floats) -> Floats:
        """0 for one view or many alike, and 1 - 1/n for n views from different occasions."""
        repetition = np.clip((agreements - self.usual_agreement) / (1 - self.usual_agreement), 0, 1)
        return np.asarray((1 - repetition) * (1 - 1 / np.maximum(views, 1)), np.float32)

    def thin(self, variety: Floats) -> NDArray[np.bool_]:
        """Who is enrolled too thinly for the floor to be trusted."""
        return (variety < _LEAST_VARIETY) & (self.thin_floor is not None)

    def appraise(self, quality: Quality) -> Appraisal:
        reason, worst, cost, drop = None, 0.0, 0.0, 0.0
        for limit in self.limits:
            poorness = limit.poorness(getattr(quality, limit.measure))
            if poorness > limit.poorness(limit.unusable):
                return Appraisal(_REASONS[limit.measure], 1, False, limit.cost, limit.drop)
            poorness = min(poorness, 1)
            if poorness > 0:
                cost, drop = max(cost, poorness * limit.cost), max(drop, poorness * limit.drop)
            if poorness > worst:
                reason, worst = _REASONS[limit.measure], poorness
        return Appraisal(reason, worst, True, cost, drop)

    def flaw(self, quality: Quality) -> Reason | None:
        return self.appraise(quality).flaw


def agreement(sums: Floats, views: NDArray[np.int_]) -> Floats:
    """The mean cosine between each person's views, from their sum. It is 0 for one view."""
    pairs = np.maximum(views * (views - 1), 1)
    return np.asarray(((sums**2).sum(axis=1) - views) / pairs * (views > 1), np.float32)
