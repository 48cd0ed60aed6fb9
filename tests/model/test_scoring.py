import numpy as np
import pytest
from galleries import PLAIN, gallery_of, views

from edgeface.model.model_file import export, unpack
from edgeface.model.scoring import Scorer
from edgeface.model.thresholds import Conditions
from edgeface.people.gallery import Gallery

STRETCHED = PLAIN.model_copy(update={"conditions": Conditions(dimensions=2, stretch=(0.8, 0.5))})
X, Y, Z, W = np.eye(4)


def stored(gallery):
    return unpack(export(gallery.contents()), "model")


def scores(gallery, *embeddings):
    """The model's scores, which must be the ones that `train` checks photos with."""
    contents, faces = stored(gallery), np.array(embeddings, np.float32)
    found = contents.load().run(faces)[1]
    if gallery.names and not gallery.rejected:
        assert Scorer(gallery.encoder.info)(faces, *contents.templates()) == pytest.approx(found)
    return found


def test_a_face_in_the_templates_light_must_be_more_like_it():
    the_photo, same_light, other_light = [1, 0, 0.05, 0], [0.6, 0.8, 0.05, 0], [0.6, 0.8, -0.05, 0]
    found = scores(gallery_of(4, STRETCHED, A=views(the_photo)), the_photo, same_light, other_light)
    assert found.ravel() == pytest.approx([1, 1 - 1.3 * 0.4, 1 - 0.8 * 0.4])


def test_varied_photos_are_favoured_over_frames_of_one_moment():
    thresholds = PLAIN.model_copy(update={"by_agreement": ((0.2, -0.1), (0.6, 0.1))})
    gallery = gallery_of(4, thresholds, A=views(X, X, X, X), B=views(X, Y, Z, W), C=views(X))
    assert scores(gallery, X).ravel() == pytest.approx([1 - 0.075, 0.5 + 0.075, 1])


def test_an_empty_gallery_gives_no_scores():
    assert scores(gallery_of(4, STRETCHED), X).shape == (1, 0)


def test_any_one_view_can_be_taken_out_of_a_stored_model():
    gallery = Gallery.of(stored(gallery_of(4, A=views(X, Y, Z))))
    gallery.folder["A"] = gallery.folder["A"][[0, 2]]
    assert scores(gallery, X, Y).ravel() == pytest.approx([0.5**0.5, 0])


def test_a_rejected_face_loses_that_name_and_the_person_keeps_it():
    gallery = gallery_of(4, A=views(W), B=views(X), C=views(Y))
    lookalike, him_again, herself = [0.6, 0.8, 0, 0], [0.55, 0.6, 0.58, 0], [0.8, 0.1, 0.59, 0]
    gallery.rejected = {"B": views(lookalike, W), "A": views(Z)}
    found = scores(Gallery.of(stored(gallery)), lookalike, him_again, herself)
    assert (found[:2, 1] < PLAIN.floor).all()
    assert (found[2, 1], found[0, 2]) == pytest.approx((0.8, 0.8))


def test_an_id_outlives_a_change_of_name():
    gallery = Gallery.of(stored(gallery_of(4, Ann=views(X))))
    first = gallery.id_of("Ann")
    gallery.folder["Anna"], gallery.ids["Anna"] = gallery.folder.pop("Ann"), gallery.ids.pop("Ann")
    assert [(p.name, p.id) for p in stored(gallery).load().people] == [("Anna", first)]
