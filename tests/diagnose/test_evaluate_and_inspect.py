import json

import cv2
import numpy as np
import pytest
from sites import ids

import edgeface
from edgeface.cli.evaluate import evaluate as evaluate_command
from edgeface.cli.inspect import inspect as inspect_command
from edgeface.diagnose.evaluation import Rate, evaluate
from edgeface.diagnose.inspection import inspect
from edgeface.errors import EdgefaceError, WrongCallError


@pytest.fixture
def probes(tmp_path, studio):
    """Grace is named twice and missed twice. "Twin" is a stranger who is taken for her."""
    for file, bgr in {
        "Grace/1.jpg": studio.take(studio.grace, 1),
        "Grace/2.jpg": studio.take(studio.grace, 2),
        "Grace/wall.jpg": studio.wall,
        "Grace/other.jpg": studio.eileen,
        "Eileen.jpg": studio.eileen,
        "Twin/1.jpg": studio.grace,
    }.items():
        studio.save(tmp_path / "probes" / file, bgr)
    (tmp_path / "probes" / "notes.txt").write_text("not a photo")
    return tmp_path / "probes"


def test_evaluation_counts_named_and_misnamed(probes, grace_model):
    result = evaluate(probes, grace_model)
    assert (result.named.count, result.named.total) == (2, 4)
    assert (result.misnamed.count, result.misnamed.total) == (1, 6)
    assert (result.false_alarms.count, result.false_alarms.total) == (1, 4)
    assert (result.caught.count, result.caught.total) == (1, 2)
    assert result.confusions == {("Twin", "Grace"): [probes / "Twin" / "1.jpg"]}
    assert (result.misses, result.notes) == ({"no face": 1, "stranger": 1}, ())


def test_a_label_in_another_case_is_still_that_person(tmp_path, studio, grace_model):
    studio.save(tmp_path / "grace.jpg", studio.grace)
    result = evaluate(tmp_path, grace_model)
    assert (result.named.count, result.misnamed.count) == (1, 0)


def test_the_evaluate_command_prints_and_plots(probes, grace_model, command, tmp_path):
    result = command(evaluate_command, probes, "-m", grace_model, "--plot", tmp_path / "a.png")
    assert result.exit_code == 0
    assert "Named         50.0% (2 of 4; 95% interval 15.0% to 85.0%)" in result.stdout
    assert "False alarms  25.0% (1 of 4" in result.stdout
    assert "Caught        50.0% (1 of 2" in result.stdout
    assert "Twin was taken for Grace in 1 photo" in result.stdout
    assert cv2.imread(str(tmp_path / "a.png")).std() > 10
    (probes / "Grace" / "empty.jpg").touch()
    result = command(evaluate_command, probes, "-m", grace_model, "--json")
    assert (result.exit_code, json.loads(result.stdout)["named"]["total"]) == (1, 4)
    assert "empty.jpg is not a photo" in result.stderr


def test_evaluation_needs_photos(tmp_path, grace_model):
    with pytest.raises(EdgefaceError, match="holds no readable photo"):
        evaluate(tmp_path, grace_model)


def test_the_interval_is_wilsons_for_unrelated_photos():
    rate = Rate.of((str(number), False) for number in range(100))
    assert (rate.low, rate.high) == pytest.approx((0, 0.037), abs=1e-3)
    rate = Rate.of((str(number), number < 81) for number in range(263))
    assert (rate.low, rate.high) == pytest.approx((0.2553, 0.3662), abs=1e-3)


def test_the_interval_widens_when_whole_people_fail():
    rate = Rate.of((str(number % 4), number % 4 < 2) for number in range(400))
    assert rate.share == 0.5
    assert rate.high - rate.low > 0.7


def test_inspect_lists_who_is_enrolled(trained, eileen_jpg, command):
    edgeface.enroll("[red]$E$", eileen_jpg, model=trained)
    lines = command(inspect_command, "-m", trained).stdout.splitlines()
    assert [line.split() for line in lines[-2:]] == [
        [ids(trained)["Grace"], "3", "0", "Grace"],
        [ids(trained)["[red]$E$"], "0", "1", "[red]$E$"],
    ]
    summary = json.loads(command(inspect_command, "-m", trained, "--json").stdout)
    assert summary["model"] == edgeface.Model.open(trained).id
    assert [person["name"] for person in summary["people"]] == ["Grace", "[red]$E$"]


@pytest.mark.filterwarnings("error::UserWarning", "ignore:SymbolDatabase.GetPrototype")
def test_inspect_shows_each_stage_of_each_face(trained, eileen_jpg, studio, tmp_path):
    edgeface.enroll(r"사진 $\x$", eileen_jpg, model=trained)
    both = studio.save(tmp_path / "both.jpg", np.hstack([studio.grace, studio.eileen]))
    result = inspect(trained, both, out=tmp_path / "stages.png")
    assert [stages.face for stages in result.faces] == edgeface.identify(both, trained)
    for stages in result.faces:
        assert stages.crop.shape == stages.compensated.shape == result.mask.shape == (120, 100)
        assert next(iter(stages.scores)) == stages.face.name
    assert 0 < result.mask.sum() < 12_000
    assert cv2.imread(str(tmp_path / "stages.png")).std() > 10


def test_inspect_draws_a_photo_with_no_face_but_never_over_it(
    grace_model, studio, tmp_path, command, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    wall = studio.save(tmp_path / "wall.png", studio.wall)
    result = command(inspect_command, wall, "-m", grace_model)
    assert result.stdout == "Drew the stages of 0 faces in wall.stages.png\n"
    assert (tmp_path / "wall.stages.png").exists()
    with pytest.raises(WrongCallError, match="would overwrite"):
        inspect(grace_model, wall, out="wall.png")
