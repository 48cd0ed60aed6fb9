import json
import logging
import signal
import subprocess
import sys

import zmq
from wire import (
    ANY_PORT,
    EDGEFACE,
    PATIENCE_S,
    dead_address,
    next_of,
    receive_until,
    running,
    until,
)

from edgeface.events import Gap, Publisher, Restart, Subscriber, describe
from edgeface.events.codec import encode
from edgeface.events.continuity import Continuity
from edgeface.events.link import EVENT_TYPES, LARGEST_MESSAGE_BYTES
from tools.support.simulated import SimulatedCamera

SOURCE = {"device": "pi", "camera": "door"}


def notices(*events):
    continuity = Continuity(EVENT_TYPES)
    return [notice for event in events for notice in continuity.check(event)]


def test_joining_late_is_no_gap():
    camera = SimulatedCamera()
    camera.visit(1, "Ada")
    assert notices(camera.faces(), camera.status(), *camera.visit(2, None), camera.status()) == []


def test_a_status_reveals_lost_events_that_nothing_followed():
    camera = SimulatedCamera()
    first, (arrived, _, _) = camera.status(), camera.visit(1, "Ada")
    assert notices(first, arrived, camera.status(), camera.status()) == [
        Gap(**SOURCE, of="identified", missed=1),
        Gap(**SOURCE, of="left", missed=1),
    ]


def test_a_new_boot_and_a_second_replay_of_a_clip_are_restarts():
    visit = SimulatedCamera().visit(1, "Ada")
    assert notices(*visit, *SimulatedCamera(boot="next").visit(1, "Ada")) == [Restart(**SOURCE)]
    assert notices(*visit, *visit) == [Restart(**SOURCE)]


def test_a_dead_device_is_told_from_an_empty_room_and_is_taken_back():
    room, heard = SimulatedCamera(device="hall"), []
    with (
        Publisher(ANY_PORT) as empty,
        Publisher(ANY_PORT) as dying,
        Subscriber([empty.address, dying.address], silence_s=1) as subscriber,
    ):

        def hear(kind, device):
            empty.send(room.status())
            while message := subscriber.receive(0.02):
                heard.append(message)
            return [m for m in heard if (m.type, m.device) == (kind, device)]

        assert dying.poll(PATIENCE_S)
        dying.send(SimulatedCamera().status())
        dying.close()
        [silent] = until(lambda: hear("silent", "pi"))
        assert (silent.address, silent.reason) == (dying.address, "the connection is lost")
        with Publisher(dying.address) as reborn:
            assert reborn.poll(PATIENCE_S)
            reborn.send(SimulatedCamera(boot="next").status())
            until(lambda: hear("restart", "pi"))
    assert [m.type for m in heard if m.device == "pi"][-4:] == [
        "silent",
        "back",
        "restart",
        "status",
    ]
    assert [m for m in heard if m.device == "hall"][-1].faces == ()


def test_a_frozen_device_is_silent_but_a_quiet_replay_is_not():
    with (
        Publisher(ANY_PORT) as replay,
        Publisher(ANY_PORT) as frozen,
        Subscriber([replay.address, frozen.address], silence_s=0.3) as subscriber,
    ):
        assert replay.poll(PATIENCE_S)
        assert frozen.poll(PATIENCE_S)
        replay.send(SimulatedCamera(device="desk", live=False).arrive(1))
        next_of(subscriber, "arrived")
        frozen.send(SimulatedCamera().status())
        assert describe(next_of(subscriber, "silent")) == "pi is silent: it has stopped sending"
        assert subscriber.receive(0.5) is None


def test_an_address_that_never_answers_is_reported():
    with dead_address() as address, Subscriber(address, silence_s=0.1) as subscriber:
        silent = next_of(subscriber, "silent")
    assert (silent.device, silent.reason[:9]) == (None, "no answer")


def test_no_message_kills_a_subscriber(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("edgeface"), "propagate", True)
    good = SimulatedCamera().arrive(1)
    topic, body = encode(good)

    def altered(**fields):
        return [topic, json.dumps(json.loads(body) | fields).encode()]

    with zmq.Context() as context, context.socket(zmq.XPUB) as device:
        device.linger, device.rcvtimeo = 0, 40_000
        device.bind(ANY_PORT)
        with Subscriber(device.last_endpoint.decode()) as subscriber:
            device.recv()
            for frames in (
                altered(v=2),
                [topic],
                [topic, b"\xff\xfe"],
                [topic, b"[" * 100_000],
                altered(type="waved"),
                altered(face=None),
                altered(camera="../x"),
                altered(mood="fine"),
            ):
                device.send_multipart(frames)
            assert receive_until(subscriber, lambda m: m.type == "arrived")[-1] == good
            assert [r.message[-43:] for r in caplog.records] == [
                "its version is not 1: upgrade edgeface here"
            ]

            device.send_multipart([topic, bytes(LARGEST_MESSAGE_BYTES + 1)])
            later = SimulatedCamera().status()
            until(lambda: device.send_multipart(encode(later)) or subscriber.receive(0.1) == later)


def test_subscribing_loads_no_vision_library():
    heavy = "{'cv2', 'mediapipe', 'onnxruntime', 'numpy', 'av', 'asyncio'}"
    program = f"import sys, edgeface.events; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_watch_prints_health_once_and_names_as_harmless_text():
    camera = SimulatedCamera(clock=lambda: 1e9)
    with (
        Publisher(ANY_PORT) as publisher,
        running(*EDGEFACE, "watch", publisher.address) as watch,
    ):
        assert publisher.poll(PATIENCE_S)
        statuses = [camera.status(), camera.status()]
        for event in (*statuses, *camera.visit(1, "[bold]Zoë\x1b[2J"), camera.status("unplugged")):
            publisher.send(event)
        assert [watch.line()[10:] for _ in range(5)] == [
            "pi/door  online      nobody in view",
            "pi/door  arrived     #1",
            "pi/door  identified  #1 [bold]Zoë\\x1b[2J (score 0.80)",
            "pi/door  left        #1 [bold]Zoë\\x1b[2J after 0.0 s",
            "pi/door  offline     unplugged",
        ]
        watch.send_signal(signal.SIGINT)
        assert watch.wait(40) == 0
    assert len(watch.errors) == 1
