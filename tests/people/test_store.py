"""Kills, a full disk and rival writers."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from full_disk import no_room_past

import edgeface
from edgeface.encoders.built_in import BUILT_IN_COMPENSATIONS
from edgeface.errors import EdgefaceError
from edgeface.people import store


@pytest.fixture(params=["train", "enroll", "forget"])
def change(request, trained, photos, studio, eileen_jpg):
    """Each of the three changes, as a call."""
    studio.save(photos / "Ada.jpg", studio.eileen)
    return {
        "train": lambda: edgeface.train(photos, trained),
        "enroll": lambda: edgeface.enroll("Eileen", eileen_jpg, model=trained, save=photos),
        "forget": lambda: edgeface.forget("Grace", trained),
    }[request.param]


def beside(model):
    return {file.name for file in model.parent.glob(f"*{model.name}*")}


def test_at_every_step_the_model_is_the_old_one_or_the_new_one(trained, change):
    before, seen = trained.read_bytes(), set()

    def trace(frame, *_):
        if frame.f_globals["__name__"] not in ("edgeface.files", "edgeface.people.store"):
            return None
        seen.add(trained.read_bytes())
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        change()
    finally:
        sys.settrace(earlier)
    assert seen == {before, trained.read_bytes()}
    assert len(seen) == 2


def test_a_killed_writer_leaves_no_lock_and_no_copy_of_a_forgotten_person(trained, eileen_jpg):
    before = trained.read_bytes()
    script = (
        "import os, sys, edgeface\n"
        "os.fsync = lambda _: os.kill(os.getpid(), 9)\n"
        "edgeface.enroll('Eileen', sys.argv[1], model=sys.argv[2])"
    )
    killed = subprocess.run([sys.executable, "-c", script, eileen_jpg, trained], timeout=180)
    assert (killed.returncode, trained.read_bytes()) == (-signal.SIGKILL, before)
    assert any(name.endswith(".unfinished") for name in beside(trained))
    edgeface.forget("Grace", trained)
    assert not any(b"Grace" in (trained.parent / name).read_bytes() for name in beside(trained))


def test_a_write_that_runs_out_of_room_loses_nothing(trained, photos, change):
    before = trained.read_bytes()
    with no_room_past(len(before) // 2), pytest.raises(EdgefaceError, match="the free space"):
        change()
    assert trained.read_bytes() == before
    assert beside(trained) <= {"site.onnx", ".site.onnx.lock"}
    assert not (photos / "Eileen").exists()


def test_writers_at_once_lose_no_enrolment(model, eileen_jpg, tmp_path):
    link = tmp_path / "link.onnx"
    link.symlink_to(model)
    names = [f"Person {number}" for number in range(8)]
    with ThreadPoolExecutor(len(names)) as pool:
        calls = [
            pool.submit(edgeface.enroll, name, eileen_jpg, model=path)
            for name, path in zip(names, [model, link] * 4, strict=True)
        ]
    assert all(call.result() for call in calls)
    assert edgeface.Model.open(model).names == names
    assert link.is_symlink()


def test_changes_made_during_a_training_survive_it(trained, photos, studio, eileen_jpg):
    def meanwhile(*_):
        edgeface.enroll("Eileen", eileen_jpg, model=trained)
        edgeface.forget("Grace", trained)

    edgeface.train(photos, trained, progress=meanwhile)
    assert studio.who(trained) == (None, "Eileen")


def test_an_enrolment_during_a_change_of_encoder_stops_it(trained, photos, studio, eileen_jpg):
    def meanwhile(*_):
        edgeface.enroll("Eileen", eileen_jpg, model=trained)

    with pytest.raises(EdgefaceError, match="would lose Eileen"):
        edgeface.train(photos, trained, compensation=BUILT_IN_COMPENSATIONS[1], progress=meanwhile)
    assert studio.who(trained) == ("Grace", "Eileen")


def test_a_change_of_encoder_during_an_enrolment_stops_it(trained, photos, eileen_jpg):
    def meanwhile(*_):
        edgeface.train(photos, trained, compensation=BUILT_IN_COMPENSATIONS[1])

    with pytest.raises(EdgefaceError, match="another encoder meanwhile"):
        edgeface.enroll("Eileen", eileen_jpg, model=trained, progress=meanwhile)
    assert edgeface.Model.open(trained).names == ["Grace"]


def test_a_stuck_writer_is_reported(trained, monkeypatch):
    monkeypatch.setattr(store, "_LOCK_TIMEOUT_S", 0)
    with store.changing(trained), ThreadPoolExecutor(1) as pool:
        error = pool.submit(edgeface.forget, "Grace", trained).exception()
    assert "another edgeface has been changing" in str(error)
