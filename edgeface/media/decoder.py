"""The video of an open container, decoded on the calling thread, stepping over damage."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import av
from av.container import InputContainer

from edgeface.errors import EdgefaceError
from edgeface.media.decoded import PictureMaker
from edgeface.media.frame import MAX_FRAME_SIDE, Picture, check_frame_size

Packet: TypeAlias = "av.Packet[Any]"

# Stops FFmpeg from allocating a frame far past the limit, and from starting threads to probe it.
DECODER_OPTIONS = {"max_pixels": str(2 * MAX_FRAME_SIDE**2), "threads": "1"}
# For `av.open`, since a tag need not be UTF-8. From release 19 PyAV allows that unasked.
ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)


# Packets that may be held back in a hurry, so that rare keyframes cannot blind a camera for long.
_MOST_HELD = 30


@dataclass(slots=True)
class Hurry:
    """While it is on, a decoder does only what it must. It counts the frames that it leaves out."""

    on: bool = False
    dropped: int = 0


class Decoder:
    """Raises EdgefaceError with a message that follows the source's name."""

    def __init__(self, container: InputContainer, hurry: Hurry | None = None) -> None:
        # A song's cover is a video stream to FFmpeg.
        videos = [
            stream
            for stream in container.streams.video
            if not stream.disposition & av.stream.Disposition.attached_pic
        ]
        if not videos:
            raise EdgefaceError("it holds no video: give a recording or a camera's stream")
        self.stream = videos[0]
        if self.stream.codec_context is None:
            raise EdgefaceError("its video is in an unknown format: use H.264, H.265 or MJPEG")
        check_frame_size(self.stream.codec_context.width, self.stream.codec_context.height)
        # These outlive the container, which another thread may close.
        self._codec, self._tick_s = self.stream.codec_context, self.stream.time_base
        self._aspect = self.stream.sample_aspect_ratio
        self._picture = PictureMaker()
        # Threads would cost more CPU in all, and each would hold a live frame back.
        self._codec.options = dict(DECODER_OPTIONS)
        self._codec.thread_count = 1
        self.faults = 0
        self._hurry = hurry or Hurry()
        self._held: list[Packet] = []

    def takes(self, packet: Packet) -> bool:
        # An empty packet would tell the decoder that the stream has ended.
        return bool(packet.size) and packet.stream is self.stream

    def decode(self, packet: "Packet | None") -> Iterator[tuple[Picture, float | None]]:
        """The pictures that a packet completes, with their timestamps in seconds. None flushes."""
        if packet and self._holds(packet):
            return
        try:
            # Their pictures are out of date, but the next is predicted from them.
            while self._held:
                self._codec.decode(self._held.pop(0))
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.faults += 1
            return
        for frame in frames:
            check_frame_size(frame.width, frame.height)
            self.faults += frame.is_corrupt
            aspect = float(self._aspect or self._codec.sample_aspect_ratio or 1)
            stamp, tick_s = frame.best_effort_timestamp, self._tick_s
            yield (
                self._picture(frame, aspect),
                float(stamp * tick_s) if tick_s and stamp is not None else None,
            )

    def _holds(self, packet: Packet) -> bool:
        """In a hurry, keep a packet undecoded: the next keyframe may make it needless."""
        if packet.is_keyframe:
            self._held.clear()
        # Where frames are reordered, a keyframe would only come out after later ones.
        elif self._hurry.on and len(self._held) < _MOST_HELD and not self._codec.has_b_frames:
            self._held.append(packet)
            self._hurry.dropped += 1
            return True
        return False
