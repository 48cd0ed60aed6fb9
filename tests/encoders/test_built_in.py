import cv2
import numpy as np
import pytest

from edgeface.encoders.built_in import BUILT_IN_COMPENSATIONS, built_in_encoder
from edgeface.errors import WrongCallError
from edgeface.media.frame import BgrPicture
from edgeface.model.model_file import export
from edgeface.model.view_set import ViewSet
from edgeface.people.gallery import Gallery
from edgeface.vision.finder import find_faces
from edgeface.vision.prepare import prepare


@pytest.fixture(scope="module", params=BUILT_IN_COMPENSATIONS)
def encoder(request):
    encoder = built_in_encoder(request.param)
    assert encoder.info.recipe.compensation.kind == request.param
    return encoder


def test_a_built_in_encoder_is_small_and_blind_to_the_pixels_that_it_drops(encoder):
    assert len(export(encoder.empty())) <= 8_000_000
    assert encoder.mask.shape == (120, 100) and 0.5 < encoder.mask.mean() < 0.95
    face, other = np.random.default_rng(0).uniform(0, 255, (2, 120, 100)).astype(np.float32)
    changes = [face, np.where(encoder.mask, face, other), np.where(encoder.mask, other, face)]

    plain, dropped, kept = encoder.empty().load().run(np.array(changes))[0]

    assert dropped == pytest.approx(plain, abs=1e-6)
    assert kept @ plain < 0.9


def test_one_photo_names_a_person_in_bad_views_and_nobody_else(encoder, grace, eileen):
    def match(model, bgr):
        picture = BgrPicture(np.ascontiguousarray(bgr, np.uint8))
        return model.match([prepare(picture, find_faces(picture)[0], model.recipe)])[0]

    embedding = match(encoder.empty().load(), grace).embedding
    model = Gallery(encoder, {"Grace": ViewSet.of(embedding[None])}).contents().load()
    side_light = np.interp(np.arange(grace.shape[1]), (230, 300), (0.1, 1))[:, None]
    small = cv2.resize(grace, None, fx=0.28, fy=0.28, interpolation=cv2.INTER_AREA)

    for view in (grace[:, ::-1] * side_light, grace // 8, small):
        assert match(model, view).state == "known"
    assert match(model, eileen).support.max() < 0.5
    assert match(model, cv2.GaussianBlur(eileen, (0, 0), 4)).weight < 0.5


def test_other_compensations_need_a_fit():
    with pytest.raises(WrongCallError, match="add --fit"):
        built_in_encoder("hist")
