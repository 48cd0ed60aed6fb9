import json
import os
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from sites import ids

import edgeface
from edgeface.cli.identify import identify as identify_command


@pytest.fixture(scope="module")
def opened(grace_model):
    return edgeface.Model.open(grace_model)


def test_json_has_one_line_for_each_image_in_order(tmp_path, grace_model, studio, cli):
    odd = os.fsdecode(b"\xff.jpg")
    studio.save(tmp_path / odd, studio.grace)
    studio.save(tmp_path / "wall.jpg", studio.wall)
    studio.save(tmp_path / "eileen.jpg", studio.eileen)
    files = [f"./{odd}", "absent.jpg", "wall.jpg", "eileen.jpg"]
    result = cli("identify", *files, "-m", grace_model, "--json", cwd=tmp_path)
    known, absent, wall, stranger = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1
    assert result.stderr == f"edgeface: {absent['error']}\n"
    assert absent.keys() == {"file", "error"}
    assert wall == {"file": "wall.jpg", "faces": []}
    assert known["file"] == files[0]
    [face] = known["faces"]
    assert face.keys() == {"state", "person", "name", "score", "reason", "box", "eyes"}
    assert (face["state"], face["name"], face["person"]) == (
        "known",
        "Grace",
        ids(grace_model)["Grace"],
    )
    (x, y, width, height), ((left_x, left_y), (right_x, _)) = face["box"], face["eyes"]
    assert x < left_x < right_x < x + width
    assert y < left_y < y + height / 2
    [face] = stranger["faces"]
    assert (face["state"], face["name"], face["person"]) == ("stranger", None, None)


def test_plain_output_names_each_face(tmp_path, grace_model, studio, command):
    both = studio.save(tmp_path / "a\x1b.jpg", np.hstack([studio.grace, studio.eileen]))
    result = command(identify_command, both, "-m", grace_model)
    assert result.exit_code == 0
    assert result.stdout.startswith(f"{tmp_path}/a\\x1b.jpg: ")
    assert "Grace, score" in result.stdout
    assert "stranger, score" in result.stdout


def test_the_same_pixels_score_the_same_as_a_photo_and_as_a_frame(tmp_path, opened, studio):
    frame = studio.take(studio.grace, 2)
    cv2.imwrite(str(tmp_path / "a.png"), frame)
    [still] = edgeface.identify(tmp_path / "a.png", opened)
    assert edgeface.identify(frame, opened) == [still]
    with edgeface.Pipeline(opened) as pipeline:
        events = [e for step in range(10) for e in pipeline.process(frame, step / 10)]
    [event] = [event for event in events if event.type == "identified"]
    assert event.face.score == pytest.approx(still.score, abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("HEIF", "RGB"),
        ("WEBP", "RGB"),
        ("PNG", "RGBA"),
        ("PNG", "P"),
        ("JPEG", "L"),
        ("PNG", "I;16"),
    ],
)
def test_every_kind_of_photo_shows_the_same_person(tmp_path, opened, studio, kind, mode):
    image = Image.fromarray(studio.grace[..., ::-1])
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(tmp_path / "a.JPG")
    elif mode == "I;16":
        deep = np.asarray(image.convert("L")).astype(np.uint16) * 257
        Image.fromarray(deep).save(tmp_path / "a.JPG", kind)
    else:
        image.convert(mode).save(tmp_path / "a.JPG", kind)
    assert [face.name for face in edgeface.identify(tmp_path / "a.JPG", opened)] == ["Grace"]


@pytest.mark.parametrize(("size", "zoom"), [((8000, 6000), 2), ((12_000, 8400), 10)])
def test_a_huge_photo_gives_boxes_in_its_own_pixels(tmp_path, opened, studio, size, zoom):
    [small] = edgeface.identify(studio.grace, opened)
    photo = Image.new("L", size, 128)
    photo.paste(Image.fromarray(studio.grace[..., 1]).resize((320 * zoom,) * 2), (5000, 2000))
    photo.save(tmp_path / "a.jpg", quality=90)
    [face] = edgeface.identify(tmp_path / "a.jpg", opened)
    assert face.name == "Grace"
    expected = np.array(small.eyes) * zoom + (5000, 2000)
    assert np.array(face.eyes) == pytest.approx(expected, abs=3 * zoom)
    assert face.box[2] == pytest.approx(small.box[2] * zoom, rel=0.08)


def test_threads_may_identify_at_once(opened, studio):
    pictures = [studio.grace, studio.eileen] * 6
    with ThreadPoolExecutor(3) as pool:
        faces = list(pool.map(lambda bgr: edgeface.identify(bgr, opened), pictures))
    assert faces == [edgeface.identify(bgr, opened) for bgr in pictures[:2]] * 6


@pytest.mark.parametrize("shape", [(1, 1), (2, 9000), (9000, 2)])
def test_a_sliver_has_no_face(tmp_path, opened, shape):
    cv2.imwrite(str(tmp_path / "a.jpg"), np.zeros(shape, np.uint8))
    assert edgeface.identify(tmp_path / "a.jpg", opened) == []


def test_a_url_is_not_called_a_missing_file(grace_model):
    with pytest.raises(edgeface.EdgefaceError, match="not a URL: download it"):
        edgeface.identify("http://127.0.0.1:9/door.jpg", grace_model)
