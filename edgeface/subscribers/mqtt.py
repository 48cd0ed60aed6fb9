"""Bridges devices to an MQTT broker."""

import socket
import threading
import time
import zlib
from collections import deque
from collections.abc import Sequence

from edgeface.events import Arrived, Identified, Left, Stranger, Subscriber
from edgeface.events.subscriber import KeyFiles
from edgeface.subscribers.broker import Broker, Login
from edgeface.subscribers.home_assistant import (
    REPEAT_S,
    Topics,
    discovery,
    event_payload,
    state_payload,
)
from edgeface.subscribers.site import Camera, Site

# An event waits this long for the broker: enough for its restart, too short to greet someone
# who has long gone.
STALE_S = 30.0
# Seconds between checks of the states and of whether to stop. An event is passed on at once.
TURN_S = 0.1


def bridge(
    addresses: Sequence[str],
    login: Login,
    stop: threading.Event,
    *,
    keys: KeyFiles = None,
    prefix: str = "edgeface",
    discovery_prefix: str = "homeassistant",
) -> None:
    with Subscriber(addresses, keys=keys) as subscriber:
        # The same at each start, yet different for two bridges, which would evict each other.
        identity = " ".join((socket.gethostname(), prefix, *sorted(subscriber.addresses)))
        topics = Topics(f"{zlib.crc32(identity.encode()):08x}", prefix, discovery_prefix)
        with Broker(login, f"edgeface-{topics.bridge}", topics.availability) as broker:
            _relay(subscriber, broker, topics, stop)


def _relay(subscriber: Subscriber, broker: Broker, topics: Topics, stop: threading.Event) -> None:
    site = Site()
    mirror = _Mirror(broker, topics)
    outbox: deque[tuple[float, str, str]] = deque()
    turn_at = 0.0
    while not stop.is_set():
        received = subscriber.receive_from(TURN_S)
        now = time.monotonic()
        if received:
            address, message = received
            site.apply(address, message, time.time())
            if isinstance(message, Arrived | Identified | Stranger | Left):
                camera = site.cameras[address, message.device, message.camera]
                outbox.append((now, topics.of(camera, "event"), event_payload(message)))
        while outbox and now - outbox[0][0] > STALE_S:
            outbox.popleft()
        if broker.is_connected() and (outbox or now >= turn_at):
            turn_at = now + TURN_S
            # States go first, so that an automation which an event starts reads fresh ones.
            for camera in site.cameras.values():
                mirror.show(camera, now)
            while outbox and broker.publish(*outbox[0][1:]):
                outbox.popleft()
    for camera in site.cameras.values():
        broker.publish(topics.of(camera, "availability"), "offline", retain=True)


class _Mirror:
    """Keeps the broker's picture of each camera current, sending only what it lacks."""

    def __init__(self, broker: Broker, topics: Topics) -> None:
        self._broker = broker
        self._topics = topics
        self._connection = 0
        # By address and topic, the last payload and when it was sent.
        self._sent: dict[tuple[str, str], tuple[str, float]] = {}

    def show(self, camera: Camera, now: float) -> None:
        if self._connection != self._broker.connections:
            self._connection = self._broker.connections
            self._sent.clear()
        availability = self._topics.of(camera, "availability")
        if (camera.address, availability) not in self._sent:
            for topic, config in discovery(self._topics, camera).items():
                self._broker.publish(topic, config, retain=True)
        for topic, payload, retain in (
            (availability, "online" if camera.online else "offline", True),
            (self._topics.of(camera, "state"), state_payload(camera), False),
        ):
            last, sent_at = self._sent.get((camera.address, topic), (None, now))
            if payload != last or (not retain and now - sent_at >= REPEAT_S):
                self._broker.publish(topic, payload, retain=retain)
                self._sent[camera.address, topic] = payload, now
