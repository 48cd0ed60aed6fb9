"""From the trained network to the built-in encoders, with thresholds from the held-out people."""

from functools import partial
from pathlib import Path

import numpy as np

from edgeface.arrays import Floats
from edgeface.encoders.model_file import Encoder
from edgeface.model.thresholds import Conditions, Thresholds
from edgeface.vision.compensation import Compensation
from edgeface.vision.prepare import Recipe
from tools.encoder import features
from tools.encoder.gather import GEOMETRY
from tools.encoder.projection import CONDITION_DIMENSIONS, Branch, Fitting, fit_graph
from tools.support.validation import PROTOCOLS, Validation

# No validation protocol may name more of its strangers. At 1%, other people went over the limit.
STRANGERS_NAMED = 0.005
# Six held-out Yale people are too few to hold a pair of lookalikes, and a larger group did.
_UNSEEN_MARGIN = 0.01
# `name` is set from the validation protocols on each run, and the rest were read off them. The
# stretch also had to keep apart the people of the GRID talking-head clips, who share one camera.
# `same_face` lies between the cosines of one person's frames and of two people's in those clips.
_THRESHOLDS = Thresholds(
    name=0,
    per_decade=0.04,
    doubt=0.15,
    floor=0,
    floor_rise=0.2,
    thin_floor=-0.1,
    usual_agreement=0.98,
    misfiled=0.2,
    same_face=0.55,
    conditions=Conditions(dimensions=CONDITION_DIMENSIONS, stretch=(0.82, 0.29, 0.27)),
    by_agreement=((0.27, -0.15), (0.5, 0)),
)
TEXTURE = Branch(features.texture, dimensions=128, shrinkage=0.5, share=0.22)


def network_branch(work: Path) -> Branch:
    weights = dict(np.load(work / "network.npz"))
    return Branch(partial(features.network, weights=weights), 160, shrinkage=2, share=0.78)


def make_encoder(
    branches: list[Branch], mask: Floats, compensation: Compensation, fitting: Fitting, work: Path
) -> tuple[Encoder, Validation]:
    graph = fit_graph(branches, mask, compensation, fitting)
    recipe = Recipe(geometry=GEOMETRY, compensation=compensation)
    encoder = Encoder.of(graph, "base", recipe, _THRESHOLDS)
    validation = Validation(encoder, work)
    name = max(
        validation.try_out(protocol, _THRESHOLDS).strangers_excess(STRANGERS_NAMED)
        for protocol in PROTOCOLS.values()
    )
    thresholds = _THRESHOLDS.model_copy(update={"name": round(name + _UNSEEN_MARGIN, 3)})
    return encoder.with_info(thresholds=thresholds), validation
