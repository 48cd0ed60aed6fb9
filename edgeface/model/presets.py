"""The normalisation and thresholds of the encoders that we know, from models/presets.json."""

import json
from functools import cache

from pydantic import BaseModel

from edgeface.model.cohort import Cohort, estimate_cohort
from edgeface.model.normalisation import Normalisation
from edgeface.model.shipped import MODELS
from edgeface.model.thresholds import Threshold, Thresholds
from edgeface.vision.prepare import Recipe

PRESETS = MODELS / "presets.json"


class Preset(BaseModel, frozen=True):
    normalisation: Normalisation = Normalisation()
    thresholds: Thresholds

    def with_cohort(self, cohort: Cohort) -> "Preset":
        normalisation = self.normalisation.model_copy(update={"cohort": cohort})
        return Preset(normalisation=normalisation, thresholds=self.thresholds)

    def estimated_for(self, encoder_graph: bytes, recipe: Recipe) -> "Preset":
        """With the cohort as an encoder of unknown weights sees it."""
        return self.with_cohort(estimate_cohort(encoder_graph, recipe))


@cache
def preset(name: str) -> Preset:
    """Of "SFace", any other "embedder", or the built-in encoder behind "scwad" or "scfa"."""
    return Preset.model_validate(json.loads(PRESETS.read_bytes())[name])


def fit_preset(accept: float, same_face: float) -> Preset:
    """For `--fit`, whose scores have no fixed scale: all else is a share of its accept threshold.

    It has no cohort, since that threshold comes from how the site's people score as strangers.
    On other days about 4% of the validation people's own photos scored below the reject threshold,
    so few strangers can be ruled out.
    """
    thresholds = Thresholds(
        accept=Threshold(at_one_percent=accept, per_decade=-0.1 * accept, when_poor=0.2 * accept),
        reject=Threshold(
            rate=4, at_one_percent=0.02 * accept, per_decade=0.15 * accept, when_poor=-0.15 * accept
        ),
        one_view_reject=0,
        same_face=same_face,
    )
    return Preset(thresholds=thresholds)
