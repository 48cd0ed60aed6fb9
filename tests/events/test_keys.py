import asyncio
import json
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
import zmq
import zmq.asyncio
from wire import (
    ANY_PORT,
    EDGEFACE,
    PATIENCE_S,
    dead_address,
    next_of,
    running,
    until,
)

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.events import Event, Publisher, Subscriber, gate
from edgeface.events.keyring import add_subscriber, revoke_subscriber
from edgeface.events.keys import DeviceKey, read_key
from tools.support.rig.device import subscribe
from tools.support.simulated import SimulatedCamera


@pytest.fixture
def device(tmp_path):
    return tmp_path / "door.key"


def await_subscribers(publisher, *subscribers):
    """Return once each one has been sent something."""
    camera = SimulatedCamera("greeting")
    for subscriber in subscribers:
        until(lambda s=subscriber: publisher.send(camera.status()) or heard_event(s))


def heard_event(subscriber):
    return isinstance(subscriber.receive(0.05), Event)


def drain(subscriber):
    return list(iter(lambda: subscriber.receive(0.2), None))


@pytest.mark.parametrize("address", ["tcp://0.0.0.0:*", "tcp://*:*", "[::]:*"])
def test_binding_beyond_loopback_is_refused_by_default(address):
    with pytest.raises(WrongCallError, match=r"--keys FILE .* or --insecure"):
        Publisher(address)


def test_keys_or_an_explicit_insecure_allow_it(device):
    add_subscriber(device, "hall")
    for options in ({"insecure": True}, {"keys": device}):
        with Publisher("tcp://0.0.0.0:*", **options) as publisher:
            assert publisher.address.startswith("tcp://0.0.0.0:")


def test_a_subscriber_without_a_listed_key_receives_nothing_and_is_told_why(device, tmp_path):
    listed, unlisted = add_subscriber(device, "listed"), add_subscriber(device, "unlisted")
    revoke_subscriber(device, "unlisted")
    foreign = add_subscriber(tmp_path / "other.key", "listed")
    with (
        Publisher(ANY_PORT, keys=device) as publisher,
        Subscriber(publisher.address, keys=listed) as welcome,
        Subscriber(publisher.address, keys=unlisted, silence_s=1) as knows_the_device,
        Subscriber(publisher.address, keys=foreign, silence_s=1) as other_device,
        Subscriber(publisher.address, silence_s=1) as keyless,
    ):
        await_subscribers(publisher, welcome)
        camera = SimulatedCamera()
        for subscriber, reason in (
            (knows_the_device, "does not list this key"),
            (other_device, "is --keys the file that this device made?"),
            (keyless, "if it runs with keys, give --keys"),
        ):
            told = ""
            while reason not in told:
                notice = until(
                    lambda s=subscriber: publisher.send(camera.status()) or s.receive(0.05)
                )
                assert notice.type == "silent"
                told = notice.reason
        for event in camera.visit(1, "Ada"):
            publisher.send(event)
        assert next_of(welcome, "left").face.name == "Ada"
        assert drain(knows_the_device) == drain(other_device) == drain(keyless) == []


def test_a_subscriber_that_started_first_still_learns_that_it_needs_a_key(device):
    add_subscriber(device, "listed")
    with ExitStack() as stack:
        with dead_address() as address:
            subscriber = stack.enter_context(Subscriber(address, silence_s=0.1))
            assert "no answer" in next_of(subscriber, "silent").reason
        stack.enter_context(Publisher(address, keys=device))
        assert "give --keys" in next_of(subscriber, "silent").reason


def test_revoking_cuts_off_a_connected_subscriber_and_the_others_lose_nothing(device, monkeypatch):
    monkeypatch.setattr(gate, "REREAD_S", 0)
    monkeypatch.setattr("edgeface.events.publisher.REJOIN_S", 2)
    staying, going = add_subscriber(device, "staying"), add_subscriber(device, "going")
    with (
        Publisher(ANY_PORT, keys=device) as publisher,
        Subscriber(publisher.address, keys=staying) as stays,
        Subscriber(publisher.address, keys=going, silence_s=0.5) as goes,
    ):
        await_subscribers(publisher, stays, goes)
        revoke_subscriber(device, "going")
        for event in (visit := SimulatedCamera().visit(1, "Ada")):
            publisher.send(event)
        kept, cut_off = [], []

        def listen():
            publisher.poll()
            kept.extend(drain(stays))
            cut_off.extend(drain(goes))
            return visit[-1] in kept

        until(listen)
        listen()
    assert [event for event in kept if event.camera == "door"] == visit
    assert not any(event in cut_off for event in visit)
    assert cut_off[-1].type == "silent"


def test_a_key_added_to_a_running_device_works_and_a_lost_key_file_admits_nobody(device):
    add_subscriber(device, "first")
    with Publisher(ANY_PORT, keys=device) as publisher:
        later = add_subscriber(device, "later")
        with Subscriber(publisher.address, keys=later, silence_s=0.5) as subscriber:
            await_subscribers(publisher, subscriber)
            kept = device.rename(device.with_suffix(".kept"))
            camera = SimulatedCamera()

            def is_shut_out():
                publisher.send(camera.status())
                return any(message.type == "silent" for message in drain(subscriber))

            until(is_shut_out)
            kept.rename(device)
            until(lambda: publisher.send(camera.status()) or heard_event(subscriber))


def test_a_key_pair_of_ones_own_and_the_devices_public_key_do_not_get_in(device):
    key = add_subscriber(device, "listed")
    public, secret = zmq.curve_keypair()
    server = read_key(device, DeviceKey).public.encode()
    curve = {"curve_serverkey": server, "curve_publickey": public, "curve_secretkey": secret}
    with (
        Publisher(ANY_PORT, keys=device) as publisher,
        subscribe(publisher.address, "", **curve) as unlisted,
    ):
        assert not publisher.poll(0.5)
        with Subscriber(publisher.address, keys=key) as listed:
            await_subscribers(publisher, listed)
        assert not unlisted.poll(200)


def test_watch_follows_two_devices_with_different_keys(tmp_path):
    files = [tmp_path / "door.key", tmp_path / "yard.key"]
    keys = [part for file in files for part in ("--keys", add_subscriber(file, "desk"))]
    with (
        Publisher(ANY_PORT, keys=files[0]) as door,
        Publisher(ANY_PORT, keys=files[1]) as yard,
        running(*EDGEFACE, "watch", door.address, yard.address, *keys, "--json") as watch,
    ):
        for publisher, name in ((door, "door"), (yard, "yard")):
            assert publisher.poll(PATIENCE_S)
            publisher.send(event := SimulatedCamera(device=name).arrive(1))
            assert watch.line() == event.to_json()


def test_the_command_makes_private_files_and_lists_and_revokes(cli, device):
    made = cli("keys", device, "--add", "hall")
    add_subscriber(device, "desk")
    assert made.stdout == f"{device.with_name('door-hall.key')}\n"
    assert {stat.S_IMODE(file.stat().st_mode) for file in device.parent.glob("*.key")} == {0o600}
    assert cli("keys", device, "--revoke", "hall").returncode == 0
    assert cli("keys", device).stdout == "desk\n"


def test_no_key_is_overwritten_or_lost(device):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: add_subscriber(device, name), "abcd"))
    before = device.read_bytes()
    with pytest.raises(EdgefaceError, match="lists a already"):
        add_subscriber(device, "a")
    with pytest.raises(EdgefaceError, match="is taken"):
        add_subscriber(device, "e", output=device)
    with pytest.raises(EdgefaceError, match="does not list 'e'"):
        revoke_subscriber(device, "e")
    with pytest.raises(WrongCallError, match="is a folder"):
        add_subscriber(Path(), "e")
    assert device.read_bytes() == before
    assert sorted(read_key(device, DeviceKey).subscribers) == list("abcd")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "key format 2, and this release reads 1: upgrade"),
        ({"role": "subscriber"}, "a subscriber's key"),
        ({"secret": "short"}, "damaged"),
        ({"secret": "#" * 40}, "damaged"),
        ({"version": None}, "damaged"),
    ],
)
def test_a_wrong_key_file_is_refused_with_the_reason(device, change, message):
    add_subscriber(device, "hall")
    device.write_text(json.dumps(json.loads(device.read_text()) | change))
    with pytest.raises(EdgefaceError, match=message):
        Publisher(ANY_PORT, keys=device)


def test_a_key_file_as_windows_saves_it_is_the_same_key(device):
    add_subscriber(device, "hall")
    key = read_key(device, DeviceKey)
    device.write_text(device.read_text(), "utf-8-sig", newline="\r\n")
    assert read_key(device, DeviceKey) == key
    assert key.secret not in repr(key)


def test_keys_work_on_the_event_loop_of_windows(device, monkeypatch):
    """pyzmq's own branch for Windows, which without Tornado refuses the default loop there."""
    monkeypatch.setattr(asyncio, "ProactorEventLoop", asyncio.BaseEventLoop, raising=False)
    monkeypatch.setattr(zmq.asyncio, "_get_selector", zmq.asyncio._get_selector_windows)
    monkeypatch.setitem(sys.modules, "tornado.platform.asyncio", None)
    key = add_subscriber(device, "hall")
    with (
        Publisher(ANY_PORT, keys=device) as publisher,
        Subscriber(publisher.address, keys=key) as subscriber,
    ):
        await_subscribers(publisher, subscriber)
        for event in SimulatedCamera().visit(1, "Ada"):
            publisher.send(event)
        assert next_of(subscriber, "left").face.name == "Ada"


def test_a_key_file_of_endless_brackets_is_called_damaged(device):
    device.write_text("[" * 100_000)
    with pytest.raises(EdgefaceError, match="damaged or not a key file"):
        read_key(device, DeviceKey)
