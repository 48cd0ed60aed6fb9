"""The numbers by which an encoder's cosines become scores. model/scoring.py applies them."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from edgeface.arrays import Floats
from edgeface.model.cohort import Cohort


class Conditions(BaseModel, frozen=True):
    """An embedding's last numbers, which describe the light and the pose and not the person.

    Two people look more alike under the same conditions. So the distance between the other numbers
    is multiplied by a stretch, which grows with the cosine c of these.
    """

    dimensions: int = Field(gt=0)
    # The coefficients of 1, c^2, c^4 and so on.
    stretch: tuple[float, ...] = Field(min_length=1)


class Normalisation(BaseModel, frozen=True):
    """With the defaults, a score is a plain cosine."""

    cohort: Cohort | None = None
    # A face's baseline is the cosine that strangers reach with it by chance. A face with this
    # baseline scores its plain cosine.
    usual_baseline: float = Field(default=0, lt=1)
    # The mean cosine between people at a site that has that baseline.
    usual_site_cosine: float = 0
    # What is added to the cosines of someone who has varied views. It is negative where their own
    # scores leave room to keep relatives out, and positive for an encoder that needs the variety
    # to average its cameras away.
    variety_offset: float = 0
    # Views count as fully varied when their mean is this much shorter than 1.
    full_variety: float = Field(default=1, gt=0)
    conditions: Conditions | None = None

    def offsets(self, sums: Floats, views: NDArray[np.int_]) -> Floats:
        """For each person, given the sum and the number of their views."""
        shortening = 1 - np.linalg.norm(sums, axis=1) / np.maximum(views, 1)
        variety = np.clip(shortening / self.full_variety, 0, 1)
        return np.asarray(self.variety_offset * variety, np.float32)
