from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface.model.thresholds import Thresholds
from edgeface.vision.quality import Quality

THRESHOLDS = Thresholds(name=0.4, per_decade=0.05, doubt=0.2, same_face=0.4)
GOOD = Quality(face_px=100, contrast=35, sharpness=0.35, turn_deg=5)


def judge(*scores, **quality):
    scores = np.array(scores, np.float32)
    return THRESHOLDS.judge(np.zeros(2, np.float32), scores, replace(GOOD, **quality))


@pytest.mark.parametrize(
    ("score", "verdict"),
    [(0.41, ("known", None)), (0.3, ("unsure", "ambiguous")), (0.19, ("stranger", None))],
)
def test_a_score_names_leaves_open_or_rules_out(score, verdict):
    match = judge(score)
    assert (match.state, match.reason, match.weight) == (*verdict, 1)


def test_with_nobody_enrolled_everyone_is_a_stranger():
    assert (judge().state, judge().score) == ("stranger", None)


def test_a_larger_gallery_needs_a_higher_score():
    assert judge(0.47, *[0] * 9).state == "known"
    assert judge(0.47, *[0] * 99).state == "unsure"


def test_a_face_that_fits_two_people_gets_neither_name():
    assert judge(0.8, 0.79).reason == "ambiguous"
    assert (judge(0.6, 0.8).state, judge(0.6, 0.8).best) == ("known", 1)


@pytest.mark.parametrize(
    ("quality", "reason"),
    [({"face_px": 34}, "small"), ({"contrast": 5}, "dark"), ({"sharpness": 0.08}, "blurred")],
)
def test_a_poor_view_needs_more_for_either_verdict(quality, reason):
    assert judge(0.45, **quality).reason == judge(0.19, **quality).reason == reason
    clear = judge(0.8, **quality)
    assert clear.state == "known" and 0 < clear.weight < 0.5


@pytest.mark.parametrize(
    ("quality", "reason"),
    [
        ({"face_px": 20}, "small"),
        ({"contrast": 1}, "dark"),
        ({"sharpness": 0.03}, "blurred"),
        ({"turn_deg": 90}, "turned"),
    ],
)
def test_an_unusable_view_decides_nothing(quality, reason):
    for score in (1, -1):
        match = judge(score, **quality)
        assert (match.state, match.reason, match.weight) == ("unsure", reason, 0)
    assert THRESHOLDS.flaw(replace(GOOD, **quality)) == reason


@given(
    st.lists(st.floats(-1, 1, width=32), min_size=1, max_size=5),
    st.builds(Quality, st.floats(0, 200), st.floats(0, 60), st.floats(0, 1), st.floats(0, 90)),
)
def test_no_loss_of_quality_makes_a_name_easier(scores, quality):
    match = THRESHOLDS.judge(np.zeros(2, np.float32), np.array(scores, np.float32), quality)
    if match.state == "known":
        assert judge(*scores).state == "known"
        assert match.support[match.best] >= 1 - 1e-6
