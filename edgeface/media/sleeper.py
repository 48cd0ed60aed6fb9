"""Leaving the packets of a quiet scene undecoded, without missing what happens in it."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from edgeface.media.decoder import Packet
from edgeface.media.frame import Frame, Picture

# Seconds between looks at the scene. Whoever is in view for this long shows in one of them.
LOOK_S = 1.0
# Timestamps are rounded, and cameras space their keyframes a little unevenly.
_ROUNDING_S, _UNEVEN_S = 0.002, 0.045
# Seconds after which one frame is given out anyway, to be searched for a face that never moves.
_REFRESH_S = 30.0
# While a substream keeps watch: the seconds that can always be gone back, and the seconds between
# looks at this stream, which check on the substream.
_GO_BACK_S, CHECK_S = 3.0, 4.0
# What may be held. Past either limit, the oldest packets are decoded. The time bounds the delay
# on waking.
MOST_HELD_BYTES, _MOST_HELD_S = 16_000_000, 10.0


class Skipped(NamedTuple):
    """Frames that were not given out, up to this time, and the picture that vouched for them."""

    frames: int
    time_s: float
    picture: Picture | None = None


class Sleeper:
    """Holds each packet for up to a second.

    If a keyframe comes in that time and shows no change, the packets before it are skipped.
    Otherwise they are decoded in order, so that no frame of a change is lost.
    """

    def __init__(
        self, has_changed: Callable[[Picture, float], bool], is_wanted: Callable[[float], bool]
    ) -> None:
        """Both are given a frame's time. A frame that is not wanted is decoded only if need be."""
        self._has_changed, self._is_wanted = has_changed, is_wanted
        self._held: deque[Packet] = deque()
        self.held_bytes = 0
        self._changed = True
        # Timestamps: of the newest picture, of the last look, and of the last frame given out.
        self._seen_s = self._looked_s = self._given_s = -math.inf
        self._unexamined: Frame | None = None

    def feed(self, packet: Packet, *, covered: bool = False) -> Iterator[Frame | Skipped]:
        """`covered` says that a substream has shown no change up to now."""
        self._hold(packet)
        if not packet.may_be_skipped:
            yield from self.wake()
        while self._held:
            if self._changed or self.held_bytes > MOST_HELD_BYTES:
                yield from self._release()
            elif abs(packet.stamp_s - self._seen_s) < LOOK_S - _ROUNDING_S:
                return
            elif covered and packet.is_keyframe and self._is_due(packet.stamp_s, CHECK_S):
                if picture := self._glance(packet):
                    yield Skipped(0, self._held[0].time_s, picture)
            elif covered and (key := self._keyframe_by(packet.stamp_s - _GO_BACK_S)):
                yield self._skip_to(key, None)
            elif covered and 0 < packet.stamp_s - self._seen_s < _MOST_HELD_S:
                return
            elif key := self._keyframe_by(self._seen_s + LOOK_S + _UNEVEN_S):
                if picture := self._glance(key):
                    yield self._skip_to(key, picture)
            else:
                yield from self._release()

    def wake(self, packet: Packet | None = None) -> Iterator[Frame | Skipped]:
        """Decode all that is held, and then this packet."""
        if packet:
            self._hold(packet)
        while self._held:
            yield from self._release()

    def _keyframe_by(self, latest_s: float) -> Packet | None:
        keys = (p for p in reversed(self._held) if self._seen_s < p.stamp_s <= latest_s)
        return next((packet for packet in keys if packet.is_keyframe), None)

    def _is_due(self, stamp_s: float, period_s: float) -> bool:
        """Frames that were held lie before the last look. Any earlier, and the clock restarted."""
        return not -2 * _MOST_HELD_S < stamp_s - self._looked_s <= period_s - _UNEVEN_S

    def _glance(self, key: Packet) -> Picture | None:
        """The keyframe's picture, if nothing has changed in it or in the last decoded frame."""
        last, self._unexamined, self._looked_s = self._unexamined, None, key.stamp_s
        changed = last is not None and self._has_changed(last.picture, last.time_s)
        picture = None if changed else key.decoder.glance(key)
        self._changed = picture is None or self._has_changed(picture, key.time_s)
        return None if self._changed else picture

    def _skip_to(self, key: Packet, picture: Picture | None) -> Skipped:
        frames = 0
        while self._held[0] is not key:
            self._pop()
            frames += 1
        key.decoder.restart(key)
        self._seen_s, self._unexamined = key.stamp_s, None
        if key.stamp_s - self._given_s >= _REFRESH_S:
            self._changed, self._looked_s = True, -math.inf
        return Skipped(frames, key.time_s, picture)

    def _release(self) -> Iterator[Frame | Skipped]:
        packet = self._pop()
        if packet.decoder.has_stills and not self._is_wanted(packet.time_s):
            yield Skipped(1, packet.time_s)
            return
        for frame, stamp_s in packet.decoder.decode(packet):
            self._seen_s = self._given_s = packet.stamp_s if stamp_s is None else stamp_s
            self._unexamined = frame
            if self._is_due(self._seen_s, LOOK_S):
                self._unexamined, self._looked_s = None, self._seen_s
                self._changed = self._has_changed(frame.picture, frame.time_s)
            yield frame if self._is_wanted(frame.time_s) else Skipped(1, frame.time_s)

    def _hold(self, packet: Packet) -> None:
        self._held.append(packet)
        self.held_bytes += packet.data.size

    def _pop(self) -> Packet:
        packet = self._held.popleft()
        self.held_bytes -= packet.data.size
        return packet
