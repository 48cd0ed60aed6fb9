from dataclasses import asdict, replace

import numpy as np
import pytest
from galleries import GOOD, PLAIN
from hypothesis import given
from hypothesis import strategies as st

from edgeface.model.metadata import Person, person_id
from edgeface.model.verdict import Judge
from edgeface.vision.quality import Quality

THRESHOLDS = PLAIN.model_copy(update={"name_rise": 0.2, "floor_rise": 0.1, "grey_rise": 0.05})


def judge(*scores, enrolled=({"folder_views": 1},), **quality):
    """`enrolled` says how the people were, in turn."""
    people = [Person(id=person_id(""), name="A", **how) for how in enrolled] * len(scores)
    match = Judge(THRESHOLDS, people[: len(scores)]).match
    return match(np.zeros(2, np.float32), np.array(scores, np.float32), replace(GOOD, **quality))


def test_a_stranger_must_be_ruled_out_for_the_way_in_which_each_person_was_enrolled():
    varied, poor = {"folder_views": 5, "agreement": 0.5}, {"folder_views": 1, "drop": 0.5}
    assert judge(0.25, 0.05, enrolled=[varied, poor]).state == "stranger"
    assert judge(0.25, 0.15, enrolled=[varied, poor]).state == "unsure"


def test_varied_views_raise_the_bar_and_frames_of_one_moment_do_not():
    assert judge(0.5, enrolled=[{"folder_views": 5, "agreement": 0.5}]).state == "unsure"
    assert judge(0.5, enrolled=[{"enrolled_views": 8, "agreement": 0.95}]).state == "known"


def test_a_view_without_colour_needs_more():
    assert (judge(0.42).state, judge(0.42, greyness=1).state) == ("known", "unsure")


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
        ({"covered": 1}, "covered"),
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
    match = judge(*scores, **asdict(quality))
    if match.state == "known":
        assert judge(*scores).state == "known"
        assert match.support[match.best] >= 1 - 1e-6
