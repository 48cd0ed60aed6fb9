"""Galleries behind an encoder that hands its input on, so that a test chooses each embedding."""

import numpy as np

from edgeface.encoders.built_in import built_in_encoder
from edgeface.model.graph_builder import GraphBuilder
from edgeface.model.model_file import Encoder
from edgeface.model.normalisation import Normalisation
from edgeface.model.presets import Preset
from edgeface.model.thresholds import Threshold, Thresholds
from edgeface.model.view_set import ViewSet
from edgeface.people.gallery import Gallery
from edgeface.vision.compensation import Raw
from edgeface.vision.quality import Quality

GOOD = Quality(face_px=100, contrast=35, sharpness=0.35, turn_deg=5)
PLAIN = Thresholds(
    accept=Threshold(at_one_percent=0.4, per_decade=-0.05, when_poor=0.1),
    reject=Threshold(at_one_percent=0.2, per_decade=0.1, when_poor=-0.1),
    same_face=0.5,
)
_RECIPE = built_in_encoder().info.recipe.model_copy(update={"compensation": Raw()})


def views(*vectors, poorness=None):
    return ViewSet.of(np.array(vectors, np.float32), poorness)


def gallery_of(dimensions, normalisation=None, **people):
    graph = GraphBuilder()
    graph.add("Identity", "face", output="embedding")
    preset = Preset(normalisation=normalisation or Normalisation(), thresholds=PLAIN)
    return Gallery(
        Encoder.of(graph.encoder([dimensions], dimensions), "base", _RECIPE, preset), people
    )
