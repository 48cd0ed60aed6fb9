import itertools
import subprocess
import sys

import cv2
import numpy as np
import pytest
from staging import FPS, place, room, standing

import edgeface
from edgeface.encoders.built_in import built_in_encoder
from edgeface.vision import detector


@pytest.fixture(scope="module")
def model(grace_model):
    return edgeface.Model.open(grace_model)


def play(model, *parts, fps=FPS, **options):
    with edgeface.Pipeline(model, **options) as pipeline:
        frames = enumerate(itertools.chain(*parts))
        return [e for i, bgr in frames for e in pipeline.process(bgr, i / fps)] + pipeline.flush()


def of(events, kind):
    return [event for event in events if event.type == kind]


def visits(events):
    return [event.face.name or event.face.state for event in of(events, "left")]


def test_a_visit_from_arrival_to_leaving(model, grace):
    events = play(model, standing(None, 0.5), standing(grace, 2), standing(None, 2), camera="door")
    arrived, identified, left = (event for event in events if event.type != "faces")
    assert (arrived.type, identified.face.name, left.cause) == ("arrived", "Grace", "gone")
    assert 0.5 <= arrived.time <= identified.time <= 0.85
    assert left.duration == pytest.approx(1.9, abs=0.15)
    assert identified.topic == "edgeface/identified/door/"
    assert identified.frame == round(identified.time * FPS)
    faces = of(events, "faces")
    assert [event.seq for event in faces] == list(range(1, len(faces) + 1))
    assert 0.1 <= min(np.diff([event.time for event in faces])) < 0.13


@pytest.mark.parametrize("fade_frames", [0, 12])
def test_a_name_does_not_pass_to_the_next_person(model, grace, eileen, fade_frames):
    first, second = place(room(), grace), place(room(), eileen)
    shares = np.linspace(0, 1, fade_frames + 2)[1:-1]
    fade = [cv2.addWeighted(first, 1 - share, second, share, 0) for share in shares]
    events = play(model, [first] * FPS, fade, [second] * 3 * FPS)
    assert visits(events) == ["Grace", "stranger"]
    last_shown = max(e.time for e in of(events, "faces") if e.faces and e.faces[0].name)
    assert last_shown < 1 + fade_frames / FPS + 0.3


def test_two_people_cross_and_keep_their_own_verdicts(model, grace, eileen):
    path = [150] * 30 + list(range(150, 490, 8)) + [490] * 30
    events = play(model, (place(place(room(), grace, x), eileen, 640 - x) for x in path))
    for event in of(events, "faces"):
        for face in event.faces:
            assert not face.name or abs(face.eyes[0][0] + 30 - path[event.frame]) < 40
    last = sorted(of(events, "faces")[-1].faces, key=lambda face: face.box[0])
    assert [face.name for face in last] == [None, "Grace"]


@pytest.mark.parametrize(("ground", "gain"), [(0, 1.0), (255, 0.15)], ids=["black", "window"])
def test_light_is_judged_by_the_face_and_not_the_frame(model, grace, ground, gain):
    frame = place(room(level=ground), (grace * gain).astype(np.uint8))
    assert visits(play(model, [room(level=ground)] * 3, [frame] * FPS)) == ["Grace"]


@pytest.mark.parametrize("jump_px", [55, 65, 80, 300])
def test_a_face_that_jumps_after_dropped_frames_is_the_same_visit(model, grace, jump_px):
    before, after = (place(room(), grace, x, face_px=80) for x in (200, 200 + jump_px))
    assert visits(play(model, [before] * 5, [after] * 12, fps=5)) == ["Grace"]


def test_a_walker_is_named_at_two_frames_a_second(model, grace):
    frames = (place(room(), grace, x, face_px=70) for x in (80, 240, 400, 560))
    assert visits(play(model, frames, fps=2)) == ["Grace"]


def test_a_face_that_fills_the_frame_or_its_region_is_named(model, grace):
    assert visits(play(model, [place(room(), grace, 320, 170, 540)] * 10)) == ["Grace"]
    region = (0.4, 0.33, 0.6, 0.64)
    assert visits(play(model, [place(room(), grace)] * 10, region=region)) == ["Grace"]


def test_a_face_that_another_slowly_uncovers_is_found(model, grace, eileen):
    behind = place(room(), grace, 200, face_px=90)
    frames = (place(behind.copy(), eileen, x, 215) for x in range(200, 460, 6))
    assert "Grace" in visits(play(model, frames, fps=10))


def test_grey_frames_are_named(model, grace):
    assert visits(play(model, (bgr[..., 2] for bgr in standing(grace, 0.5)))) == ["Grace"]


def test_a_small_face_in_full_hd_is_named_and_a_tiny_one_is_unsure(model, grace):
    empty = room((1920, 1080))
    assert visits(play(model, [empty], [place(empty.copy(), grace, 1500, 300, 80)] * 15)) == [
        "Grace"
    ]
    [left] = of(play(model, [place(room((320, 240)), grace, 160, 120, 22)] * 40), "left")
    assert (left.face.state, left.face.reason) == ("unsure", "small")


def test_the_same_pixels_score_the_same_as_a_photo_and_as_frames(model, grace):
    frame = place(room(), grace)
    frame.flags.writeable = False
    [still] = edgeface.identify(frame, model)
    [left] = of(play(model, [frame] * 40), "left")
    assert left.face.score == pytest.approx(still.score, abs=1e-4)
    assert left.face.box == still.box


def test_a_visit_carries_on_when_the_resolution_changes(model, grace):
    larger = (cv2.resize(bgr, (1280, 960)) for bgr in standing(grace, 1))
    [left] = of(play(model, standing(grace, 1), larger), "left")
    assert left.face.name == "Grace"
    assert left.face.box[2] == pytest.approx(260, abs=30)


def test_faces_outside_the_region_are_not_reported(model, grace, eileen):
    frame = place(place(room(), eileen, 150), grace, 480)
    assert visits(play(model, [frame] * 10, region=(0.5, 0, 1, 1))) == ["Grace"]


def test_time_running_backwards_ends_the_open_visits(model, grace):
    with edgeface.Pipeline(model) as pipeline:
        pipeline.process(grace, 5)
        events = pipeline.process(grace, 1)
    assert [(e.type, e.face.track) for e in events[:2]] == [("left", 1), ("arrived", 2)]


def test_a_swap_keeps_people_who_stay_and_ends_the_visits_of_those_removed(model, grace):
    clock = (index / FPS for index in itertools.count())
    with edgeface.Pipeline(model) as pipeline:

        def watch(seconds):
            frames = standing(grace, seconds)
            events = [e for bgr in frames for e in pipeline.process(bgr, next(clock))]
            return [(e.type, getattr(e, "cause", None)) for e in events if e.type != "faces"]

        watch(0.5)
        pipeline.set_model(model)
        assert watch(0.5) == []
        pipeline.set_model(built_in_encoder().empty().load())
        assert watch(2) == [("left", "model"), ("arrived", None), ("stranger", None)]
        pipeline.set_model(model)
        assert watch(0.5) == [("identified", None)]


def test_a_still_scene_is_left_alone(model, monkeypatch):
    passes, detect = [], detector.detect
    monkeypatch.setattr(detector, "detect", lambda *call: passes.append(1) or detect(*call))
    noise = np.random.default_rng(0).normal(100, 6, (5, 480, 640)).astype(np.uint8)
    assert play(model, (noise[index % 4] for index in range(5 * FPS))) == []
    assert len(passes) == 1


@pytest.mark.parametrize(
    ("frame", "time", "message"),
    [
        (None, 0, "NumPy array, not NoneType"),
        (np.zeros((4, 4, 4), np.uint8), 0, r"shape \(4, 4, 4\)"),
        (np.zeros((4, 4, 3)), 0, "not float64"),
        (np.zeros((0, 4, 3), np.uint8), 0, r"shape \(0, 4, 3\)"),
        (np.zeros((2, 40_000), np.uint8), 0, "past the limit"),
        (np.zeros((4, 4), np.uint8), float("nan"), "finite"),
    ],
)
def test_a_bad_frame_is_refused_and_loses_nothing(model, grace, frame, time, message):
    with edgeface.Pipeline(model) as pipeline:
        pipeline.process(grace, 0)
        with pytest.raises(edgeface.EdgefaceError, match=message):
            pipeline.process(frame, time)
        assert [event.type for event in pipeline.flush()] == ["left"]


def test_a_camera_name_that_would_break_a_topic_is_refused(model):
    with pytest.raises(edgeface.WrongCallError, match="front/door"):
        edgeface.Pipeline(model, "front/door")


def test_the_api_changes_no_logging_signal_or_thread_setting_and_prints_nothing(grace_model):
    script = """
import logging, signal, sys, threading, cv2, numpy
def settings():
    root, stops = logging.getLogger(), (signal.SIGINT, signal.SIGTERM)
    return (root.level, root.handlers[:], logging.getLoggerClass(), [*map(signal.getsignal, stops)],
            cv2.getNumThreads(), threading.active_count())
before = settings()
import edgeface
assert all(getattr(edgeface, name) for name in dir(edgeface) if name[0].islower())
with edgeface.Pipeline(edgeface.Model.open(sys.argv[1])) as pipeline:
    pipeline.process(numpy.zeros((48, 64, 3), numpy.uint8), 0)
    assert settings() == before
"""
    done = subprocess.run([sys.executable, "-c", script, grace_model], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
