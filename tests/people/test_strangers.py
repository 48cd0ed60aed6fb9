"""A calibration on the site's strangers outlives later changes."""

import pytest

import edgeface
from edgeface.encoders.built_in import BUILT_IN_COMPENSATIONS, built_in_encoder
from edgeface.errors import EdgefaceError, WrongCallError


@pytest.fixture
def calibrated(photos, model, studio):
    for number in range(3):
        studio.save(photos.parent / "hall" / f"{number}.jpg", studio.take(studio.eileen, number))
    edgeface.train(photos, model, strangers=photos.parent / "hall")
    return edgeface.Model.open(model).metadata


def test_later_changes_keep_the_calibration(calibrated, photos, model, eileen_jpg):
    assert calibrated.encoder.strangers == 3
    for change in (
        lambda: edgeface.enroll("Eileen", eileen_jpg, model=model),
        lambda: edgeface.train(photos, model),
        lambda: edgeface.forget("Eileen", model),
    ):
        change()
        now = edgeface.Model.open(model).metadata
        assert (now.encoder.thresholds, now.encoder.strangers) == (calibrated.encoder.thresholds, 3)


def test_a_new_encoder_drops_the_calibration_only_when_told_to(calibrated, photos, model):
    with pytest.raises(EdgefaceError, match="--strangers DIR again, or --no-strangers"):
        edgeface.train(photos, model, compensation=BUILT_IN_COMPENSATIONS[1])
    report = edgeface.train(
        photos, model, compensation=BUILT_IN_COMPENSATIONS[1], no_strangers=True
    )
    assert "Dropped the calibration on strangers" in map(str, report.notes)
    assert (
        edgeface.Model.open(model).thresholds
        == built_in_encoder(BUILT_IN_COMPENSATIONS[1]).info.thresholds
    )


def test_strangers_that_cannot_serve_are_refused(photos, model, studio, tmp_path):
    with pytest.raises(EdgefaceError, match="holds no photos of strangers"):
        edgeface.train(photos, model, strangers=tmp_path / "absent")
    studio.save(tmp_path / "hall" / "1.jpg", studio.wall)
    with pytest.raises(EdgefaceError, match="no usable face"):
        edgeface.train(photos, model, strangers=tmp_path / "hall")
    with pytest.raises(WrongCallError, match="would be enrolled"):
        edgeface.train(tmp_path, model, strangers=tmp_path / "hall")
    assert not model.exists()
