"""A network camera's packets, between their arrival and the decoder."""

import threading
import time
from collections import deque
from collections.abc import Callable

from av.container import InputContainer

from edgeface.errors import EdgefaceError
from edgeface.media.connection import has_timed_out
from edgeface.media.decoder import Decoder, Packet

# Seconds that decoding may lag before it skips to a keyframe in hand, and before it gives up on
# all that it holds to wait for one. The second leaves the camera blind for a while, so it is long.
_SKIP_LAG_S = 0.4
_GIVE_UP_LAG_S = 2.0
# Formats that deliver a second or more of frames at once, as one fragment.
_FRAGMENTED = {"mp4", "hls"}
# Seconds within which a fragment's packets arrive, and the share of its length in which it is
# played, so that it is over before the next one comes.
_FRAGMENT_SPREAD_S = 0.2
_FRAGMENT_PACE = 0.9


class Backlog:
    """Packets that wait for the decoder, with their times of arrival.

    They are read by a thread of their own. Left in the socket, they would age unseen whenever
    decoding is slower than the camera.
    """

    def __init__(
        self, container: InputContainer, decoder: Decoder, count_dropped: Callable[[int], None]
    ) -> None:
        self._count_dropped = count_dropped
        self._fragmented = not _FRAGMENTED.isdisjoint(container.format.name.split(","))
        self._packets: deque[tuple[Packet, float]] = deque()
        self._changed = threading.Condition()
        self._awaits_keyframe = self._closed = False
        self._due_at = 0.0
        # Why no more packets will come. Its text may hold the password.
        self.end: Exception | None = None
        threading.Thread(target=self._fill, args=(container, decoder), daemon=True).start()

    def take(self, timeout_s: float) -> tuple[Packet, float] | None:
        """The next packet and its time, or None after the last."""
        with self._changed:
            self._changed.wait_for(lambda: self._packets or self.end, timeout_s)
            if timeout_s > 0 and self._packets:
                packet, arrival_s = self._packets.popleft()
                return packet, self._pace(packet, arrival_s) if self._fragmented else arrival_s
            if self.end:
                return None
        raise EdgefaceError(
            "the stream has no picture that can be decoded: set the camera to H.264 or MJPEG"
        )

    def close(self) -> None:
        self._closed = True

    def _pace(self, packet: Packet, arrival_s: float) -> float:
        """Wait for a frame's turn. A newer fragment ends the wait, so lag cannot build up."""
        self._changed.wait_for(
            lambda: self._packets and self._packets[-1][1] - arrival_s > _FRAGMENT_SPREAD_S,
            self._due_at - time.monotonic(),
        )
        length_s = float((packet.duration or 0) * packet.time_base)
        self._due_at = time.monotonic() + _FRAGMENT_PACE * min(length_s, 1.0)
        return time.time()

    def _fill(self, container: InputContainer, decoder: Decoder) -> None:
        end: Exception = EOFError()
        heard_at = time.monotonic()
        try:
            for packet in container.demux():
                # On a timeout, FFmpeg first hands over the stale frame that its parser holds.
                if self._closed or has_timed_out(heard_at):
                    break
                if decoder.takes(packet):
                    heard_at = time.monotonic()
                    self._put(packet, time.time())
        except Exception as error:
            end = error
        with self._changed:
            self.end = TimeoutError() if has_timed_out(heard_at) else end
            self._changed.notify()
        container.close()

    def _put(self, packet: Packet, now_s: float) -> None:
        with self._changed:
            patience_s = _SKIP_LAG_S if packet.is_keyframe else _GIVE_UP_LAG_S
            if self._packets and now_s - self._packets[0][1] > patience_s:
                self._count_dropped(len(self._packets))
                self._packets.clear()
                self._awaits_keyframe = True
            self._awaits_keyframe &= not packet.is_keyframe
            if self._awaits_keyframe:
                self._count_dropped(1)
            else:
                self._packets.append((packet, now_s))
                self._changed.notify()
