"""Galleries behind an encoder that hands its input on, so that a test chooses each embedding."""

import numpy as np

from edgeface.encoders.built_in import built_in_encoder
from edgeface.model.graph_builder import GraphBuilder
from edgeface.model.model_file import Encoder
from edgeface.model.thresholds import Thresholds
from edgeface.model.view_set import ViewSet
from edgeface.people.gallery import Gallery
from edgeface.vision.compensation import Raw
from edgeface.vision.quality import Quality

GOOD = Quality(face_px=100, contrast=35, sharpness=0.35, turn_deg=5)
PLAIN = Thresholds(name=0.4, per_decade=0.05, floor=0.2, doubt=0.2, misfiled=0.2, same_face=0.5)
_RECIPE = built_in_encoder().info.recipe.model_copy(update={"compensation": Raw()})


def views(*vectors, drops=None):
    return ViewSet.of(np.array(vectors, np.float32), drops)


def gallery_of(dimensions, thresholds=PLAIN, **people):
    graph = GraphBuilder()
    graph.add("Identity", "face", output="embedding")
    return Gallery(
        Encoder.of(graph.encoder([dimensions], dimensions), "base", _RECIPE, thresholds), people
    )
