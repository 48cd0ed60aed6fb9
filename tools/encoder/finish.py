"""From the trained network to the built-in encoders, with thresholds from the held-out people."""

from pathlib import Path

import numpy as np

from edgeface.model.model_file import Encoder
from edgeface.model.thresholds import Conditions, Thresholds
from edgeface.vision.prepare import Recipe
from tools.encoder.gather import GEOMETRY, read_compensation
from tools.encoder.projection import CONDITION_DIMENSIONS, Fitting, fit_graph
from tools.support.validation import PROTOCOLS, Validation

# No validation protocol may name more of its strangers. The worst has one camera and one photo.
STRANGERS_NAMED = 0.01
# `name` is set from the validation protocols on each run, and the rest were read off them.
# `same_face` lies between the cosines of one person's frames and of two people's in the GRID clips.
_THRESHOLDS = Thresholds(
    name=0,
    per_decade=0.05,
    doubt=0.15,
    floor=0,
    floor_rise=0.2,
    thin_floor=-0.1,
    usual_agreement=0.98,
    misfiled=0.2,
    same_face=0.55,
    by_agreement=((0.27, -0.16), (0.55, 0)),
)
_STRETCH = {"scwad": (0.82, 0.15, 0.4), "scfa": (0.82, 0, 0.25)}
_FLOOR = {"scwad": 0.08, "scfa": 0.105}


def make_encoder(name: str, fitting: Fitting, work: Path) -> tuple[Encoder, Validation]:
    """The encoder behind the compensation of this name."""
    compensation = read_compensation(work, name)
    graph = fit_graph(dict(np.load(work / "network.npz")), compensation, fitting)
    conditions = Conditions(dimensions=CONDITION_DIMENSIONS, stretch=_STRETCH[name])
    thresholds = _THRESHOLDS.model_copy(update={"conditions": conditions, "floor": _FLOOR[name]})
    recipe = Recipe(geometry=GEOMETRY, compensation=compensation)
    encoder = Encoder.of(graph, "base", recipe, thresholds)
    validation = Validation(encoder, work)
    bar = max(
        validation.try_out(protocol, thresholds).strangers_excess(STRANGERS_NAMED)
        for protocol in PROTOCOLS.values()
    )
    thresholds = thresholds.model_copy(update={"name": round(bar, 3)})
    return encoder.with_info(thresholds=thresholds), validation
