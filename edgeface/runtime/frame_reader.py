"""A source, read without pause on a thread of its own, and reconnected when it fails."""

import threading
import time
from collections import deque
from collections.abc import Generator

from edgeface.errors import EdgefaceError
from edgeface.media.clip import DamagedClipError
from edgeface.media.decoder import Hurry
from edgeface.media.frame import Frame, check_frame_size
from edgeface.media.source import Source, as_frame

# Seconds that a frame may wait for its turn. Networks deliver frames in bunches and a new face
# costs a few frames' work, neither of which is overload: eight cameras that all find a face at once
# hold a frame up for 0.2 s on two cores.
PATIENCE_S = 0.4
# Past that, only the newest frame is kept, until none has been dropped for this many seconds.
_OVERLOAD_S = 1.0
# A camera with no face to decide on then decodes only its keyframes, for this much longer.
_HURRY_S = 0.5
# Frames that may wait, which bounds memory behind a source that does not pace itself.
_MOST_WAITING = 12
# Seconds between attempts to connect: the first pause, which doubles, and the longest.
FIRST_PAUSE_S = 0.25
LONGEST_PAUSE_S = 5.0
# Seconds that a connection must last for its failure to count as a new one.
_STEADY_S = 5.0


def reason_for(error: Exception) -> str:
    """One line on an error of ours, or of anyone's code."""
    text = " ".join(str(error).split())
    return text if isinstance(error, EdgefaceError) else f"{type(error).__name__}: {text}"


class FrameReader:
    """The public attributes are for one other thread to read."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._waiting: deque[tuple[Frame, float]] = deque()
        self._changed = threading.Condition()
        self._woken = False
        self._stopped = threading.Event()
        self._skipped, self._overloaded_until = 0, 0.0
        self._outage: str | None = None
        self._hurry: Hurry = getattr(source, "hurry", None) or Hurry()
        self._hurry_until = 0.0
        # A daemon, since nothing can interrupt a stalled driver or a host's source.
        self.thread = threading.Thread(target=self._read, daemon=True)
        self.ended = False
        self.damage: str | None = None

    @property
    def dropped(self) -> int:
        return self._skipped + self._hurry.dropped + int(getattr(self._source, "dropped", 0))

    def take(self, timeout_s: float) -> Frame | str | None:
        """The next frame, or why the source went offline, or None on a timeout or `wake`."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._outage or self._woken, timeout_s)
            self._woken = False
            self._skip_if_late()
            if self._waiting:
                return self._waiting.popleft()[0]
            outage, self._outage = self._outage, None
            return outage

    def pace(self, frame: Frame, *, attentive: bool) -> None:
        """Under overload, decoding is kept for the cameras that have a face to decide on."""
        now = time.monotonic()
        if now < self._overloaded_until or time.time() - frame.time_s > PATIENCE_S:
            self._hurry_until = now + _HURRY_S
        self._hurry.on = now < self._hurry_until and not attentive

    def is_drained(self) -> bool:
        return self.ended and not self._waiting

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self._changed.notify()

    def stop(self) -> None:
        self._stopped.set()
        self.wake()

    def _skip_if_late(self) -> None:
        waiting, now = self._waiting, time.monotonic()
        if len(waiting) > 1 and (
            now < self._overloaded_until
            or now - waiting[0][1] > PATIENCE_S
            or len(waiting) > _MOST_WAITING
        ):
            self._overloaded_until = now + _OVERLOAD_S
            while len(waiting) > 1:
                waiting.popleft()
                self._skipped += 1

    def _read(self) -> None:
        pause_s = FIRST_PAUSE_S
        while not self._stopped.is_set():
            began = time.monotonic()
            try:
                self._read_connection()
                break
            except DamagedClipError as error:
                self.damage = str(error)
                break
            except Exception as error:
                with self._changed:
                    self._outage = reason_for(error)
                    self._changed.notify()
            if time.monotonic() - began > _STEADY_S:
                pause_s = FIRST_PAUSE_S
            self._stopped.wait(pause_s)
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
        self.ended = True
        self.wake()

    def _read_connection(self) -> None:
        frames = self._source.frames()
        try:
            for given in frames:
                if self._stopped.is_set():
                    return
                frame = as_frame(given)
                check_frame_size(frame.picture.width, frame.picture.height)
                with self._changed:
                    self._waiting.append((frame, time.monotonic()))
                    self._outage = None
                    self._skip_if_late()
                    self._changed.notify()
        finally:
            if isinstance(frames, Generator):
                frames.close()
