import numpy as np
import pytest

from edgeface.encoders.model_file import export, unpack
from edgeface.model.thresholds import Conditions, Thresholds
from tools.encoder.validation import gallery_of

PLAIN = Thresholds(name=0.4, per_decade=0, doubt=0.2, same_face=0.5)
STRETCHED = PLAIN.model_copy(update={"conditions": Conditions(dimensions=2, stretch=(0.8, 0.5))})


def scores(sums, views, thresholds, *embeddings):
    contents = gallery_of(np.array(sums, np.float32), views, thresholds)
    return unpack(export(contents), "model").load().run(np.array(embeddings, np.float32))[1]


def test_a_face_in_the_templates_light_must_be_more_like_it():
    the_photo, same_light, other_light = [1, 0, 0.05, 0], [0.6, 0.8, 0.05, 0], [0.6, 0.8, -0.05, 0]
    found = scores([the_photo], 1, STRETCHED, the_photo, same_light, other_light)
    assert found.ravel() == pytest.approx([1, 1 - 1.3 * 0.4, 1 - 0.8 * 0.4])


def test_varied_photos_are_favoured_over_frames_of_one_moment():
    thresholds = PLAIN.model_copy(update={"by_agreement": ((0.2, -0.1), (0.6, 0.1))})
    alike, varied = [4, 0, 0, 0], [1, 1, 1, 1]
    found = scores([alike, varied], 4, thresholds, [1, 0, 0, 0])
    assert found.ravel() == pytest.approx([1 - 0.075, 0.5 + 0.075])
    assert scores([[1, 0, 0, 0]], 1, thresholds, [1, 0, 0, 0]).item() == 1


def test_an_empty_gallery_gives_no_scores():
    assert scores(np.zeros((0, 4)), 1, STRETCHED, [1, 0, 0, 0]).shape == (1, 0)
