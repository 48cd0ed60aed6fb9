import os
import pwd
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from full_disk import no_room_past
from terminal import answering
from wire import until

import edgeface
from edgeface.cli.forget import forget as forget_command
from edgeface.errors import EdgefaceError
from edgeface.events.site import Visit
from edgeface.files import file_id
from edgeface.history.database import (
    Snapshot,
    create_history,
    default_history_path,
    open_history,
    save,
)
from edgeface.history.erasure import visits_by_model
from edgeface.history.search import Query, search
from edgeface.web.server import serve_dashboard
from tools.support.rig.device import Device
from tools.support.rig.mjpeg import mjpeg_camera
from tools.support.rig.scene import swaying


def seen(name, model, path=None, jpeg=b"a face"):
    """A history with one more visit, named by this model."""
    create_history(path := path or default_history_path())
    fields = {"state": "known", "name": name, "cause": "gone", "model_file": file_id(model)}
    visit = Visit(time.time_ns(), "box", "door", 1e9, 1e9, True, **fields)
    with open_history(path) as database:
        save(database, [visit, Snapshot(visit.id, jpeg)])
    return path


def holds(history, name):
    return any(name.encode() in file.read_bytes() for file in history.parent.iterdir())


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
    assert f"which belongs to {trained}" in said
    assert edgeface.Model.open(scratch).names == ["Grace"]
    assert visits_by_model(path, "Eileen") == {file_id(trained): 1}
    assert len([*(photos / "Eileen").iterdir()]) == 1
    edgeface.forget("Eileen", scratch, force=True)
    assert not holds(path, "Eileen")


def test_a_model_that_was_moved_still_deletes_its_saved_views(trained, photos, eileen_jpg):
    edgeface.enroll("Eileen", eileen_jpg, model=trained, save=photos)
    edgeface.forget("Eileen", trained.rename(trained.with_name("moved.onnx")))
    assert not (photos / "Eileen").exists()


@pytest.mark.parametrize(("answer", "kept"), [("y", False), ("", True)])
def test_a_terminal_is_asked_about_another_models_visits(trained, monkeypatch, answer, kept):
    path = seen("Grace", Path("other.onnx"))
    with answering(monkeypatch, answer) as screen:
        forget_command("Grace", trained)
        assert "1 visit of Grace" in screen()
    assert (holds(path, "Grace"), edgeface.Model.open(trained).names) == (kept, [])


def test_a_released_history_is_erased_when_it_is_named_and_keeps_its_schema(tmp_path):
    released = shutil.copytree(Path(__file__).parents[1] / "released", tmp_path / "released")
    (path := default_history_path()).parent.mkdir(parents=True)
    shutil.copy(released / "history-1.sqlite", path)
    notes = edgeface.forget("Stripës", released / "model-1.onnx").notes
    assert "edgeface dashboard --erase" in notes[-1].text
    assert holds(path, "Stripës")
    edgeface.forget("Stripës", released / "model-1.onnx", history=path)
    assert not holds(path, "Stripës")
    with open_history(path) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)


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
    with no_room_past(room), pytest.raises(EdgefaceError, match=f"{full}|site.onnx"):
        edgeface.forget("Eileen", trained)
    assert trained.read_bytes() == before
    assert visits_by_model(path, "Eileen").total() == len([*(photos / "Eileen").iterdir()]) == 1


def test_nothing_comes_back_of_someone_forgotten_just_as_they_are_named(trained, grace):
    path = default_history_path()

    def rows():
        with open_history(path) as database:
            return search(database, Query(), 100)

    with (
        mjpeg_camera(list(swaying(grace, 20, (320, 240))), 5) as port,
        Device(f"http://127.0.0.1:{port}/video", "-m", trained, "--snapshots") as device,
        serve_dashboard([device.address], history=path, port=0),
    ):
        device.wait_for(lambda event: event["type"] == "identified")
        edgeface.forget("Grace", trained)
        device.wait_for(lambda event: event.get("cause") == "model")
        until(lambda: any(row.state == "stranger" for row in rows()))
    assert [row.state for row in rows()] == ["stranger"]
    assert not holds(path, "Grace")
