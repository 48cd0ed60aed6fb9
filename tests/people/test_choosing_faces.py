"""Whose face a folder is about, when it shows several people."""

import cv2
import numpy as np
import pytest

import edgeface
from edgeface.people.report import UnusablePhotosError


def selfie(studio, number):
    """Grace holds the camera, so Eileen is half her size."""
    behind = studio.wall.copy()
    behind[80:240, 80:240] = studio.take(studio.eileen, number)[::2, ::2]
    return np.hstack([studio.take(studio.grace, number), behind])


@pytest.fixture
def selfies(tmp_path, studio):
    for number in range(3):
        studio.save(tmp_path / "in" / "Eileen" / f"{number}.jpg", selfie(studio, number))
    return tmp_path / "in"


def test_of_two_people_who_are_always_together_neither_is_guessed(selfies, model):
    with pytest.raises(UnusablePhotosError) as caught:
        edgeface.train(selfies, model)
    assert "add a photo of Eileen alone" in str(caught.value.report.notes[0])
    assert not model.exists()


def test_one_photo_of_the_person_alone_settles_it(selfies, model, studio):
    studio.save(selfies / "Eileen" / "alone.jpg", studio.take(studio.eileen, 5))
    [eileen] = edgeface.train(selfies, model).people
    assert (eileen.views, studio.who(model)) == (4, (None, "Eileen"))


@pytest.fixture
def caltech(data):
    def photo(person, number):
        return cv2.imread(str(sorted((data / "caltech" / f"p{person:02}").iterdir())[number]))

    return photo


def test_the_face_that_recurs_in_group_photos_is_enrolled(
    tmp_path, model, studio, caltech, sface_copy
):
    for number, other in enumerate((2, 4, 5)):
        row = np.roll([caltech(1, number), caltech(other, 0)], number, axis=0)
        studio.save(tmp_path / "in" / "Ann" / f"{number}.jpg", np.hstack(row))
    [ann] = edgeface.train(tmp_path / "in", model, embedder=sface_copy).people
    names = [edgeface.identify(caltech(person, 4), model)[0].name for person in (1, 2, 4, 5)]
    assert (ann.views, names) == (3, ["Ann", None, None, None])


def test_a_folder_of_passers_by_does_not_become_its_most_frequent_one(
    tmp_path, model, studio, caltech, sface_copy
):
    for number, person in enumerate((5, 5, 5, 5, 5, 4, 1)):
        studio.save(tmp_path / "in" / "Unknown" / f"{number}.jpg", caltech(person, number))
    studio.save(tmp_path / "in" / "Ann.jpg", caltech(1, 0))
    with pytest.raises(UnusablePhotosError, match="no usable photo of Unknown") as caught:
        edgeface.train(tmp_path / "in", model, embedder=sface_copy)
    assert "show several different people" in str(caught.value.report.notes[0])
    assert [
        person.views for person in edgeface.train(tmp_path / "in", model, force=True).people
    ] == [1, 5]


@pytest.mark.parametrize("attempts", [0, 2])
def test_frigates_library_enrols_its_people_and_not_its_inbox(photos, model, studio, attempts):
    (photos / "train").mkdir()
    for number in range(attempts):
        name = f"170000000{number}.1-ab12cd-170000000{number}.9-unknown-0.41.webp"
        cv2.imwrite(str(photos / "train" / name), studio.take(studio.eileen, number))
    assert [person.name for person in edgeface.train(photos, model).people] == ["Grace"]


def test_of_two_photos_the_one_that_shows_another_enrolled_person_is_left_out(
    photos, model, studio, sface_copy
):
    studio.save(photos / "Grace" / "2.jpg", studio.eileen)
    studio.save(photos / "Eileen.jpg", studio.take(studio.eileen, 3))
    report = edgeface.train(photos, model, embedder=sface_copy)
    assert [(note.kind, note.file.name) for note in report.notes] == [("wrong_photo", "2.jpg")]
