import json
import shlex
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import zmq
from manual import ROOT, blocks
from staging import record, standing

import edgeface
from edgeface.media.clip import read_clip
from edgeface.recordings.expectations import ListedVisit, read_expectations, write_expectations
from edgeface.recordings.replay_check import differences

[DOCUMENTED] = blocks("replay.md", "toml")


@pytest.fixture(scope="module")
def clip(tmp_path_factory, grace, eileen):
    path = tmp_path_factory.mktemp("clip") / "door.mp4"
    return record(path, standing(grace, 2), standing(None, 1.2), standing(eileen, 1.8))


@pytest.fixture
def site(tmp_path, monkeypatch, clip, grace_model):
    """A folder with the files that the docs speak of."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip, "door.mp4")
    shutil.copy(grace_model, "site.onnx")
    return tmp_path


def visit(who, start=None, end=None):
    key = "state" if who in ("stranger", "unsure") else "name"
    return ListedVisit(**{key: who, "from": start, "to": end})


def test_the_documented_commands_make_a_test_that_passes(site, cli):
    [commands] = [block for block in blocks("replay.md", "sh") if "--expect" in block]
    for line in commands.splitlines():
        done = cli(*shlex.split(line)[1:])
        assert done.returncode == 0, done.stderr
    assert done.stdout.endswith("door.mp4 matches door.toml.\n")
    assert [v.name or v.state for v in read_expectations(site / "door.toml").visit] == [
        *("Grace", "stranger")
    ]
    annotated = [frame.picture.bgr().astype(int) for frame in read_clip("seen.mp4")]
    green = [int((bgr[..., 1] - bgr[..., 2] > 100).sum()) for bgr in annotated]
    assert len(annotated) == 125
    assert green[25] > 1000 > green[100]


def test_the_documented_file_passes_the_documented_pytest(site):
    (site / "door.toml").write_text(DOCUMENTED)
    example = {}
    exec(blocks("replay.md", "python")[0], example)
    example["test_the_door"]()
    (site / "door.toml").write_text(DOCUMENTED.replace("Grace", "Eileen"))
    with pytest.raises(AssertionError, match=r'Expected "Eileen" from 0.0 s to 2.0 s, but saw "Gr'):
        example["test_the_door"]()


def test_a_wrong_expectation_exits_1_and_leaves_json_clean(site, cli):
    (site / "door.toml").write_text('version = 1\n[[visit]]\nname = "Grace"')
    done = cli("replay", "hall=door.mp4", "-m", "site.onnx", "--expect", "door.toml", "--json")
    assert done.returncode == 1
    assert done.stderr.startswith(
        "Saw a stranger from 3.2 s to 5.0 s, which the file does not list"
    )
    # Another process gives the very same events.
    events = list(edgeface.replay("door.mp4", "site.onnx", camera="hall"))
    assert done.stdout.splitlines() == [event.to_json() for event in events]
    assert (events[-1].type, events[-1].online, events[-1].live) == ("status", False, False)


def test_a_bound_replay_waits_for_a_subscriber_and_loses_nothing(site):
    command = ["replay", "door.mp4", "-m", "site.onnx", "--json", "--bind", "tcp://127.0.0.1:*"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-m", "edgeface", *command], **pipes) as process,
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        socket.rcvtimeo = 30_000
        socket.subscribe("edgeface/")
        socket.connect(process.stderr.readline().split()[-1])
        heard = []
        while not heard or json.loads(heard[-1])["type"] != "status":
            heard.append(socket.recv_multipart()[1].decode())
        assert process.communicate(timeout=30)[0].splitlines() == heard


def test_the_settings_give_the_model_and_the_cameras_region(site):
    (site / "site.toml").write_text('model = "site.onnx"\n[cameras.door]\nregion = [0, 0, 0.2, 1]')
    [status] = edgeface.replay("door.mp4", config="site.toml")
    assert status.camera == "door"
    with pytest.raises(edgeface.WrongCallError, match="no camera hall"):
        list(edgeface.replay("door.mp4", config="site.toml", camera="hall"))


def test_a_cut_off_clip_gives_what_can_be_read_and_then_a_message(site, grace):
    whole = record(site / "whole.mkv", standing(grace, 4)).read_bytes()
    (site / "cut.mkv").write_bytes(whole[: len(whole) * 2 // 3])
    events = []
    with pytest.raises(edgeface.EdgefaceError, match="cut off"):
        events.extend(edgeface.replay("cut.mkv", "site.onnx"))
    assert [e.type for e in events if e.type != "faces"] == [
        *("arrived", "identified", "left", "status")
    ]


def test_a_replay_overwrites_neither_its_clip_nor_a_file_of_another_kind(site, cli, clip):
    with pytest.raises(edgeface.WrongCallError, match="overwrite"):
        list(edgeface.replay("door.mp4", "site.onnx", annotate="./door.mp4"))
    done = cli("replay", "door.mp4", "-m", "site.onnx", "--write-expect", "door.mp4")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert (site / "door.mp4").read_bytes() == clip.read_bytes()


@pytest.mark.parametrize("annotated", ["out/seen.mp4", "seen.mkv"])
def test_annotation_is_private_and_replaces_only_an_earlier_one(site, clip, annotated):
    short = record(site / "short.mp4", standing(None, 0.2))
    with pytest.raises(edgeface.WrongCallError, match=r"overwrite door\.mp4"):
        list(edgeface.replay(short, "site.onnx", annotate="door.mp4"))
    assert (site / "door.mp4").read_bytes() == clip.read_bytes()
    for _ in range(2):
        list(edgeface.replay(short, "site.onnx", annotate=annotated))
    assert len(list(read_clip(annotated))) == 5
    assert (site / annotated).stat().st_mode & 0o777 == 0o600


def test_a_no_break_space_in_a_name_is_a_space():
    assert visit("Ann\N{NBSP}Lee") == visit("Ann Lee")


@pytest.mark.parametrize(
    ("wanted", "seen", "said"),
    [
        ([visit("A", 0, 9)], [visit("A", 0.5, 4), visit("A", 4.8, 9)], []),
        ([visit("A", 0, 2), visit("A", 3.04, 5)], [visit("A", 0, 2), visit("A", 2.96, 5)], []),
        ([visit("A")], [visit("A", 3, 4), visit("unsure", 5, 5.5)], []),
        ([visit("stranger"), visit("stranger", 1)], [visit("stranger", t, 9) for t in (1, 5)], []),
        (
            [visit("A", 0, 9)],
            [],
            ['Expected "A" from 0.0 s to 9.0 s, but there was no such visit.'],
        ),
        ([], [visit("unsure", 1, 5)], ["Saw a face that stayed unsure from 1.0 s to 5.0 s, which"]),
        ([visit("A", 0, 9)], [visit("A", 3, 9)], ["3.0 s off, and the tolerance is 1 s."]),
        ([visit("A"), visit("A")], [visit("A", 3, 9)], ['Expected "A", but there was no such']),
    ],
)
def test_differences(tmp_path, wanted, seen, said):
    write_expectations(tmp_path / "e.toml", wanted, 1.0)
    lines = differences(read_expectations(tmp_path / "e.toml"), seen)
    assert len(lines) == len(said)
    assert all(part in line for part, line in zip(said, lines, strict=True))


def test_any_name_survives_the_file_as_windows_saves_it(tmp_path):
    path, wanted = tmp_path / "e.toml", (visit('Zoë "사진" \\ O\'Neil 🙂', 1.5, 65),)
    write_expectations(path, wanted, 2.0)
    text = path.read_text(encoding="utf-8").replace("65.0", "00:01:05").replace("ë", "e\u0308")
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text(text, encoding=encoding, newline="\r\n")
        assert read_expectations(path).visit == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "`version` is missing"),
        ("version = 2", "upgrade edgeface"),
        ("version = 1\ntolerence = 2", "`tolerence` is unknown"),
        ("version = 1\n[visit]\nname = 'A'", r"double brackets"),
        ("version = 1\n[[visit]]\nfrom = 1", "`visit 1` needs either a name"),
        ("version = 1\n[[visit]]\nname = 'A'\nfrom = 5\nto = 1", "ends before it begins"),
        ("version = 1\n[[visit]]\nname = 'A'\nto = '1,5'", "`visit 1 to` must be seconds"),
    ],
)
def test_a_bad_expectation_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "e.toml").write_text(text)
    with pytest.raises(edgeface.EdgefaceError, match=message):
        read_expectations(tmp_path / "e.toml")


@pytest.mark.parametrize(
    ("example", "argument", "said"),
    [("own_frames", "door.mp4", "Grace is here"), ("own_source_and_sink", "g.png", "Hello, Grace")],
)
def test_the_api_examples(site, grace, example, argument, said, monkeypatch, capsys):
    cv2.imwrite("g.png", grace)
    monkeypatch.setattr(sys, "argv", [example, "site.onnx", argument])
    exec((ROOT / "examples" / f"{example}.py").read_text(), {})
    assert capsys.readouterr().out.splitlines()[0] == said


def test_one_enrolled_person_is_named_in_another_clip_and_nobody_else_is(data, tmp_path):
    grid = data / "video" / "grid"
    (tmp_path / "photos" / "p").mkdir(parents=True)
    shutil.copy(grid / "pwij3p.mpg", tmp_path / "photos" / "p")
    edgeface.train(tmp_path / "photos", tmp_path / "m.onnx")
    model = edgeface.Model.open(tmp_path / "m.onnx")
    for path in sorted(grid.glob("*.mpg")):
        kinds = [e.type for e in edgeface.replay(path, model) if e.type not in ("faces", "status")]
        if path.stem in ("pwij3p", "id2_vcd_swwp2s"):
            assert kinds == ["arrived", "identified", "left"]
        else:
            assert np.isin(kinds, ["arrived", "stranger", "left"]).all(), path.name
