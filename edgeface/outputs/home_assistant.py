"""What the bridge says over MQTT: topics, payloads, and Home Assistant's discovery messages."""

import json
import re
from dataclasses import dataclass
from typing import NamedTuple

from edgeface.errors import WrongCallError
from edgeface.events import Arrived, Identified, Left, Lingering, Stranger
from edgeface.events.site import Camera
from edgeface.text import LABEL_CHARACTERS

VisitEvent = Arrived | Identified | Stranger | Lingering | Left

EVENT_TYPES = ("arrived", "identified", "stranger", "lingering", "left", "corrected")
# States are not retained, so they are repeated for whoever has just subscribed.
REPEAT_S = 5.0
# Home Assistant gives a state up as unavailable after this long without a repetition.
EXPIRE_S = 30

# Home Assistant refuses a state of over 255 characters.
_WHO = "{{ (value_json.names | join(', ') or value_json.summary)[:255] }}"
_ENTITIES: dict[str, tuple[str, dict[str, str]]] = {
    "occupancy": (
        "binary_sensor",
        {
            "device_class": "occupancy",
            "value_template": "{{ 'ON' if value_json.faces else 'OFF' }}",
        },
    ),
    "stranger": (
        "binary_sensor",
        {
            "icon": "mdi:account-alert",
            "value_template": "{{ 'ON' if value_json.strangers else 'OFF' }}",
        },
    ),
    "faces": (
        "sensor",
        {
            "icon": "mdi:account-multiple",
            "state_class": "measurement",
            "value_template": "{{ value_json.faces }}",
        },
    ),
    "who": ("sensor", {"icon": "mdi:face-recognition", "value_template": _WHO}),
}


class Place(NamedTuple):
    """The two names by which MQTT knows a camera."""

    device: str
    camera: str


@dataclass(frozen=True, slots=True)
class Topics:
    """Only devices and cameras name topics: their names are safe there, and people's are not."""

    bridge: str
    prefix: str
    discovery_prefix: str

    def __post_init__(self) -> None:
        for prefix in (self.prefix, self.discovery_prefix):
            if not re.fullmatch(r"[\w-]+(/[\w-]+)*", prefix, re.ASCII):
                raise WrongCallError(f"{prefix!r} cannot start a topic: use letters, digits, _ - /")

    @property
    def availability(self) -> str:
        return f"{self.prefix}/bridge/{self.bridge}"

    @property
    def birth(self) -> str:
        """Where Home Assistant says `online` once it has subscribed."""
        return f"{self.discovery_prefix}/status"

    @property
    def followed(self) -> tuple[str, ...]:
        """What the bridge reads. The birth is last, as nothing retained there is waited for."""
        return f"{self.discovery_prefix}/event/+/+/config", f"{self.prefix}/+/+/removed", self.birth

    def of(self, place: Place, leaf: str) -> str:
        return f"{self.prefix}/{place.device}/{place.camera}/{leaf}"

    def config(self, place: Place, kind: str, entity: str) -> str:
        node = f"{self.prefix.replace('/', '_')}_{place.device}"
        return f"{self.discovery_prefix}/{kind}/{node}/{place.camera}_{entity}/config"

    def discovered_by(self, topic: str) -> Place | None:
        """The camera whose discovery topic this is. Its Visit entity stands for them all."""
        return _place_in(topic, self.config(_ANY_PLACE, "event", "visit"))

    def removed_by(self, topic: str) -> Place | None:
        return _place_in(topic, self.of(_ANY_PLACE, "removed"))


# Makes a topic into a pattern: no character of a prefix has a meaning in one.
_ANY_PLACE = Place(f"([{LABEL_CHARACTERS}]+)", f"([{LABEL_CHARACTERS}]+)")


def _place_in(topic: str, pattern: str) -> Place | None:
    match = re.fullmatch(pattern, topic)
    return Place(*match.groups()) if match else None


def discovery(topics: Topics, place: Place, *, with_picture: bool) -> dict[str, str]:
    """By topic, the messages that make a camera a device in Home Assistant. They name nobody."""
    identity = f"{topics.prefix}/{place.device}/{place.camera}"
    shared = {
        "availability": [
            {"topic": topics.availability},
            {"topic": topics.of(place, "availability")},
        ],
        "availability_mode": "all",
        "device": {
            "identifiers": [identity],
            "name": f"{place.device} {place.camera}",
            "manufacturer": "edgeface",
            "model": "Camera",
        },
        "origin": {"name": "edgeface"},
    }
    state = {"state_topic": topics.of(place, "state"), "expire_after": EXPIRE_S}
    entities = {name: (kind, state | fields) for name, (kind, fields) in _ENTITIES.items()}
    entities["who"][1]["json_attributes_topic"] = topics.of(place, "state")
    entities["visit"] = (
        "event",
        {"state_topic": topics.of(place, "event"), "event_types": EVENT_TYPES},
    )
    if with_picture:
        topic = topics.of(place, "picture")
        entities["picture"] = "image", {"image_topic": topic, "content_type": "image/jpeg"}
    return {
        topics.config(place, kind, name): json.dumps(
            {"name": name.capitalize(), "unique_id": f"{identity}/{name}"} | fields | shared
        )
        for name, (kind, fields) in entities.items()
    }


def state_payload(camera: Camera) -> str:
    visits = camera.visits.values()
    names = sorted({visit.name for visit in visits if visit.name})
    strangers = sum(visit.state == "stranger" for visit in visits)
    summary = "known" if names else "stranger" if strangers else "unsure" if visits else "nobody"
    state = {"faces": len(visits), "strangers": strangers, "names": names, "summary": summary}
    return json.dumps(state, ensure_ascii=False)


def event_payload(event: VisitEvent, *, has_picture: bool) -> str:
    fields: dict[str, object] = {"event_type": event.type, "time": event.time, "live": event.live}
    fields |= {"playback": event.playback, "picture": has_picture}
    fields |= event.face.model_dump(include={"track", "state", "name", "person", "score"})
    if isinstance(event, Left):
        fields |= {"duration": event.duration, "cause": event.cause}
        if event.cause == "corrected":
            # An automation that reads `name` must never get one that was withdrawn.
            fields |= {"event_type": "corrected", "wrong_name": event.face.name, "state": "unsure"}
            fields |= dict.fromkeys(("name", "person", "score"))
    return json.dumps(fields, ensure_ascii=False)
