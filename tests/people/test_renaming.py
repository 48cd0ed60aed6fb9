import shutil

import pytest
from sites import ids, seen, visitors

import edgeface
from edgeface.cli.rename import rename as rename_command
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.history.database import default_history_path, store_of


def people(model):
    return [(p.name, p.id, p.views) for p in edgeface.Model.open(model).people]


def test_a_rename_keeps_the_id_and_no_later_train_undoes_it(trained, photos, studio, command):
    grace = ids(trained)["Grace"]
    said = command(rename_command, "Grace", "Amazing Grace", "-m", trained).stdout
    assert "Renamed Grace to Amazing Grace" in said
    edgeface.rename("Amazing Grace", "Hopper", trained)
    renamed = [("Hopper", grace, 1)]
    assert "Read Grace as Hopper" in edgeface.train(photos, trained).notes[0].text
    assert (people(trained), studio.who(trained)) == (renamed, ("Hopper", None))

    (photos / "Grace").rename(photos / "Hopper")
    edgeface.train(photos, trained)
    assert people(trained) == renamed
    studio.save(photos / "Grace.jpg", studio.eileen)
    edgeface.train(photos, trained)
    assert studio.who(trained) == ("Hopper", "Grace")
    assert len({person for _, person, _ in people(trained)}) == 2


def test_someone_forgotten_after_a_rename_does_not_return_from_their_old_folder(
    trained, photos, studio
):
    studio.save(photos / "Eileen.jpg", studio.eileen)
    edgeface.rename("Grace", "Hopper", trained)
    edgeface.forget("Hopper", trained)
    assert [person.name for person in edgeface.train(photos, trained).people] == ["Eileen"]
    assert b"Hopper" not in trained.read_bytes()
    assert b"Grace" not in trained.read_bytes()


def test_a_merge_joins_views_and_saved_pictures_and_outlasts_train(trained, photos, studio):
    again = studio.save(photos.parent / "again.jpg", studio.take(studio.grace, 1))
    edgeface.enroll("Hopper", again, model=trained, save=photos)
    hopper = ids(trained)["Hopper"]
    with pytest.raises(WrongCallError, match="add --merge"):
        edgeface.rename("Hopper", "Grace", trained)
    edgeface.rename("Grace", "Hopper", trained, merge=True)
    edgeface.train(photos, trained)
    assert people(trained) == [("Hopper", hopper, 2)]
    edgeface.rename("Hopper", "Admiral", trained)
    edgeface.train(photos, trained)
    assert people(trained) == [("Admiral", hopper, 2)]
    edgeface.forget("Admiral", trained)
    assert [entry.name for entry in photos.iterdir()] == ["Grace"]


def test_two_people_whose_names_were_swapped_keep_their_own_folders(model, photos, studio):
    studio.save(photos / "Eileen.jpg", studio.eileen)
    edgeface.train(photos, model)
    for old, new in (("Grace", "Spare"), ("Eileen", "Grace"), ("Spare", "Eileen")):
        edgeface.rename(old, new, model)
    edgeface.train(photos, model)
    assert studio.who(model) == ("Eileen", "Grace")
    edgeface.forget("Grace", model)
    edgeface.train(photos, model)
    assert studio.who(model) == ("Eileen", None)


def test_a_new_person_with_a_former_name_is_not_mixed_up_with_its_first_bearer(
    trained, photos, studio, eileen_jpg
):
    edgeface.rename("Grace", "Hopper", trained)
    edgeface.enroll("Grace", eileen_jpg, model=trained, save=photos)
    edgeface.train(photos, trained)
    assert ([views for *_, views in people(trained)], studio.who(trained)) == (
        [1, 1],
        ("Hopper", "Grace"),
    )


def test_a_rename_made_while_train_reads_is_kept(trained, photos):
    grace = ids(trained)["Grace"]
    edgeface.train(photos, trained, progress=lambda *_: edgeface.rename("Grace", "Hopper", trained))
    assert people(trained) == [("Hopper", grace, 1)]


def test_the_models_own_visits_follow_and_so_do_those_of_a_device_that_lags(trained, tmp_path):
    def see(model):
        seen(history, "Grace", model, person=grace)
        return visitors(history)

    scratch, history = shutil.copy(trained, tmp_path / "scratch.onnx"), default_history_path()
    grace = ids(trained)["Grace"]
    see(trained), see(scratch)
    *_, kept = edgeface.rename("Grace", "Hopper", trained).notes
    assert "Kept 1 visit of Grace" in kept.text
    assert visitors(history) == ["Hopper", "Grace"]
    edgeface.rename("Grace", "Hopper", trained, history=history)
    assert see(scratch) == ["Hopper"] * 3
    edgeface.rename("Hopper", "Grace", trained, history=history)
    assert see(trained) == ["Grace"] * 4


def test_a_merged_id_stays_merged_and_the_name_is_free_for_someone_else(
    trained, eileen_jpg, studio
):
    edgeface.enroll("Eileen", eileen_jpg, model=trained)
    first = seen(store := store_of(trained), "Eileen", trained)
    edgeface.rename("Eileen", "Grace", trained, merge=True)
    edgeface.enroll("Eileen", studio.take(studio.eileen, 2), model=trained)
    seen(store, "Eileen", trained, person=first.person), seen(store, "Eileen", trained)
    assert visitors(store) == ["Grace", "Grace", "Eileen"]


def test_mistaken_renames_change_nothing(trained, eileen_jpg):
    edgeface.enroll("Eileen", eileen_jpg, model=trained)
    before = trained.read_bytes()
    for old, new, merge, message in (
        ("grace", "Hopper", False, "did you mean Grace"),
        ("Grace", "eileen", False, "already has Eileen"),
        ("Grace", "Hopper", True, "Hopper is not in"),
        ("Grace", " Grace", False, "already has that name"),
        ("Grace", "a\nb", False, "control character"),
    ):
        with pytest.raises(EdgefaceError, match=message):
            edgeface.rename(old, new, trained, merge=merge)
    assert trained.read_bytes() == before
