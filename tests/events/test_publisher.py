import json
import signal
import socket
import sys
import threading
import time

import pytest
from manual import ROOT
from wire import ANY_PORT, PATIENCE_S, next_of, receive_until, running, until

from edgeface.address import endpoint
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.events import ImageHeader, Publisher, Subscriber
from tools.support.rig.device import STALLED, subscribe
from tools.support.simulated import SimulatedCamera

# Makes an event large enough that a few thousand overflow the queues and the kernel's buffers.
# Copied in unchecked, as a status would cut it, so that few events fill the buffers.
BULK = {"reason": "x" * 10_000}
HEADER = ImageHeader(device="pi", camera="door", boot="first", frame=1, time=0, width=8, height=6)


def test_an_event_is_a_topic_and_json_and_cam1_is_not_cam10():
    with (
        Publisher(ANY_PORT) as publisher,
        subscribe(publisher.address, "edgeface/arrived/cam1/") as subscriber,
    ):
        publisher.wait_for_subscriber()
        publisher.send(SimulatedCamera("cam10").arrive(10))
        publisher.send(SimulatedCamera("cam1").arrive(1))
        topic, body = subscriber.recv_multipart()
    assert (topic, json.loads(body)["face"]["track"]) == (b"edgeface/arrived/cam1/", 1)


def test_a_burst_is_not_conflated():
    visit = SimulatedCamera().visit(1, "Ada")
    with Publisher(ANY_PORT) as publisher, Subscriber(publisher.address) as subscriber:
        assert publisher.poll(PATIENCE_S)
        for event in visit:
            publisher.send(event)
        assert receive_until(subscriber, lambda message: message.type == "left") == visit


def test_the_second_subscriber_to_a_topic_is_noticed_too():
    with Publisher(ANY_PORT) as publisher, subscribe(publisher.address):
        assert until(lambda: publisher.poll(0.1))
        assert not publisher.poll()
        with subscribe(publisher.address):
            assert until(lambda: publisher.poll(0.1))


def test_a_stalled_subscriber_holds_up_neither_the_camera_nor_the_stop():
    camera, publisher = SimulatedCamera(), Publisher(ANY_PORT)
    with subscribe(publisher.address, **STALLED):
        publisher.wait_for_subscriber()
        for _ in range(3000):
            publisher.send(camera.status().model_copy(update=BULK))
        started = time.monotonic()
        publisher.close()
        assert time.monotonic() - started < 2


def test_a_slow_subscriber_is_told_exactly_what_it_lost_and_how_old_the_rest_is():
    camera = SimulatedCamera(clock=lambda: time.time() - 30)
    with Publisher(ANY_PORT) as publisher, Subscriber(publisher.address) as subscriber:
        publisher.wait_for_subscriber()
        for _ in range(5000):
            publisher.send(camera.status().model_copy(update=BULK))
        heard = []
        while not heard or getattr(heard[-1], "reason", None) != "last":
            if message := subscriber.receive(0.05):
                heard.append(message)
            else:
                publisher.send(camera.status("last"))
    events = [message for message in heard if message.type == "status"]
    missed = sum(message.missed for message in heard if message.type == "gap")
    assert missed > 0
    assert missed + len(events) == events[-1].seq
    assert 30 <= events[0].age_s() < 30 + 2 * PATIENCE_S


def test_a_replay_waits_for_a_late_subscriber_and_a_slow_one_loses_nothing():
    camera, publisher = SimulatedCamera(live=False), Publisher(ANY_PORT, lossless=True)
    sent = []

    def replay():
        with publisher:
            for _ in range(5000):
                publisher.send(camera.status().model_copy(update=BULK))
                sent.append(None)

    def is_held_up():
        before = len(sent)
        thread.join(0.3)
        return 0 < before == len(sent) < 5000

    thread = threading.Thread(target=replay, daemon=True)
    thread.start()
    thread.join(0.3)
    assert not sent
    with Subscriber(publisher.address) as subscriber:
        until(is_held_up)
        heard = receive_until(subscriber, lambda message: getattr(message, "seq", 0) == 5000)
    thread.join(PATIENCE_S)
    assert [event.seq for event in heard] == list(range(1, 5001))
    assert not thread.is_alive()


def test_a_replay_does_not_close_until_its_last_event_is_taken():
    camera, publisher = SimulatedCamera(live=False), Publisher(ANY_PORT, lossless=True)
    with subscribe(publisher.address, **STALLED) as subscriber:
        for _ in range(900):
            publisher.send(camera.status().model_copy(update=BULK))
        closing = threading.Thread(target=publisher.close, daemon=True)
        closing.start()
        closing.join(1)
        assert closing.is_alive()
        seqs = [json.loads(subscriber.recv_multipart()[1])["seq"] for _ in range(900)]
    assert seqs == list(range(1, 901))


def test_ctrl_c_ends_a_replay_that_waits_for_a_stalled_subscriber():
    program = f"""
from edgeface.events import Publisher
from tools.support.simulated import SimulatedCamera
with Publisher({ANY_PORT!r}, lossless=True) as publisher:
    print(publisher.address, flush=True)
    for _ in range(900):
        publisher.send(SimulatedCamera().status().model_copy(update={BULK!r}))
    print("closing", flush=True)
"""
    with (
        running(sys.executable, "-c", program, cwd=ROOT) as replay,
        subscribe(replay.line(), **STALLED),
    ):
        assert replay.line() == "closing"
        time.sleep(0.2)
        replay.send_signal(signal.SIGINT)
        assert replay.wait(PATIENCE_S) == -signal.SIGINT


def test_pictures_are_wanted_only_while_someone_asks_and_never_come_with_events():
    with (
        Publisher(ANY_PORT) as publisher,
        subscribe(publisher.address) as events_only,
    ):

        def wanted(camera):
            publisher.poll(0.02)
            return publisher.wants_images("preview", camera)

        publisher.wait_for_subscriber()
        assert not wanted("door")
        with Subscriber(publisher.address) as viewer:
            viewer.want_images("preview", "door")
            viewer.want_images("preview", "door")
            until(lambda: wanted("door"))
            assert not wanted("yard")
            publisher.send_image("preview", "door", HEADER, b"jpeg")
            publisher.send(SimulatedCamera().status())
            image = next_of(viewer, "preview")
            assert (image.header, image.jpeg) == (HEADER, b"jpeg")
            assert events_only.recv_multipart()[0] == b"edgeface/status/door/"
            viewer.want_images("preview", "door", wanted=False)
            until(lambda: not wanted("door"))
            viewer.want_images("preview")
            until(lambda: wanted("yard"))
        until(lambda: not wanted("yard"))


def test_a_busy_port_is_one_line_with_the_remedy():
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"tcp://127.0.0.1:{other.getsockname()[1]}"
        with pytest.raises(EdgefaceError, match=rf"^{address} is in use: .*--bind$"):
            Publisher(address)


def test_an_ipc_path_is_taken_neither_from_a_file_nor_from_another_device(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").write_text("precious")
    with Publisher("ipc://events"):
        for taken in ("ipc://model", "ipc://events"):
            with pytest.raises(EdgefaceError, match="in use"):
                Publisher(taken)
    assert (tmp_path / "model").read_text() == "precious"


@pytest.mark.parametrize(
    ("typed", "full"),
    [
        ("door.local", "tcp://door.local:5556"),
        ("0.0.0.0:7000", "tcp://0.0.0.0:7000"),
        (" tcp://localhost:7000/", "tcp://127.0.0.1:7000"),
        ("[::1]", "tcp://[::1]:5556"),
    ],
)
def test_addresses_may_be_short(typed, full):
    assert endpoint(typed) == full


@pytest.mark.parametrize("typed", ["", "5556", "http://door", "door:99999", "door:port", "a;b:1"])
def test_what_is_no_address_is_a_wrong_call(typed):
    with pytest.raises(WrongCallError, match="is not an address"):
        endpoint(typed)
