"""Bridges devices to an MQTT broker."""

import logging
import socket
import threading
import time
import zlib
from collections import deque
from collections.abc import Sequence

from edgeface.events import Event, Identified, Image, Lingering, Stranger, Subscriber
from edgeface.events.site import Site
from edgeface.events.subscriber import KeyFiles
from edgeface.outputs.broker import Broker, Letter, Login
from edgeface.outputs.home_assistant import Place, Topics, VisitEvent, event_payload
from edgeface.outputs.mirror import Mirror

log = logging.getLogger(__name__)

# An event waits this long for the broker: enough for its restart, too short to greet someone
# who has long gone.
STALE_S = 30.0
# After an outage, events wait this long for the broker's other clients, or until Home Assistant
# says that it is back. It tries every 10 s, and then needs a moment to subscribe.
RETURN_S = 15.0
# A camera's first picture waits this long for Home Assistant to subscribe for the new entity.
DISCOVERY_S = 2.0
# Many times a snapshot's size. A broker hangs up on a client whose message is too large.
LARGEST_PICTURE_BYTES = 256_000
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
    pictures: bool = True,
) -> None:
    with Subscriber(addresses, keys=keys) as subscriber:
        subscriber.want_images("snapshot", wanted=pictures)
        # The same at each start, yet different for two bridges, which would evict each other.
        identity = " ".join((socket.gethostname(), prefix, *sorted(subscriber.addresses)))
        topics = Topics(f"{zlib.crc32(identity.encode()):08x}", prefix, discovery_prefix)
        client_id = f"edgeface-{topics.bridge}"
        with Broker(login, client_id, topics.availability, topics.followed) as broker:
            _relay(subscriber, broker, topics, stop)


def _relay(subscriber: Subscriber, broker: Broker, topics: Topics, stop: threading.Event) -> None:
    site, owners = Site(), _Owners(subscriber.addresses)
    mirror, outbox = Mirror(broker, topics), _Outbox(broker)
    # By address, a snapshot that is waiting for the event which it comes just before.
    snapshots: dict[str, Image] = {}
    connection, turn_at = 0, 0.0
    while not stop.is_set():
        received = subscriber.receive_from(TURN_S)
        now, has_news = time.monotonic(), False
        if received:
            address, message = received
            site.apply(address, message, time.time())
            if isinstance(message, Image):
                snapshots[address] = message
            elif isinstance(message, Event):
                place = Place(message.device, message.camera)
                jpeg = _picture_for(message, snapshots.pop(address, None))
                if owners.claim(place, address) and isinstance(message, VisitEvent):
                    if jpeg:
                        if place not in mirror.pictured:
                            mirror.pictured.add(place)
                            outbox.hold(now + DISCOVERY_S)
                        outbox.add(topics.of(place, "picture"), jpeg, now)
                    payload = event_payload(message, has_picture=bool(jpeg))
                    outbox.add(topics.of(place, "event"), payload, now)
                    has_news = True
        if not broker.is_connected():
            outbox.drop_stale(now)
        elif has_news or now >= turn_at:
            turn_at = now + TURN_S
            if connection != broker.connections:
                connection = broker.connections
                mirror.start_over()
                outbox.hold(now + (RETURN_S if broker.was_away else 0))
            for letter in broker.receive():
                mirror.hear(letter)
                if letter == Letter(topics.birth, "online", retained=False):
                    outbox.held_until = now
            # States go first, so that an automation which an event starts reads fresh ones.
            cameras = {place: site.cameras[at, *place] for place, at in owners.addresses.items()}
            mirror.show(cameras, now)
            if now >= outbox.held_until:
                outbox.flush()
    outbox.flush()
    for place in owners.addresses:
        broker.publish(topics.of(place, "availability"), "offline", retain=True)


def _picture_for(event: Event, snapshot: Image | None) -> bytes | None:
    """Only an alert gets one: the picture of someone leaving could replace that of an alert."""
    if snapshot and isinstance(event, Identified | Stranger | Lingering):
        of = snapshot.header
        is_its_own = (of.camera, of.boot, of.track) == (event.camera, event.boot, event.face.track)
        if is_its_own and len(snapshot.jpeg) <= LARGEST_PICTURE_BYTES:
            return snapshot.jpeg
    return None


class _Owners:
    """Gives a camera's topics to one address, when devices at several use the same names."""

    def __init__(self, in_order: Sequence[str]) -> None:
        self.addresses: dict[Place, str] = {}
        self._in_order = in_order
        self._refused: set[tuple[Place, str]] = set()

    def claim(self, place: Place, address: str) -> bool:
        owner = self.addresses.setdefault(place, address)
        if owner != address and (place, address) not in self._refused:
            # By the order given rather than heard, so that each start has the same outcome.
            owner, refused = sorted((owner, address), key=self._in_order.index)
            self.addresses[place] = owner
            self._refused.add((place, refused))
            log.error(
                "Passing over %s/%s at %s, as %s has a camera with the same names: run one of "
                "them with another --device.",
                *place,
                refused,
                owner,
            )
        return owner == address


class _Outbox:
    """Events and pictures that wait for the broker, or for its other clients."""

    def __init__(self, broker: Broker) -> None:
        self.held_until = 0.0
        self._broker = broker
        self._waiting: deque[tuple[float, str, str | bytes]] = deque()

    def hold(self, until: float) -> None:
        self.held_until = max(self.held_until, until)

    def add(self, topic: str, payload: str | bytes, now: float) -> None:
        self._waiting.append((now, topic, payload))

    def drop_stale(self, now: float) -> None:
        while self._waiting and now - self._waiting[0][0] > STALE_S:
            self._waiting.popleft()

    def flush(self) -> None:
        while self._waiting and self._broker.publish(*self._waiting[0][1:]):
            self._waiting.popleft()
