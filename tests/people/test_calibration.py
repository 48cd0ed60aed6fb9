"""The encoder here passes its input through, so a test chooses each stranger's score."""

import numpy as np
import pytest

from edgeface.errors import EdgefaceError
from edgeface.model.thresholds import Thresholds
from edgeface.people.calibration import calibrate
from edgeface.vision.prepare import Prepared
from edgeface.vision.quality import Quality
from tools.encoder.validation import gallery_of

SIZE = 256
DEFAULT = Thresholds(name=0.4, per_decade=0.05, doubt=0.2, same_face=0.5)
GOOD = Quality(face_px=100, contrast=35, sharpness=0.35, turn_deg=5)


@pytest.fixture(scope="module")
def ada():
    return gallery_of(np.eye(1, SIZE, dtype=np.float32), 1, DEFAULT)


def strangers(scores, quality=GOOD):
    """Different people, with these scores against Ada."""
    scores = np.array(scores)[:, None]
    rest = np.random.default_rng(0).normal(size=(len(scores), SIZE - 1))
    rest *= np.sqrt(1 - scores**2) / np.linalg.norm(rest, axis=1, keepdims=True)
    return [Prepared(row, quality) for row in np.hstack([scores, rest]).astype(np.float32)]


def test_one_lookalike_raises_the_bar_above_their_score(ada):
    assert 0.5 < calibrate(ada, strangers([0.1, 0.5])).name < 0.55


def test_a_site_whose_strangers_score_high_keeps_new_ones_out(ada):
    seen, unseen = np.split(np.random.default_rng(1).normal(0.35, 0.05, 20_200), [200])
    assert np.mean(unseen > DEFAULT.name) > 0.1
    assert 0 < np.mean(unseen > calibrate(ada, strangers(seen)).name) < 0.01


def test_a_few_unlike_strangers_lower_nothing(ada):
    assert calibrate(ada, strangers([0] * 50)) == DEFAULT


def test_many_frames_of_a_few_strangers_lower_nothing(ada):
    assert calibrate(ada, strangers([0] * 10) * 100) == DEFAULT


def test_hundreds_of_unlike_people_lower_the_bar_a_little(ada):
    assert calibrate(ada, strangers([0] * 400)).name == pytest.approx(0.35)


def test_unusable_views_are_no_evidence(ada):
    assert calibrate(ada, strangers([0] * 400, Quality(10, 35, 0.35, 5))) == DEFAULT


def test_an_enrolled_person_among_the_strangers_is_pointed_out(ada):
    with pytest.raises(EdgefaceError, match="just like 000's"):
        calibrate(ada, strangers([0, 0.1, 0.9]))
