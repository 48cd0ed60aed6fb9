"""The encoder here passes its input through, so a test chooses each stranger's score."""

import numpy as np
import pytest
from galleries import GOOD, PLAIN, gallery_of, views

from edgeface.errors import EdgefaceError
from edgeface.people.calibration import site_rise
from edgeface.vision.prepare import Prepared
from edgeface.vision.quality import Quality

SIZE = 256


@pytest.fixture(scope="module")
def ada():
    return gallery_of(SIZE, Ada=views(*np.eye(1, SIZE))).contents()


def strangers(scores, quality=GOOD):
    """Different people, with these scores against Ada."""
    scores = np.array(scores)[:, None]
    rest = np.random.default_rng(0).normal(size=(len(scores), SIZE - 1))
    rest *= np.sqrt(1 - scores**2) / np.linalg.norm(rest, axis=1, keepdims=True)
    return [Prepared(row, quality) for row in np.hstack([scores, rest]).astype(np.float32)]


def test_one_lookalike_raises_the_threshold_above_their_score(ada):
    assert 0.5 < PLAIN.accept_score() + site_rise(ada, strangers([0.1, 0.5])) < 0.55


def test_a_site_whose_strangers_score_high_keeps_new_ones_out(ada):
    seen, unseen = np.split(np.random.default_rng(1).normal(0.35, 0.05, 20_200), [200])
    assert np.mean(unseen > PLAIN.accept_score()) > 0.1
    assert 0 < np.mean(unseen > PLAIN.accept_score() + site_rise(ada, strangers(seen))) < 0.01


def test_a_few_unlike_strangers_lower_nothing(ada):
    assert site_rise(ada, strangers([0] * 50)) == 0


def test_many_frames_of_a_few_strangers_lower_nothing(ada):
    assert site_rise(ada, strangers([0] * 10) * 100) == 0


def test_hundreds_of_unlike_people_lower_the_threshold_a_little(ada):
    assert site_rise(ada, strangers([0] * 400)) == pytest.approx(-0.025)


def test_unusable_views_are_no_evidence(ada):
    assert site_rise(ada, strangers([0] * 400, Quality(10, 35, 0.35, 5))) == 0


def test_an_enrolled_person_among_the_strangers_is_pointed_out(ada):
    with pytest.raises(EdgefaceError, match="just like Ada's"):
        site_rise(ada, strangers([0, 0.1, 0.9]))
