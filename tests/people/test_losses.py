"""What cannot be made again does not go as a side effect of `train` or `enroll`."""

import shutil
from contextlib import nullcontext

import pytest
from full_disk import no_room_past
from terminal import answering

import edgeface
from edgeface.cli.train import train as train_command
from edgeface.errors import EdgefaceError, LossError


def names(model):
    return edgeface.Model.open(model).names


@pytest.fixture
def staff(tmp_path, studio):
    for name, bgr in (("Grace", studio.grace), ("Eileen", studio.eileen)):
        for number in range(2):
            studio.save(tmp_path / "top/staff" / name / f"{number}.jpg", studio.take(bgr, number))
    return tmp_path / "top/staff"


def test_replacing_from_saved_views_keeps_them_until_the_person_is_forgotten(
    model, photos, eileen_jpg, studio
):
    edgeface.enroll("Eileen", eileen_jpg, model=model, save=photos)
    [saved] = (photos / "Eileen").iterdir()
    (link := photos.with_name("link")).symlink_to(photos / "Eileen")
    for given in (photos / "Eileen", saved, link):
        edgeface.enroll("Eileen", given, model=model, replace=True)
        assert saved.exists()
    edgeface.train(photos, model, compensation="scfa")
    assert studio.who(model) == ("Grace", "Eileen")
    edgeface.forget("Eileen", model)
    assert not saved.exists()


def test_replacing_on_a_full_disk_deletes_no_saved_view(trained, photos, eileen_jpg, studio):
    edgeface.enroll("Eileen", eileen_jpg, model=trained, save=photos)
    with (
        no_room_past(trained.stat().st_size // 2),
        pytest.raises(EdgefaceError, match="free space"),
    ):
        edgeface.enroll("Eileen", studio.take(studio.eileen, 2), model=trained, replace=True)
    assert len([*(photos / "Eileen").iterdir()]) == 1


def test_a_folder_too_high_or_too_low_is_refused_before_any_photo_is_read(staff, model):
    edgeface.train(staff, model)
    before = model.read_bytes()
    for folder in (staff.parent, staff / "Grace"):
        with pytest.raises(LossError, match=r"drop the photos of Eileen, Grace.*--force"):
            edgeface.train(folder, model, progress=lambda *_: pytest.fail("a photo was read"))
    assert model.read_bytes() == before


def test_a_folder_of_people_does_not_become_one_person_of_a_new_model(staff, model):
    with pytest.raises(EdgefaceError, match=r"different people \(Eileen, Grace\).*--force"):
        edgeface.train(staff.parent, model)
    with pytest.raises(EdgefaceError, match="would all be called Ada"):
        edgeface.enroll("Ada", staff, model=model)
    assert not model.exists()


def test_one_persons_photos_may_lie_in_several_folders(photos, model, studio):
    for year in (1, 2):
        studio.save(photos / "Grace" / f"198{year}" / "a.jpg", studio.take(studio.grace, year))
    assert [person.views for person in edgeface.train(photos, model).people] == [3]


def test_deleting_someones_folder_asks_for_them_to_be_dropped(staff, model):
    edgeface.train(staff, model)
    shutil.rmtree(staff / "Eileen")
    notes = edgeface.train(staff, model).notes
    assert ("dropped", "Eileen") in [(note.kind, note.name) for note in notes]
    assert names(model) == ["Grace"]


@pytest.mark.parametrize(("answer", "known"), [("yes", "Hopper"), ("n", "Grace")])
def test_a_terminal_is_asked_once(trained, photos, monkeypatch, answer, known):
    (photos / "Grace").rename(photos / "Hopper")
    with answering(monkeypatch, answer) as screen:
        with nullcontext() if answer == "yes" else pytest.raises(LossError):
            train_command(trained, photos)
        assert "drop the photos of Grace" in screen()
    assert names(trained) == [known]


def test_a_script_is_not_asked(trained, photos, cli):
    (photos / "Grace").rename(photos / "Hopper")
    result = cli("train", photos, "-m", trained, input="y\n")
    assert (result.returncode, names(trained)) == (1, ["Grace"])
    assert result.stderr.endswith("or add --force\n")


def test_a_new_encoder_loses_views_that_have_no_picture_only_if_forced(
    trained, photos, studio, eileen_jpg, tmp_path
):
    at_the_door = studio.save(tmp_path / "door.jpg", studio.take(studio.grace, 2))
    edgeface.enroll("Grace", at_the_door, model=trained, add=True, no_pictures=True)
    with pytest.raises(LossError, match="views of Grace, which have no usable picture"):
        edgeface.train(photos, trained, compensation="scfa")
    edgeface.enroll("Eileen", eileen_jpg, model=trained, no_pictures=True)
    notes = edgeface.train(photos, trained, compensation="scfa", force=True).notes
    assert {("dropped", "Grace"), ("dropped", "Eileen")} <= {(n.kind, n.name) for n in notes}


def test_a_yes_does_not_cover_someone_enrolled_afterwards(trained, photos, eileen_jpg):
    def meanwhile(*_):
        edgeface.enroll("Ada", eileen_jpg, model=trained, add=True, no_pictures=True)

    edgeface.enroll("Eileen", eileen_jpg, model=trained, no_pictures=True)
    with pytest.raises(LossError, match="would lose views of Ada,"):
        edgeface.train(photos, trained, compensation="scfa", confirm=bool, progress=meanwhile)
    assert names(trained) == ["Ada", "Eileen", "Grace"]
