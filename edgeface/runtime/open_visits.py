"""What a camera still owes its subscribers, for a stop that cannot wait for its frame to end."""

import time
from collections import Counter
from typing import Any

from edgeface.events.types import Arrived, Event, Faces, Left, Status, TrackedFace
from edgeface.model.model import Model

STOPPED = "stopped"


class OpenVisits:
    """Follows the events that were delivered, so it needs nothing from the camera's own thread."""

    def __init__(self, device: str, camera: str, boot: str) -> None:
        self._address = {"device": device, "camera": camera, "boot": boot, "live": True}
        self._seqs: Counter[str] = Counter()
        self._frame, self._time_s = 0, 0.0
        self._status: Status | None = None
        # By track, the face as it was last reported, and the time of that frame.
        self._open: dict[int, tuple[TrackedFace, float]] = {}

    def follow(self, event: Event) -> None:
        self._seqs[event.type], self._frame = event.seq, event.frame
        if isinstance(event, Status):
            self._status = event
            return
        self._time_s = event.time
        if isinstance(event, Left):
            self._open.pop(event.face.track, None)
            return
        for face in event.faces if isinstance(event, Faces) else [event.face]:
            if isinstance(event, Arrived) or face.track in self._open:
                self._open[face.track] = face, event.time

    def end(self, model: Model, dropped: int) -> list[Event]:
        """A `left` for each open visit and the last `status`, unless the camera has sent those."""
        if self._status and self._status.reason == STOPPED:
            return []
        events: list[Event] = [
            Left(
                **self._header("left", self._time_s),
                face=face,
                duration=round(seen_s - face.since, 3),
                cause="ended",
            )
            for face, seen_s in self._open.values()
        ]
        status = Status(
            **self._header("status", time.time()),
            online=False,
            reason=STOPPED,
            fps=0,
            dropped=dropped,
            faces=(),
            seqs=dict(self._seqs),
            model=model.id,
            model_file=model.file_id,
        )
        return [*events, status]

    def _header(self, kind: str, time_s: float) -> dict[str, Any]:
        self._seqs[kind] += 1
        return self._address | {"seq": self._seqs[kind], "frame": self._frame, "time": time_s}
