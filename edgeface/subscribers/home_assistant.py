"""What the bridge says over MQTT: topics, payloads, and Home Assistant's discovery messages."""

import json
import re
from dataclasses import dataclass

from edgeface.errors import WrongCallError
from edgeface.events import Arrived, Identified, Left, Stranger
from edgeface.subscribers.site import Camera

EVENT_TYPES = ("arrived", "identified", "stranger", "left", "corrected")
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

    def of(self, camera: Camera, leaf: str) -> str:
        return f"{self.prefix}/{camera.device}/{camera.name}/{leaf}"


def discovery(topics: Topics, camera: Camera) -> dict[str, str]:
    """By topic, the messages that make a camera a device in Home Assistant. They name nobody."""
    identity = f"{topics.prefix}/{camera.device}/{camera.name}"
    shared = {
        "availability": [
            {"topic": topics.availability},
            {"topic": topics.of(camera, "availability")},
        ],
        "availability_mode": "all",
        "device": {
            "identifiers": [identity],
            "name": f"{camera.device} {camera.name}",
            "manufacturer": "edgeface",
            "model": "Camera",
        },
        "origin": {"name": "edgeface"},
    }
    state = {"state_topic": topics.of(camera, "state"), "expire_after": EXPIRE_S}
    entities = {name: (kind, state | fields) for name, (kind, fields) in _ENTITIES.items()}
    entities["who"][1]["json_attributes_topic"] = topics.of(camera, "state")
    entities["visit"] = (
        "event",
        {"state_topic": topics.of(camera, "event"), "event_types": EVENT_TYPES},
    )
    node = f"{topics.prefix.replace('/', '_')}_{camera.device}"
    return {
        f"{topics.discovery_prefix}/{kind}/{node}/{camera.name}_{name}/config": json.dumps(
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


def event_payload(event: Arrived | Identified | Stranger | Left) -> str:
    fields: dict[str, object] = {"event_type": event.type, "time": event.time, "live": event.live}
    fields |= event.face.model_dump(include={"track", "state", "name", "person", "score"})
    if isinstance(event, Left):
        fields |= {"duration": event.duration, "cause": event.cause}
        if event.cause == "corrected":
            # An automation that reads `name` must never get one that was withdrawn.
            fields |= {"event_type": "corrected", "wrong_name": event.face.name, "state": "unsure"}
            fields |= dict.fromkeys(("name", "person", "score"))
    return json.dumps(fields, ensure_ascii=False)
