"""The ways to even out the light on a cropped face, as a model's metadata records them."""

from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field

from edgeface.media.frame import Image
from edgeface.vision.sighting import Floats


class Raw(BaseModel, frozen=True):
    kind: Literal["none"] = "none"

    def apply(self, face: Image) -> Floats:
        return face.astype(np.float32)


class Hist(BaseModel, frozen=True):
    kind: Literal["hist"] = "hist"

    def apply(self, face: Image) -> Floats:
        return cv2.equalizeHist(face).astype(np.float32)


Compensation = Annotated[Raw | Hist, Field(discriminator="kind")]
