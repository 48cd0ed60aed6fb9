import os
import pwd
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import sites
from full_disk import no_room_past
from pages import jpeg
from sites import all_bytes, ids, left_of, pieces, visitors
from terminal import answering
from wire import until

import edgeface
from edgeface.cli.forget import forget as forget_command
from edgeface.errors import EdgefaceError
from edgeface.history.database import default_history_path, store_of
from edgeface.web.server import serve_dashboard
from tools.support.rig.device import Device
from tools.support.rig.mjpeg import mjpeg_camera
from tools.support.rig.scene import swaying


def seen(name, model, path=None, **fields):
    """A history outside the store with one more visit, named by this model."""
    sites.seen(path := path or default_history_path(), name, model, **fields)
    return path


def holds(history, name):
    return name.encode() in all_bytes(history.parent)


def test_forgetting_erases_the_models_history_and_may_be_repeated(trained):
    path = seen("Grace", trained)
    assert holds(path, "Grace")
    assert f"Erased 1 visit from {path}" in map(str, edgeface.forget("Grace", trained).notes)
    assert not holds(path, "Grace")
    assert f"Erased 0 visits from {path}" in map(str, edgeface.forget("Grace", trained).notes)


def test_a_scratch_copy_takes_only_its_own_visits_and_no_saved_view(
    trained, photos, eileen_jpg, tmp_path, command
):
    edgeface.enroll("Eileen", eileen_jpg, model=trained, save=photos)
    scratch = shutil.copy(trained, tmp_path / "scratch.onnx")
    seen("Eileen", scratch)
    path = seen("Eileen", trained)
    said = command(forget_command, "Eileen", "-m", scratch).stdout
    assert f"Kept 1 visit of Eileen in {path}" in said
    assert edgeface.Model.open(scratch).names == ["Grace"]
    assert visitors(path) == ["Eileen"]
    assert len([*(photos / "Eileen").iterdir()]) == 1
    edgeface.forget("Eileen", scratch, force=True)
    assert not holds(path, "Eileen")


def test_a_model_that_was_renamed_takes_its_store_along_and_deletes_its_saved_views(
    trained, photos, eileen_jpg
):
    edgeface.enroll("Eileen", eileen_jpg, model=trained, save=photos)
    edgeface.forget("Eileen", trained.rename(trained.with_name("moved.onnx")))
    assert not (photos / "Eileen").exists()
    assert not store_of(trained).exists()


@pytest.mark.parametrize(("answer", "kept"), [("y", False), ("", True)])
def test_a_terminal_is_asked_about_another_models_visits(trained, monkeypatch, answer, kept):
    path = seen("Grace", Path("other.onnx"))
    with answering(monkeypatch, answer) as screen:
        forget_command("Grace", trained)
        assert "1 visit of Grace" in screen()
    assert (holds(path, "Grace"), edgeface.Model.open(trained).names) == (kept, [])


def test_a_released_history_is_erased(tmp_path):
    released = shutil.copytree(Path(__file__).parents[1] / "released", tmp_path / "released")
    (path := default_history_path()).parent.mkdir(parents=True)
    shutil.copy(released / "history-1.sqlite", path)
    edgeface.forget("Stripës", released / "model-1.onnx")
    assert (holds(path, "Stripës"), visitors(path)) == (False, [None, None])


def test_someone_whom_train_dropped_is_erased_or_the_user_is_told_where(trained, tmp_path):
    with pytest.raises(EdgefaceError, match="dashboard's user: edgeface dashboard --erase Ada"):
        edgeface.forget("Ada", trained)
    path = seen("Ada", tmp_path / "other.onnx")
    with pytest.raises(EdgefaceError, match=f"--erase Ada --history {path}"):
        edgeface.forget("Ada", trained)
    seen("Bea", trained)
    edgeface.forget("Bea", trained)
    assert (holds(path, "Bea"), edgeface.Model.open(trained).names) == (False, ["Grace"])


def test_under_sudo_the_callers_history_is_erased(trained, tmp_path, monkeypatch):
    home = tmp_path / "caller"
    path = seen("Grace", trained, default_history_path(home))
    monkeypatch.setenv("SUDO_UID", str(os.getuid() + 1))
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_dir=home))
    edgeface.forget("Grace", trained)
    assert not holds(path, "Grace")


@pytest.mark.parametrize("full", ["model", "history"])
def test_on_a_full_disk_nothing_is_deleted(trained, photos, eileen_jpg, full):
    edgeface.enroll("Eileen", eileen_jpg, model=trained, save=photos)
    before, size = trained.read_bytes(), trained.stat().st_size
    path = seen("Eileen", trained, jpeg=b"x" * (4 * size if full == "history" else 1))
    room = 2 * size if full == "history" else size // 2
    with no_room_past(room), pytest.raises(EdgefaceError, match="free space"):
        edgeface.forget("Eileen", trained)
    assert trained.read_bytes() == before
    assert len(visitors(path)) == len([*(photos / "Eileen").iterdir()]) == 1


@pytest.mark.parametrize("has_model", [False, True])
def test_nothing_is_kept_of_the_stay_in_which_someone_is_forgotten(trained, grace, has_model):
    path = store_of(trained) if has_model else default_history_path()
    with (
        mjpeg_camera(list(swaying(grace, 20, (320, 240))), 5) as port,
        Device(f"http://127.0.0.1:{port}/video", "-m", trained, "--snapshots") as device,
        serve_dashboard([device.address], model=trained if has_model else None, port=0),
    ):
        until(lambda: visitors(path) == ["Grace"])
        edgeface.forget("Grace", trained)
        device.wait_for(lambda event: event.get("cause") == "model")
        device.wait_for(lambda event: event["type"] == "stranger")
        device.listen(1)
    assert visitors(path) == []
    assert not holds(path, "Grace")
    assert b"JFIF" not in all_bytes(path.parent)


def test_unnamed_visits_with_their_face_go_too_wherever_they_are(model, photos, studio, eileen_jpg):
    edgeface.train(photos, model)
    edgeface.enroll("Eileen", eileen_jpg, model=model)
    hers, other = jpeg(studio.take(studio.eileen, 2)), jpeg(studio.take(studio.grace, 2))
    for history in (store_of(model), default_history_path()):
        seen(None, model, history, jpeg=hers), seen(None, model, history, jpeg=other)
    notes = edgeface.forget("Eileen", model).notes
    assert sum("1 unnamed visit with their face" in note.text for note in notes) == 2
    for history in (store_of(model), default_history_path()):
        assert left_of([*pieces(hers), *pieces(other)], history.parent) == pieces(other)


def test_a_door_with_an_old_model_cannot_bring_their_visits_back(trained, eileen_jpg):
    edgeface.enroll("Eileen", eileen_jpg, model=trained)
    before = ids(trained)
    edgeface.rename("Eileen", "Grace", trained, merge=True)
    edgeface.forget("Grace", trained)
    sites.rows(trained, "DELETE FROM barred")
    for name, person in before.items():
        seen(name, trained, store_of(trained), person=person)
    assert visitors(store_of(trained)) == []
