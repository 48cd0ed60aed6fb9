"""One camera of a run: its frames in, and its events, health and pictures out."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from edgeface.events.types import Event, TrackedFace
from edgeface.media.frame import Frame, Picture
from edgeface.runtime.frame_reader import FrameReader, reason_for
from edgeface.runtime.jpegs import PREVIEW_PERIOD_S, Jpeg, Snapshots, preview
from edgeface.runtime.model_watch import ModelWatch
from edgeface.runtime.open_visits import STOPPED
from edgeface.runtime.pipeline import Pipeline

log = logging.getLogger(__name__)

STATUS_PERIOD_S = 1.0
# Seconds without a frame after which any source is offline. It is a second longer than a network
# camera's own timeout, whose reason is the more exact.
STALL_S = 6.0
_CONNECTING = "connecting"


class Worker:
    """Has a thread of its own, so that the system shares the cores fairly between cameras."""

    def __init__(
        self,
        name: str,
        reader: FrameReader,
        pipeline: Pipeline,
        models: ModelWatch,
        send: Callable[[str, Sequence[Event | Jpeg]], None],
        snapshots: Snapshots | None,
    ) -> None:
        self.name, self.reader = name, reader
        self._pipeline, self._models, self._send = pipeline, models, send
        self._snapshots = snapshots
        self._model, self._model_error = models.model, models.error
        self._reason: str | None = _CONNECTING
        self._logged: str | None = None
        self._stopping = self._status_wanted = self._greeting = False
        self._last_frame_at = self._beat_at = self._preview_at = 0.0
        self._frames, self._fps = 0, 0.0
        self.thread = threading.Thread(target=self._run, name=f"edgeface-{name}", daemon=True)
        self.failure: str | None = None
        # Set by the runner's thread, and the newest frame for it if it asks.
        self.wants_preview = self.wants_frame = False
        self.frame: tuple[Picture, tuple[TrackedFace, ...]] | None = None

    def request_status(self) -> None:
        # Within its first second, a camera is about to have something better to say.
        if self._reason != _CONNECTING:
            self._greeting = self._status_wanted = True
            self.reader.wake()

    def stop(self) -> None:
        self._stopping = True
        self.reader.stop()

    def _run(self) -> None:
        self._last_frame_at = self._beat_at = time.monotonic()
        try:
            while not (self._stopping or self.reader.is_drained()):
                self._step()
            self.failure = self.reader.damage
        except Exception as error:  # Not even its visits can be closed; the others carry on.
            self.failure = reason_for(error)
        self.reader.stop()
        if self.failure:
            log.error("%s: %s", self.name, self.failure)
        self._reason = self.failure or (STOPPED if self._stopping else "ended")
        try:
            self._publish(self._pipeline.flush("ended"))
        finally:
            self._send_status()

    def _step(self) -> None:
        taken = self.reader.take(self._beat_at + STATUS_PERIOD_S - time.monotonic())
        now = time.monotonic()
        model, model_error = self._models.model, self._models.error
        # The `left` events of a swap come with a frame, and no status may run ahead of them.
        if model is not self._model and (taken or self._reason is not None):
            self._pipeline.set_model(model)
            self._model, self._status_wanted = model, True
        if model_error != self._model_error:
            self._model_error, self._status_wanted = model_error, True
        if isinstance(taken, Frame):
            self._last_frame_at = now
            self._process(taken)
        elif taken:
            self._go_offline(taken)
        elif now - self._last_frame_at > STALL_S and self._reason in (None, _CONNECTING):
            self._go_offline(f"no frames for {STALL_S:.0f} s: check the camera")
        if now >= self._beat_at + STATUS_PERIOD_S:
            self._fps = self._frames / (now - self._beat_at)
            self._frames, self._beat_at, self._status_wanted = 0, now, True
        if self._status_wanted:
            self._send_status()

    def _process(self, frame: Frame) -> None:
        events = []
        try:
            events = self._pipeline.process(frame.picture, frame.time_s)
            if self._snapshots:
                self._snapshots.consider(self._pipeline, frame.time_s)
        except Exception as error:
            log.debug("%s failed on a frame", self.name, exc_info=True)
            self._publish(events)
            self._go_offline(f"a frame could not be processed ({reason_for(error)})")
            return
        self.reader.pace(frame, attentive=self._pipeline.is_deciding)
        self._publish(events)
        self._frames += 1
        if self._reason is not None:
            if self._logged:
                log.info("%s is online.", self.name)
            self._reason, self._logged, self._status_wanted = None, None, True
        if self.wants_frame:
            self.frame = self._pipeline.picture, self._pipeline.faces
        if self.wants_preview and self._last_frame_at - self._preview_at >= PREVIEW_PERIOD_S:
            self._preview_at = self._last_frame_at
            self._send(self.name, [preview(self._pipeline.picture, frame.time_s)])

    def _go_offline(self, reason: str) -> None:
        self._publish(self._pipeline.flush("offline"))
        if reason != self._logged:
            log.warning("%s is offline, and will be tried again: %s", self.name, reason)
            self._status_wanted = True
        self._reason = self._logged = reason

    def _publish(self, events: list[Event]) -> None:
        if events:
            self._send(
                self.name, list(self._snapshots.interleave(events)) if self._snapshots else events
            )

    def _send_status(self) -> None:
        self._status_wanted, online = False, self._reason is None
        status = self._pipeline.status(
            time.time(),
            online=online,
            reason=self._reason,
            fps=round(self._fps, 1) if online else 0.0,
            dropped=self.reader.dropped,
            model_error=self._model_error,
        )
        greeting, self._greeting = self._greeting, False
        faces = self._snapshots.of_open_visits() if greeting and self._snapshots else []
        self._send(self.name, [status, *faces])
