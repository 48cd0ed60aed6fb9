"""The normalisation and thresholds of the encoders that we know, from models/presets.json."""

import json
from functools import cache

from pydantic import BaseModel

from edgeface.model.cohort import Cohort, stand_in_embeddings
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

    def estimated_for(self, encoder_graph: bytes, recipe: Recipe, unscored: int = 0) -> "Preset":
        """With the cohort as an encoder of unknown weights sees it.

        A fit's templates are zero in the last `unscored` numbers, so its cohort must be too.
        """
        embeddings = stand_in_embeddings(encoder_graph, recipe)
        embeddings[:, embeddings.shape[1] - unscored :] = 0
        return self.with_cohort(Cohort.of(embeddings))


@cache
def preset(name: str) -> Preset:
    """Of "SFace", any other "embedder", or the built-in encoder behind "scwad" or "scfa"."""
    return Preset.model_validate(json.loads(PRESETS.read_bytes())[name])


def fit_preset(accept: float, same_face: float) -> Preset:
    """For `--fit`, whose scores have no fixed scale: all else is a share of its accept threshold.

    On other days 4% of the validation people's own photos scored below the reject threshold, so few
    strangers can be ruled out.
    """
    thresholds = Thresholds(
        accept=Threshold(at_one_percent=accept, per_decade=-0.1 * accept, when_poor=0.3 * accept),
        reject=Threshold(
            rate=4, at_one_percent=0.06 * accept, per_decade=0.15 * accept, when_poor=-0.15 * accept
        ),
        one_view_reject=-0.3 * accept,
        same_face=same_face,
    )
    # A fit pushes its people apart, so their cosines say nothing about the site: none can pass 1.
    return Preset(normalisation=Normalisation(usual_site_cosine=1), thresholds=thresholds)
