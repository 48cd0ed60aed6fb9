"""Which of a camera's frames its pipeline gets, live or from a recording."""

import math
from collections.abc import Iterable, Iterator

from edgeface.media.backlog import PATIENCE_S
from edgeface.media.decoder import Packet
from edgeface.media.frame import Frame, Picture
from edgeface.media.sleeper import Skipped, Sleeper
from edgeface.runtime.pipeline import Pipeline
from edgeface.runtime.substream import Substream

# A camera that has fallen behind keeps this many seconds between frames: while a face awaits its
# verdict, and otherwise. Past a delay of `_FAR_BEHIND_S`, both grow with the delay.
_DECIDING_GAP_S, _DECIDED_GAP_S = 0.19, 0.38
_FAR_BEHIND_S = 4.0


class Watch:
    """The caller must put each frame through the pipeline before it asks for the next."""

    def __init__(self, pipeline: Pipeline, *, sleeps: bool = True) -> None:
        self._pipeline, self._sleeps = pipeline, sleeps
        self._sees_change = pipeline.lookout()
        self.sleeper = Sleeper(self._has_changed, self._is_wanted)
        self.substream = Substream(pipeline.lookout())
        self._last: Packet | None = None
        self._late_s, self._given_s, self._just_dropped = 0.0, -math.inf, False
        # The frames dealt with, the time of the last, and those left out for lack of time.
        self.frames, self.time_s, self.dropped = 0, 0.0, 0
        # The newest picture of a sleeping camera, for whoever wants to take it.
        self.glimpse: Frame | None = None

    def play(self, packets: Iterable[Packet]) -> Iterator[Frame]:
        for packet in packets:
            yield from self.feed(packet)
        yield from self.finish()

    def feed(self, packet: Packet, late_s: float = 0) -> Iterator[Frame]:
        """`late_s` is how long the packet has waited for its turn."""
        self._last, self._late_s = packet, late_s
        if self._may_sleep(packet):
            yield from self._count(self.sleeper.feed(packet, covered=self.substream.covers(packet)))
            if self._may_sleep(packet):
                return
            yield from self.wake()
        else:
            yield from self.wake(packet)

    def wake(self, packet: Packet | None = None) -> Iterator[Frame]:
        return self._count(self.sleeper.wake(packet))

    def finish(self) -> Iterator[Frame]:
        """The frames that are still held when a stream ends."""
        yield from self.wake()
        if last := self._last:
            self._last = None
            yield from self._count(frame for frame, _ in last.decoder.decode(None))

    def _may_sleep(self, packet: Packet) -> bool:
        return self._sleeps and self._pipeline.is_idle and not self.substream.wakes(packet)

    def _count(self, given: Iterable[Frame | Skipped]) -> Iterator[Frame]:
        for each in given:
            self.time_s = each.time_s
            if isinstance(each, Frame):
                self.frames, self._given_s = self.frames + 1, each.time_s
                yield each
            else:
                self.frames += each.frames
                # `frame` in events counts those that were watched, as `dropped` counts the rest.
                self._pipeline.pass_over(each.frames - self._just_dropped, each.time_s)
                self.dropped, self._just_dropped = self.dropped + self._just_dropped, False
                if each.picture:
                    self.glimpse = Frame(self._pipeline.framing.upright(each.picture), each.time_s)

    def _has_changed(self, picture: Picture, time_s: float) -> bool:
        if changed := self._sees_change(picture, time_s):
            self.substream.expect_change(time_s)
        return changed

    def _is_wanted(self, time_s: float) -> bool:
        pipeline = self._pipeline
        if self._sleeps and not pipeline.needs(time_s):
            return False
        if self._late_s > PATIENCE_S:
            gap_s = _DECIDING_GAP_S if pipeline.is_deciding else _DECIDED_GAP_S
            if 0 <= time_s - self._given_s < gap_s * max(1, self._late_s / _FAR_BEHIND_S):
                self._just_dropped = True
                return False
        return True
