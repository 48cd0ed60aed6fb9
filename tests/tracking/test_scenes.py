"""What real rooms and cameras do to a pipeline: pictures, turned cameras, spoiled views."""

import itertools

import cv2
import numpy as np
import pytest
from staging import place, room, standing

import edgeface
from edgeface.media.clip import read_clip
from tools.support.stills import read_still

FPS = 5


@pytest.fixture(scope="module")
def model(grace_model):
    return edgeface.Model.open(grace_model)


def play(model, *parts, fps=FPS, **options):
    with edgeface.Pipeline(model, **options) as pipeline:
        frames = enumerate(itertools.chain(*parts))
        events = [e for i, bgr in frames for e in pipeline.process(bgr, i / fps)] + pipeline.flush()
    return [event for event in events if event.type != "faces"]


def story(events):
    return [(e.type, e.cause) if e.type == "left" else e.type for e in events]


def noisy(bgr, seconds):
    noise = np.random.default_rng(0).normal(0, 2, (5, *bgr.shape[:2], 1))
    takes = (bgr + noise).clip(0, 255).astype(np.uint8)
    return (takes[index % 5] for index in range(seconds * FPS))


def test_a_picture_becomes_scenery_and_stays_so_when_the_light_returns(model, grace, eileen):
    hung = place(room(), eileen)
    in_front = (place(hung.copy(), grace, 320 + n) for n in range(10))
    events = play(model, noisy(hung, 50), noisy(hung // 50, 5), noisy(hung, 15), in_front)
    assert story(events) == [
        *("arrived", "stranger", "lingering", ("left", "scenery")),
        *("arrived", "identified", ("left", "ended")),
    ]


def test_someone_who_sits_still_is_no_picture(model, data):
    """Before she speaks she only breathes and blinks."""
    silent = [frame.picture.bgr() for frame in read_clip(data / "video/grid/swiz3n.mpg")][:10]
    frames = itertools.islice(itertools.cycle(silent + silent[::-1]), 60 * FPS)
    assert [e.cause for e in play(model, frames) if e.type == "left"] == ["ended"]


def test_a_face_too_small_to_judge_lingers_once_and_a_named_one_never(model, grace):
    tiny = (place(room((320, 240)), grace, 160 + n % 7, 120, 24) for n in range(9 * FPS))
    _, lingering, _ = play(model, tiny, linger_s=4)
    assert (lingering.type, lingering.face.reason, lingering.time) == ("lingering", "small", 4)
    assert "lingering" not in story(play(model, standing(grace, 1), linger_s=2))


def test_of_two_faces_in_a_frame_only_the_better_match_has_the_name(model, grace):
    pair = place(place(room(), cv2.blur(grace, (7, 7)), 150), grace, 480)
    [named] = (e.face for e in play(model, [pair] * 20) if e.type == "identified")
    assert named.box[0] > 320
    faces = sorted(edgeface.identify(pair, model), key=lambda face: face.box)
    assert [(face.name, face.reason) for face in faces] == [(None, "ambiguous"), ("Grace", None)]


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_camera_raises_no_alert_and_rotate_stands_it_up(model, grace, quarters):
    frames = [np.rot90(bgr, quarters).copy() for bgr in standing(grace, 0.6)]
    assert "stranger" not in story(play(model, frames))
    _, identified, _ = play(model, frames, rotate=90 * quarters)
    assert np.mean(identified.face.eyes, axis=0) == pytest.approx((320, 220), abs=12)


def test_aspect_widens_a_half_width_stream(model, grace):
    frames = (cv2.resize(bgr, (320, 480)) for bgr in standing(grace, 0.5))
    _, identified, _ = play(model, frames, aspect=2)
    assert identified.face.box[2] == pytest.approx(130, abs=20)


def test_a_face_in_an_ignored_rectangle_is_not_reported(model, grace, eileen):
    frame = place(place(room(), eileen, 150), grace, 480)
    events = play(model, [frame] * 10, ignore=[(0, 0, 0.4, 1)])
    assert story(events) == ["arrived", "identified", ("left", "ended")]


SPOILERS = {
    "motion": lambda bgr: cv2.blur(bgr, (25, 1)),
    "enlarged": lambda bgr: cv2.resize(cv2.resize(bgr, None, fx=0.1, fy=0.1), (640, 480)),
    "blocks": lambda bgr: cv2.imdecode(cv2.imencode(".jpg", bgr, [1, 2])[1], 1),
    "glare": lambda bgr: cv2.convertScaleAbs(bgr, alpha=4),
    "bars": lambda bgr: bgr * (np.arange(640) % 30 > 9)[:, None].astype(np.uint8),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_spoiled_view_of_a_resident_raises_no_alert(model, grace, spoiler):
    assert "stranger" not in story(play(model, map(SPOILERS[spoiler], standing(grace, 0.8))))


def test_a_dense_group_is_found_in_a_photo_and_in_a_frame(model, data):
    photos = [min(person.iterdir()) for person in sorted((data / "lfw").iterdir())[200:248]]
    heads = np.array([cv2.resize(cv2.imread(str(p))[35:215, 35:215], (110, 110)) for p in photos])
    frame = room((1920, 1080))
    frame[300:740, 300:1620] = np.vstack([np.hstack(row) for row in np.split(heads, 4)])
    assert len(edgeface.identify(frame, model)) >= 46
    assert story(play(model, [frame] * 2)).count("arrived") >= 46


@pytest.mark.parametrize("swap", [False, True])
def test_a_long_visit_stands_when_the_light_turns_harsh(data, tmp_path, swap):
    def lit(light):
        return read_still(next((data / "yaleb/yaleB04").glob(f"*{light}*")))

    cv2.imwrite(str(tmp_path / "front.png"), lit("A+000E+00"))
    path = tmp_path / "m.onnx"
    edgeface.enroll("B04", tmp_path / "front.png", model=path, compensation="scwad")
    lights, events = [lit("A-035E+15")] * 30 * FPS + [lit("A-060E+20")] * 10 * FPS, []
    with edgeface.Pipeline(path) as pipeline:
        for index, bgr in enumerate(lights):
            if swap and index == 30 * FPS - 1:
                pipeline.set_model(path)
            events += pipeline.process(np.roll(bgr, index % 9, axis=1), index / FPS)
        events = [event for event in events + pipeline.flush() if event.type != "faces"]
    assert "identified" in story(events)
    assert {"stranger", ("left", "corrected")}.isdisjoint(story(events))
