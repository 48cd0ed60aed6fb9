import getpass
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import jinja2
import pytest
from manual import commands
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from wire import ANY_PORT, dead_address, running, until

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.events import Publisher
from edgeface.events.keyring import add_subscriber
from edgeface.subscribers import mqtt
from edgeface.subscribers.broker import Login
from tools.support.rig.relay import Relay, free_port
from tools.support.simulated import SimulatedCamera

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto: apt install mosquitto")

PASSWORD = "p@s#/%:x"
NAME = "Zoë #+/ O'Neil"
STATE, EVENT, AVAILABILITY = (
    f"edgeface/pi/door/{leaf}" for leaf in ("state", "event", "availability")
)


class Mosquitto:
    """A broker that keeps nothing over a restart, with an open port and one for a TLS login."""

    def __init__(self, folder, certificate):
        self.port, self.tls_port, self._file = free_port(), free_port(), folder / "mosquitto.conf"
        users = folder / "users"
        subprocess.run(["mosquitto_passwd", "-c", "-b", users, "bridge", PASSWORD], check=True)
        self._file.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nlog_dest none\n"
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
            f"listener {self.tls_port} 127.0.0.1\npassword_file {users}\n"
            f"certfile {certificate[0]}\nkeyfile {certificate[1]}\n"
        )
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def start(self):
        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.tls_port)) == 0

        self._process = subprocess.Popen([MOSQUITTO, "-c", self._file])
        until(is_listening)

    def stop(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def listening(self):
        """What a new client of the broker hears, as a growing list."""
        heard, client = [], Client(CallbackAPIVersion.VERSION2)
        client.on_message = lambda _client, _data, message: heard.append(message)
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        # The broker answers in order, so this comes back after all that it has retained.
        client.publish("ready")
        client.loop_start()
        try:
            until(lambda: any(message.topic == "ready" for message in heard))
            yield heard
        finally:
            client.disconnect()
            client.loop_stop()


def payloads(heard, topic):
    return [message.payload.decode() for message in heard if re.fullmatch(topic, message.topic)]


@pytest.fixture
def broker(tmp_path, certificate):
    broker = Mosquitto(tmp_path, certificate)
    broker.start()
    yield broker
    broker.stop()


@contextmanager
def bridged(login):
    stop = threading.Event()
    with Publisher(ANY_PORT) as publisher, ThreadPoolExecutor() as pool:
        bridge = pool.submit(mqtt.bridge, [publisher.address], login, stop)
        try:
            until(lambda: publisher.poll(0.05) or bridge.done())
            yield publisher, bridge
        finally:
            stop.set()
    bridge.result()


def test_home_assistant_discovers_a_camera_and_nothing_retained_names_anyone(broker, monkeypatch):
    # Word of the connection comes late, as on a busy machine. Nothing may be announced twice.
    answered = mqtt.Broker._answered
    monkeypatch.setattr(mqtt.Broker, "_answered", lambda *call: time.sleep(0.3) or answered(*call))
    camera = SimulatedCamera()
    with broker.listening() as heard, bridged(Login(broker.url)) as (publisher, _):
        for event in (camera.arrive(1), camera.identify(1, NAME), camera.arrive(2)):
            publisher.send(event)
        publisher.send(camera.reject(2))
        until(lambda: len(payloads(heard, EVENT)) == 4)
        with broker.listening() as newcomer:
            retained = {m.topic: m.payload.decode() for m in newcomer if m.retain}
        state = json.loads(payloads(heard, STATE)[-1])
        publisher.send(camera.leave(1, "corrected"))
        publisher.send(camera.status("unplugged"))
        until(lambda: payloads(heard, AVAILABILITY) == ["online", "offline"])

    assert not any("Neil" in topic + text for topic, text in retained.items())
    assert not {STATE, EVENT} & retained.keys()
    configs = {
        config["name"]: config
        for topic, text in retained.items()
        if re.fullmatch(r"homeassistant/\w+/[\w-]+/[\w-]+/config", topic, re.ASCII)
        for config in [json.loads(text)]
    }
    assert len({config["unique_id"] for config in configs.values()}) == 5
    assert [retained[a["topic"]] for a in configs["Who"]["availability"]] == ["online", "online"]
    assert {
        name: jinja2.Template(config["value_template"]).render(value_json=state)
        for name, config in configs.items()
        if config["state_topic"] == STATE
    } == {"Occupancy": "ON", "Stranger": "ON", "Faces": "2", "Who": NAME}
    events = [json.loads(text) for text in payloads(heard, configs["Visit"]["state_topic"])]
    assert [(event["event_type"], event["name"]) for event in events] == [
        *(("arrived", None), ("identified", NAME), ("arrived", None)),
        *(("stranger", None), ("corrected", None)),
    ]
    assert {event["event_type"] for event in events} <= set(configs["Visit"]["event_types"])

    automation = (Path(__file__).parents[2] / "examples/home_assistant.yaml").read_text()
    assert f"topic: {EVENT}\n" in automation
    condition, message = map(jinja2.Template, re.findall(r'"(.*\{\{.*)"', automation))
    triggers = [{"trigger": {"payload_json": event}} for event in events]
    assert [message.render(t) for t in triggers if condition.render(t) == "True"] == [
        f"{NAME} is at the door"
    ]


@pytest.mark.parametrize(("stale_s", "delivered"), [(60, ["arrived"]), (0.2, [])])
def test_after_a_broker_restart_all_is_announced_again_but_no_stale_event_follows(
    broker, monkeypatch, stale_s, delivered
):
    monkeypatch.setattr(mqtt, "STALE_S", stale_s)
    camera, cable = SimulatedCamera(), Relay(broker.port)
    with cable, bridged(Login(f"mqtt://127.0.0.1:{cable.port}")) as (publisher, _):
        with broker.listening() as heard:
            publisher.send(camera.status())
            until(lambda: payloads(heard, STATE))
        # The cable stays cut until the test is listening again.
        cable.kill()
        broker.stop()
        broker.start()
        with broker.listening() as heard:
            time.sleep(0.3)
            publisher.send(camera.arrive(1))
            time.sleep(0.5)
            cable.restore()
            until(lambda: payloads(heard, STATE))
            publisher.send(camera.reject(1))
            until(lambda: "stranger" in "".join(payloads(heard, EVENT)))
    events = [json.loads(text)["event_type"] for text in payloads(heard, EVENT)]
    assert events == [*delivered, "stranger"]
    assert len(payloads(heard, "homeassistant/.*")) == 5
    assert payloads(heard, "edgeface/bridge/.*")[0] == payloads(heard, AVAILABILITY)[0] == "online"


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_the_manuals_command_with_keys_tls_and_a_password_leaves_offline_behind(
    broker, certificate, tmp_path, ending
):
    add_subscriber(tmp_path / "door.key", "bridge")
    (tmp_path / "mqtt-password.txt").write_text(PASSWORD + "\n")
    with ExitStack() as stack:
        publisher = stack.enter_context(Publisher(ANY_PORT, keys=tmp_path / "door.key"))
        heard = stack.enter_context(broker.listening())
        ours = {
            "door.local": publisher.address,
            "mqtts://homeassistant.local": f"mqtts://127.0.0.1:{broker.tls_port}",
            "ca.pem": certificate[0],
        }
        [command] = commands("home-assistant.md", ours)
        bridge = stack.enter_context(running(*command, cwd=tmp_path))
        assert publisher.poll(40), bridge.errors
        publisher.send(SimulatedCamera().arrive(1))
        until(lambda: payloads(heard, EVENT))
        getattr(bridge, ending)()
        assert bridge.wait(40) == (0 if ending == "terminate" else -9)
        until(lambda: payloads(heard, "edgeface/bridge/.*") == ["online", "offline"])


def test_a_wrong_password_or_an_untrusted_broker_is_one_line_without_the_password(
    broker, certificate
):
    url = f"mqtts://bridge:guess@127.0.0.1:{broker.tls_port}"
    for login, message in (
        (Login(url, ca=certificate[0]), "refused us .* check --username and the password"),
        (Login(url), "is not trusted .* check --ca"),
    ):
        with pytest.raises(EdgefaceError, match=message) as error, bridged(login) as (_, bridge):
            until(bridge.done)
        assert "guess" not in str(error.value)


def test_a_bridge_waits_for_a_broker_that_starts_later(broker):
    broker.stop()
    with bridged(Login(broker.url)):
        broker.start()
        with broker.listening() as heard:
            until(lambda: payloads(heard, "edgeface/bridge/.*"))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mqtt://0.0.0.0:{}", "unencrypted: use mqtts://, or add --insecure"),
        ("http://127.0.0.1:{}", "must look like"),
        ("mqtt://bridge:se/cret@127.0.0.1:{}", "must look like"),
    ],
)
def test_an_unsafe_or_misspelt_broker_is_a_wrong_call(url, message):
    with dead_address() as address, pytest.raises(WrongCallError, match=message):
        mqtt.bridge([address], Login(url.format(address.rpartition(":")[2])), threading.Event())
