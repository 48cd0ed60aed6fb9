"""A site that release 0.2.0 made with its own commands and page, taken from git's history."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import time
from types import SimpleNamespace

import pytest
from full_disk import no_room_past
from manual import ROOT
from pages import Client, jpeg, teaching_page
from sites import ids, left_of, pieces, views
from wire import ANY_PORT, EDGEFACE, PATIENCE_S, running, until

import edgeface
from edgeface.errors import EdgefaceError
from edgeface.events import ImageHeader, Publisher
from edgeface.files import file_id
from edgeface.media.bundled import DETECTOR, FONT, MESH, PORTRAIT
from tools.support.data import read_protocol
from tools.support.simulated import SimulatedCamera

RELEASE = "4c7e87b"
KEY = "00000000-1111-2222-3333-444444444444"
# Opens a site, and is killed as the function with this name returns.
KILLED = """
import os, sys
from pathlib import Path
from edgeface.web.teaching.extension import prepare_store
def profile(frame, event, _):
    if event == "return" and frame.f_code.co_name == sys.argv[2]:
        os.kill(os.getpid(), 9)
sys.setprofile(profile)
prepare_store(Path(sys.argv[1]), None, None)
"""


def shown(page):
    """All that the page says of each person and visit."""
    people = {
        each["name"]: sorted(
            (
                row["id"],
                row["origin"] == "rejected",
                page.get("view", name=each["name"], view=row["id"])[:2],
            )
            for row in page.get("person", name=each["name"])["rows"]
        )
        for each in page.get("people")["people"]
    }
    keys = "id", "started", "duration", "camera", "name", "person", "state", "taught"
    visits = [
        (*map(visit.get, keys), page.get(f"snapshots/{visit['id']}"))
        for visit in page.get("visits")["visits"]
    ]
    return people, visits


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The folder of its code."""
    command = ["git", "-C", ROOT, "archive", RELEASE, "edgeface", "models"]
    if (
        not shutil.which("git")
        or (archive := subprocess.run(command, capture_output=True)).returncode
    ):
        pytest.skip(f"needs a clone whose history has {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    for file in (DETECTOR, MESH, PORTRAIT, FONT):
        shutil.copy(file, folder / "edgeface" / "third_party")
    return folder


@pytest.fixture(scope="module")
def made(release, tmp_path_factory, studio):
    site, others = tmp_path_factory.mktemp("made") / "site", tmp_path_factory.mktemp("others")
    model, photos = site / "site.onnx", site / "photos"
    env = os.environ | {"PYTHONPATH": str(release), "XDG_DATA_HOME": str(site / "data")}
    grace, eileen = (
        [studio.take(bgr, n) for n in range(8)] for bgr in (studio.grace, studio.eileen)
    )

    def run(*arguments):
        subprocess.run([*EDGEFACE, *arguments, "-m", model], env=env, cwd=others, check=True)

    for number in range(3):
        studio.save(photos / "Grace" / f"{number}.jpg", grace[number])
    studio.save(photos / "Ada.jpg", eileen[7])
    run("train", photos, "--compensation", "scwad")
    run("forget", "Ada")
    run("enroll", "Eileen", studio.save(others / "a.jpg", eileen[0]), "--save", photos)
    run("enroll", "Eileen", studio.save(others / "b.jpg", eileen[1]), "--add")
    (key := others / "key").write_text(KEY)
    with Publisher(ANY_PORT) as device:
        options = "-m", model, "--port", 0, "--api-key-file", key
        with running(
            *EDGEFACE, "dashboard", device.address, *options, env=env, cwd=others
        ) as server:
            page, camera = Client(server.line()), SimulatedCamera()
            assert device.poll(PATIENCE_S)
            until(lambda: (device.poll(0.01), device.wants_images("snapshot", "door"))[1])
            device.send(camera.status().model_copy(update={"model_file": file_id(model)}))
            visits = ("Grace", grace[3]), (None, eileen[2]), ("Grace", eileen[3]), (None, eileen[4])
            for track, (name, bgr) in enumerate(visits):
                send_visit(device, camera.visit(track, name), ids(model).get(name), bgr)
                # A visit's id begins with its millisecond.
                time.sleep(0.01)
            until(lambda: len(page.get("visits", ended=True)["visits"]) == len(visits))
            _, unnamed, misnamed, _ = sorted(visit["id"] for visit in page.get("visits")["visits"])
            page.post("this-is", visit=unnamed, name="Eileen", visits=[])
            page.post("not-this", visit=misnamed, name="Grace", visits=[])
            assert page.upload("Grace", jpeg(grace[4]))[0] == 200
            page.post(
                "remove-view", name="Grace", view=page.get("person", name="Grace")["rows"][0]["id"]
            )
            page.post("rename", name="Grace", new="Hopper")
            api = {"x-api-key": KEY}
            assert (
                page.send("POST", "v1/recognition/subjects", b'{"subject": "Bea"}', api)[0] == 201
            )
            seen = shown(page)
            server.terminate()
            server.wait()
    assert len([*site.glob("site.views/*/*.jpg")]) == 2
    assert b'"format":2' in model.read_bytes()
    return SimpleNamespace(shown=seen, ids=ids(model), views=views(model), site=site)


def send_visit(device, events, person, bgr):
    for event in events:
        if event.type == "left":
            source = event.model_dump(include={"device", "camera", "boot", "frame", "time"})
            header = ImageHeader(**source, width=320, height=320, track=event.face.track)
            device.send_image("snapshot", "door", header, jpeg(bgr))
        face = event.face.model_copy(update={"person": event.face.name and person})
        device.send(event.model_copy(update={"face": face}))


@pytest.fixture(params=["in place", "moved"])
def model(request, made, tmp_path, monkeypatch):
    spare = made.site.rename(tmp_path / "spare")
    site = shutil.copytree(spare, made.site if request.param == "in place" else tmp_path / "moved")
    monkeypatch.setenv("XDG_DATA_HOME", str(site / "data"))
    yield site / "site.onnx"
    shutil.rmtree(site)
    spare.rename(made.site)


def assert_whole(model, made):
    with teaching_page(model) as page:
        assert shown(page) == made.shown
    assert (ids(model), views(model)) == (made.ids, made.views)
    assert not model.with_suffix(".views").exists()
    assert b"file:" not in model.read_bytes()


def test_every_view_picture_example_and_visit_is_there(model, made, studio):
    people, visits = made.shown
    assert made.views == {"Eileen": (3, 0), "Hopper": (3, 1)}
    assert (len(visits), {picture for own in people.values() for *_, picture in own}) == (
        4,
        {b"\xff\xd8"},
    )
    assert_whole(model, made)

    # What was forgotten, renamed and removed stays so, and a change of encoder loses nothing.
    photos = model.with_name("photos")
    for options in ({}, {"compensation": "scfa"}):
        edgeface.train(photos, model, **options)
        assert (ids(model), views(model)) == (made.ids, made.views)
    assert studio.who(model) == ("Hopper", "Eileen")


def test_forget_as_the_first_command_leaves_nothing(model, made):
    taught = [file.read_bytes() for file in model.parent.glob(f"site.views/{made.ids['Eileen']}/*")]
    saved = [file.read_bytes() for file in model.parent.glob("photos/Eileen/*")]
    snapshots = [visit[-1] for visit in made.shown[1] if visit[4] != "Hopper"]
    assert (len(taught), len(saved), len(snapshots)) == (1, 1, 3)
    edgeface.forget("Eileen", model)
    traces = [b"Eileen", *(piece for each in taught + saved + snapshots for piece in pieces(each))]
    assert (left_of(traces, model.parent), views(model)) == ([], {"Hopper": (3, 0)})


def test_a_backup_as_the_first_command_holds_the_history_too(model, made, tmp_path, monkeypatch):
    edgeface.backup(tmp_path / "backup", model)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    edgeface.restore(tmp_path / "backup", restored := tmp_path / "new" / "site.onnx")
    assert_whole(restored, made)


@pytest.mark.parametrize("model", ["in place"], indirect=True)
@pytest.mark.parametrize(
    "after", ["_rebuild", "take_up_records", "_sync", "remove_unfinished", "add_visits", "point_to"]
)
def test_a_killed_migration_loses_nothing(model, made, after):
    assert subprocess.run([sys.executable, "-c", KILLED, model, after]).returncode == -9
    assert_whole(model, made)


def test_a_migration_on_a_full_disk_loses_nothing(model, made):
    with no_room_past(model.stat().st_size // 2), pytest.raises(EdgefaceError, match="free space"):
        edgeface.forget("Eileen", model)
    assert_whole(model, made)


def test_its_model_names_no_other_child_once_it_is_opened(release, data, sface_copy, tmp_path):
    children = read_protocol("children")
    for row in children:
        folder = tmp_path / row.role / row.person
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(row.path, folder)
    train = "train", tmp_path / "enrol", "-m", (model := tmp_path / "m.onnx"), "--embedder"
    command = [sys.executable, "-m", "edgeface", *train, sface_copy]
    subprocess.run(command, cwd=release, check=True, capture_output=True)
    written = model.read_bytes()
    assert b'"format":2' in written
    assert edgeface.evaluate(tmp_path / "stranger", model).misnamed.count <= 1
    assert edgeface.evaluate(tmp_path / "probe", model).named.share > 0.55
    assert model.read_bytes() == written
