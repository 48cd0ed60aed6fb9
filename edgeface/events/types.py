"""The events of the wire format, version 1."""

import time
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from edgeface.text import LABEL_CHARACTERS

State = Literal["known", "stranger", "unsure"]
Reason = Literal["pending", "small", "dark", "blurred", "turned", "covered", "ambiguous"]
Cause = Literal["gone", "corrected", "offline", "ended", "model"]

LABEL_PATTERN = f"^[{LABEL_CHARACTERS}]+$"
Label = Annotated[str, Field(pattern=LABEL_PATTERN)]


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        protected_namespaces=(),
        json_schema_serialization_defaults_required=True,
    )

    def to_json(self) -> str:
        return self.model_dump_json()


class Face(Record):
    """A face in a still, in the picture's pixels."""

    state: State
    person: str | None = None
    name: str | None = None
    score: float | None = None
    # Text rather than Reason, since a newer device may give reasons that we do not know.
    reason: str | None = None
    box: tuple[int, int, int, int]
    eyes: tuple[tuple[float, float], tuple[float, float]]


class TrackedFace(Face):
    """A face that a camera has followed since a time."""

    track: int
    since: float


class BaseEvent(Record):
    v: Literal[1] = 1
    type: str
    device: Label
    camera: Label
    boot: str
    seq: int
    frame: int
    live: bool
    time: float

    @property
    def topic(self) -> str:
        return f"edgeface/{self.type}/{self.camera}/"

    def age_s(self) -> float | None:
        """Seconds since capture, if the two machines' clocks agree. None in a replay."""
        return time.time() - self.time if self.live else None


class Arrived(BaseEvent):
    """A face has appeared."""

    type: Literal["arrived"] = "arrived"
    face: TrackedFace
    replaces: int | None = None


class Identified(BaseEvent):
    """The evidence names a track. Sent at most once for it."""

    type: Literal["identified"] = "identified"
    face: TrackedFace


class Stranger(BaseEvent):
    """Enough good views of a track match nobody. Sent at most once for it."""

    type: Literal["stranger"] = "stranger"
    face: TrackedFace


class Left(BaseEvent):
    """A track has ended. Its face carries the verdict on the whole visit."""

    type: Literal["left"] = "left"
    face: TrackedFace
    duration: float
    cause: str


class Faces(BaseEvent):
    """Where everyone in view is."""

    type: Literal["faces"] = "faces"
    faces: tuple[TrackedFace, ...]
    width: int
    height: int


class Status(BaseEvent):
    """A camera's health and all its open tracks."""

    type: Literal["status"] = "status"
    online: bool
    reason: str | None = None
    fps: float
    dropped: int
    faces: tuple[TrackedFace, ...]
    seqs: dict[str, int]
    model: str
    model_error: str | None = None


Event = Arrived | Identified | Stranger | Left | Faces | Status
