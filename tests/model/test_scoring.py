import numpy as np
import pytest
from galleries import PLAIN, gallery_of, views

from edgeface.arrays import unit
from edgeface.model.cohort import Cohort
from edgeface.model.model_file import export, unpack
from edgeface.model.normalisation import Conditions, Normalisation
from edgeface.model.scoring import Scorer

STRETCHED = Normalisation(conditions=Conditions(dimensions=2, stretch=(0.8, 0.5)))
X, Y, Z, W = np.eye(4)


def stored(gallery):
    return unpack(export(gallery.contents()), "model")


def scores(gallery, *embeddings):
    """The model's scores, which must be the ones that `train` checks photos with."""
    contents, faces = stored(gallery), np.array(embeddings, np.float32)
    found = contents.load().run(faces)[1]
    if gallery.folder and not gallery.rejected:
        assert Scorer(gallery.encoder.info)(faces, *contents.templates()) == pytest.approx(
            found, abs=1e-5
        )
    return found


def test_a_face_in_the_templates_light_must_be_more_like_it():
    the_photo, same_light, other_light = [1, 0, 0.05, 0], [0.6, 0.8, 0.05, 0], [0.6, 0.8, -0.05, 0]
    found = scores(gallery_of(4, STRETCHED, A=views(the_photo)), the_photo, same_light, other_light)
    assert found.ravel() == pytest.approx([1, 1 - 1.3 * 0.4, 1 - 0.8 * 0.4], abs=0.01)


def test_varied_views_are_offset_and_frames_of_one_moment_are_not():
    wary = Normalisation(variety_offset=-0.1, full_variety=0.25)
    gallery = gallery_of(4, wary, A=views(X, X, X, X), B=views(X, Y, Z, W), C=views(X))
    assert scores(gallery, X).ravel() == pytest.approx([1, 0.5 - 0.1, 1])


class World:
    """Adults' embeddings point anywhere. Children's share one direction, and a camera's another."""

    SIZE = 128

    def __init__(self):
        self._random = np.random.default_rng(0)
        cohort = np.vstack([self.people(700), self.people(300, child=0.7)])
        self.normalisation = Normalisation(cohort=Cohort.of(cohort), usual_baseline=0.23)

    def people(self, count, child=0, camera=0):
        faces = unit(self._random.normal(size=(count, self.SIZE)))
        faces[:, :2] += child, camera
        return unit(faces.astype(np.float32))

    def strangers_level(self, enrolled, normalisation, **kind):
        """What the best of a stranger's scores passes once in 20 times."""
        people = {f"{n:02}": views(face) for n, face in enumerate(self.people(enrolled, **kind))}
        gallery = gallery_of(self.SIZE, normalisation, **people)
        return np.quantile(scores(gallery, *self.people(500, **kind)).max(axis=1), 0.95)


@pytest.mark.parametrize("kind", [{"child": 0.7}, {"camera": 0.7}])
def test_strangers_score_no_higher_for_being_children_or_sharing_a_camera(kind):
    world = World()
    plain = world.strangers_level(20, None)
    assert world.strangers_level(20, None, **kind) > plain + 0.2
    assert world.strangers_level(20, world.normalisation, **kind) < plain + 0.05


def test_one_child_is_safe_from_others_with_no_site_to_learn_from():
    world = World()
    assert world.strangers_level(1, None, child=0.7) > PLAIN.accept_score()
    assert world.strangers_level(1, world.normalisation, child=0.7) < PLAIN.accept_score() - 0.1


def test_a_persons_only_photo_scores_1_whoever_they_are():
    world = World()
    faces = np.vstack([world.people(1), world.people(1, child=0.7)])
    gallery = gallery_of(World.SIZE, world.normalisation, A=views(faces[0]), B=views(faces[1]))
    assert scores(gallery, *faces).diagonal() == pytest.approx([1, 1], abs=1e-5)


def test_an_empty_gallery_gives_no_scores():
    assert scores(gallery_of(4, STRETCHED), X).shape == (1, 0)


def test_any_one_view_can_be_taken_out_of_a_stored_model():
    gallery = gallery_of(4, A=views(X, Y, Z))
    gallery.folder["A"] = stored(gallery).views[[0, 2]]
    assert scores(gallery, X, Y).ravel() == pytest.approx([0.5**0.5, 0])


def test_a_rejected_face_loses_that_name_and_the_person_keeps_it():
    gallery = gallery_of(4, A=views(W), B=views(X), C=views(Y))
    lookalike, him_again, herself = [0.6, 0.8, 0, 0], [0.55, 0.6, 0.58, 0], [0.8, 0.1, 0.59, 0]
    gallery.rejected = {"B": views(lookalike, W), "A": views(Z)}
    found = scores(gallery, lookalike, him_again, herself)
    assert (found[:2, 1] < PLAIN.reject_score()).all()
    assert (found[2, 1], found[0, 2]) == pytest.approx((0.8, 0.8))
