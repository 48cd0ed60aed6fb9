"""A site is moved, copied, backed up and restored."""

import shutil
import stat

import pytest
from full_disk import no_room_past
from pages import jpeg, teaching_page
from sites import ids, left_of, seen, traces_of, visitors
from terminal import answering
from wire import dead_address, until

import edgeface
from edgeface.cli.backup import backup as backup_command
from edgeface.cli.dashboard import dashboard as dashboard_command
from edgeface.cli.restore import restore as restore_command
from edgeface.errors import EdgefaceError, LossError
from edgeface.history.database import default_history_path, store_of
from edgeface.web.server import serve_dashboard


@pytest.fixture
def site(tmp_path, studio):
    """Its model. Grace is trained, and Eileen is enrolled, saved and taught."""
    model, photos = tmp_path / "site" / "site.onnx", tmp_path / "site" / "photos"
    studio.save(photos / "Grace.jpg", studio.grace)
    edgeface.train(photos, model)
    edgeface.enroll("Eileen", studio.eileen, model=model, save=photos)
    with teaching_page(model) as page:
        visit = page.visit(studio.take(studio.eileen, 1))
        page.post("this-is", visit=visit, name="Eileen", visits=[])
    return model


@pytest.mark.parametrize("how", ["moved", "copied", "restored"])
def test_everything_works_from_the_new_place(site, tmp_path, studio, how):
    model, traces, before = tmp_path / "new" / "site.onnx", traces_of(site, "Eileen"), ids(site)
    if how == "restored":
        edgeface.backup(tmp_path / "backup", site)
        edgeface.restore(tmp_path / "backup", model)
    else:
        (shutil.move if how == "moved" else shutil.copytree)(site.parent, model.parent)
    with teaching_page(model) as page:
        for person in page.get("people")["people"]:
            assert page.get("view", name=person["name"], view=person["portrait"])[:2] == b"\xff\xd8"
        assert page.names() == ["Eileen"]
    edgeface.train(model.with_suffix(".views"), model, compensation="scfa", force=True)
    assert (ids(model), studio.who(model)) == (before, ("Grace", "Eileen"))
    edgeface.forget("Eileen", model)
    assert left_of(traces, model.parent) == []
    assert how == "moved" or len([*site.parent.rglob("edgeface-*.jpg")]) == 1


def test_a_moved_site_still_erases_its_visits_from_a_history_outside(site, tmp_path, monkeypatch):
    seen(history := tmp_path / "data" / "edgeface" / "history.sqlite", "Eileen", site)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    edgeface.forget("Eileen", shutil.move(site.parent, tmp_path / "new") / site.name)
    assert visitors(history) == []


def test_a_running_site_is_backed_up_whole_and_restored_in_place(site, tmp_path, studio, command):
    file = tmp_path / "backup"
    with teaching_page(site) as page:
        page.visit(studio.grace, "Grace")
        said = command(backup_command, file, "-m", site).stdout
        assert said == f"Backed up 2 people, 3 pictures and 2 visits to {file}\n"
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        before, frozen = site.read_bytes(), file.read_bytes()
        page.post("forget", name="Grace")
        page.upload("Eileen", jpeg(studio.take(studio.eileen, 2)))
        later = traces_of(site, "Eileen")[-1:]
        edgeface.restore(file, site, force=True)
        assert (site.read_bytes(), sorted(page.names())) == (before, ["Eileen", "Grace"])
        assert (page.get("people")["total"], left_of(later, site.parent)) == (2, [])
        until(lambda: page.get("live")["model"]["people"] == 2)
    assert file.read_bytes() == frozen


@pytest.mark.parametrize("answer", ["y", "n"])
def test_restoring_overwrites_nothing_unasked(site, tmp_path, monkeypatch, answer):
    edgeface.backup(file := tmp_path / "backup", site)
    edgeface.forget("Grace", site)
    site.unlink()
    with pytest.raises(LossError, match=r"would replace .*site\.db"):
        edgeface.restore(file, site)
    with answering(monkeypatch, answer) as screen:
        try:
            restore_command(file, site)
        except LossError:
            assert answer == "n"
        assert "forgotten since" in screen()
    assert site.exists() == (answer == "y")


def test_a_damaged_site_is_restored_and_a_damaged_backup_is_not(site, tmp_path):
    edgeface.backup(file := tmp_path / "backup", site)
    before, whole = site.read_bytes(), file.read_bytes()
    for damaged in (whole[: len(whole) // 2], b"my thesis", store_of(site).read_bytes()):
        (tmp_path / "other").write_bytes(damaged)
        with pytest.raises(EdgefaceError, match="other"):
            edgeface.restore(tmp_path / "other", site, force=True)
    assert (site.read_bytes(), visitors(store_of(site))) == (before, ["Eileen"])
    site.write_bytes(b"x" * 5000), store_of(site).write_bytes(b"x" * 5000)
    edgeface.restore(file, site, force=True)
    assert site.read_bytes() == before


def test_a_backup_replaces_only_an_earlier_one_and_only_when_it_is_whole(site, tmp_path):
    for precious in (site, store_of(site)):
        with pytest.raises(EdgefaceError, match="is not an edgeface backup"):
            edgeface.backup(precious, site)
    edgeface.backup(file := tmp_path / "backups" / "site", site)
    earlier = file.read_bytes()
    with no_room_past(len(earlier) // 2), pytest.raises(EdgefaceError, match="free space"):
        edgeface.backup(file, site)
    assert [each.read_bytes() for each in file.parent.iterdir()] == [earlier]
    assert edgeface.backup(file, site).people == 2


def test_a_history_with_no_model_is_backed_up_alone_or_with_its_model(trained, tmp_path, command):
    seen(default_history_path(), "Grace", trained)
    assert edgeface.backup(tmp_path / "both", trained).visits == 1
    command(backup_command, tmp_path / "alone")
    command(restore_command, tmp_path / "alone", "--history", tmp_path / "visits")
    assert visitors(tmp_path / "visits") == ["Grace"]
    with pytest.raises(EdgefaceError, match="restore it with --history"):
        edgeface.restore(tmp_path / "alone", tmp_path / "new.onnx")


@pytest.mark.parametrize("given", [False, True])
def test_a_history_moves_into_the_store_and_its_path_still_works(trained, tmp_path, command, given):
    history = tmp_path / "visits" if given else default_history_path()
    seen(history, "Grace", trained)
    with teaching_page(trained, history=history if given else None) as page:
        assert page.names() == ["Grace"]
    assert b"Grace" not in history.read_bytes()
    erased = command(dashboard_command, "--erase", "Grace", *["--history", history] * given)
    assert (erased.exit_code, visitors(store_of(trained))) == (0, [])


def test_a_scratch_copys_page_does_not_take_the_default_history(trained, tmp_path):
    seen(default_history_path(), "Grace", trained)
    scratch = shutil.copy(trained, tmp_path / "scratch.onnx")
    with dead_address() as nobody, serve_dashboard([nobody], model=scratch, port=0):
        assert visitors(default_history_path()) == ["Grace"]
