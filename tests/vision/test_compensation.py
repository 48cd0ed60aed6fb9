import cv2
import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from textures import AZIMUTHS_DEG, lit_textures, texture

from edgeface.errors import EdgefaceError
from edgeface.vision.compensation import Compensation, Gamma, Hist, Raw
from tools.support.compensations import learn_scfa, learn_scwad

LIT = lit_textures(range(100, 112))
FRONTAL = [face.pixels for face in LIT if face.frontal]
SCFA, SCWAD = learn_scfa(FRONTAL), learn_scwad(LIT)
ALL = pytest.mark.parametrize(
    "compensation", [Raw(), Hist(), Gamma(), SCFA, SCFA.whitened(), SCWAD]
)
JSON = TypeAdapter(Compensation)


def likeness(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


@pytest.mark.parametrize(("rows", "columns"), [(120, 100), (119, 99)])
def test_scfa_averages_the_magnitude_and_keeps_the_phase(rows, columns):
    frontal = [face[:rows, :columns] for face in FRONTAL]
    face = texture(1, 45)[:rows, :columns]
    auxiliary = np.mean([np.abs(np.fft.fft2(cv2.equalizeHist(f))) for f in frontal], axis=0)
    spectrum = np.fft.fft2(cv2.equalizeHist(face))
    formula = np.fft.ifft2((np.abs(spectrum) + auxiliary) / 2 * np.exp(1j * np.angle(spectrum)))
    np.testing.assert_allclose(learn_scfa(frontal).apply(face), formula.real, atol=0.1)


def test_scwad_adds_the_three_nearest_differences_with_reversed_weights():
    equalised = cv2.equalizeHist(texture(1, 45))
    distances = (((equalised > equalised.mean()) - SCWAD.references.values) ** 2).sum(axis=(1, 2))
    nearest = np.argsort(distances)[:3]
    (d1, d2, d3), (first, second, third) = distances[nearest], SCWAD.differences.values[nearest]
    formula = equalised + (d3 * first + d2 * second + d1 * third) / (d1 + d2 + d3)
    np.testing.assert_allclose(SCWAD.apply(texture(1, 45)), formula, atol=0.01)


def test_scwad_tells_which_side_the_light_is_on():
    for azimuth_deg in AZIMUTHS_DEG:
        if abs(azimuth_deg) > 12:
            distances = SCWAD.light_distances(cv2.equalizeHist(texture(1, azimuth_deg)))
            assert np.sign(np.argmin(distances) - 3) == np.sign(azimuth_deg)


@pytest.mark.parametrize("compensation", [SCFA, SCFA.whitened(), SCWAD])
def test_a_shadowed_face_comes_nearer_to_itself_lit_from_the_front(compensation):
    def restored(by):
        return likeness(by.apply(texture(1, 45)), by.apply(texture(1)))

    assert restored(compensation) > restored(Hist()) + 0.15


def test_scwad_cannot_be_learned_from_frontal_light_alone():
    with pytest.raises(EdgefaceError, match="left and the right"):
        learn_scwad([face for face in LIT if face.frontal])


@ALL
def test_a_compensation_comes_back_from_json_the_same(compensation):
    text = JSON.dump_json(compensation)
    loaded = JSON.validate_json(text)
    assert loaded == compensation
    assert JSON.dump_json(loaded) == text
    np.testing.assert_array_equal(loaded.apply(texture(1, 20)), compensation.apply(texture(1, 20)))


def test_other_statistics_make_another_compensation():
    assert learn_scfa(FRONTAL[:5]) != SCFA


@pytest.mark.parametrize("text", ["", "not base64", "AAAA", SCFA.auxiliary.text[:400]], ids=len)
def test_damaged_statistics_are_refused(text):
    with pytest.raises(ValidationError):
        JSON.validate_python({"kind": "scfa", "auxiliary": text})


@ALL
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_crop_gives_finite_pixels_and_is_not_changed(compensation, level):
    blank = np.full((120, 100), level, np.uint8)
    result = compensation.apply(blank)
    assert (result.dtype, result.shape) == (np.float32, (120, 100))
    assert np.isfinite(result).all()
    assert (blank == level).all()


def test_gamma_leaves_a_well_lit_face_alone(eileen):
    face = eileen[70:182, 170:282]
    np.testing.assert_array_equal(Gamma().apply(face), face)


def test_gamma_lifts_a_dark_face_in_front_of_a_window():
    crop = np.full((112, 112, 3), 250, np.uint8)
    crop[20:100, 20:92] = 30
    assert Gamma().apply(crop)[56, 56] == pytest.approx([Gamma().target] * 3, abs=1)
