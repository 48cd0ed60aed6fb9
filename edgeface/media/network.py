"""Cameras on the network."""

import time
from collections.abc import Generator
from contextlib import closing

from av.container import InputContainer

from edgeface.errors import EdgefaceError
from edgeface.media.backlog import Backlog
from edgeface.media.connection import Connector, explain
from edgeface.media.decoder import Decoder, Hurry
from edgeface.media.frame import Frame

# Seconds of packets without a picture. Cameras' "smart" codecs leave up to 20 s between keyframes.
_NO_PICTURE_S = 30.0
# Seconds between requests for a snapshot: the 5 frames a second that name a passer-by.
_POLL_S = 0.2
# Frames after which live MP4 is opened afresh, two hours or so: FFmpeg keeps an index of them all,
# measured at 130 bytes each.
_MOST_MP4_FRAMES = 200_000


class NetworkCamera:
    """The URL of a stream, or of a snapshot to ask for again and again."""

    def __init__(self, url: str) -> None:
        self._connector = Connector(url)
        self.dropped = 0
        self.hurry = Hurry()

    def frames(self) -> Generator[Frame, None, None]:
        while True:
            next_poll_at = time.monotonic() + _POLL_S
            yield from self._play(self._connector.open())
            time.sleep(max(0, next_poll_at - time.monotonic()))

    def _play(self, container: InputContainer) -> Generator[Frame, None, None]:
        """The frames of one answer. It returns if the camera is to be asked again."""
        over_http, is_mp4 = container.name.startswith("http"), "mp4" in container.format.name
        try:
            decoder = Decoder(container, self.hurry)
            # It would arrive as fast as the network goes, and then again for ever.
            if over_http and _is_recording(container, decoder):
                raise EdgefaceError("this URL is a recording: download it, and give the file")
        except EdgefaceError:
            container.close()
            raise
        pictures, deadline = 0, time.monotonic() + _NO_PICTURE_S
        with closing(Backlog(container, decoder, self._count_dropped)) as backlog:
            while taken := backlog.take(deadline - time.monotonic()):
                packet, time_s = taken
                for picture, _ in decoder.decode(packet):
                    yield Frame(picture, time_s)
                    pictures, deadline = pictures + 1, time.monotonic() + _NO_PICTURE_S
                if is_mp4 and pictures >= _MOST_MP4_FRAMES:
                    return
        if not (over_http and pictures == 1 and isinstance(backlog.end, EOFError)):
            raise explain(backlog.end or EOFError())

    def _count_dropped(self, frames: int) -> None:
        self.dropped += frames


def _is_recording(container: InputContainer, decoder: Decoder) -> bool:
    # Live MP4 has a duration too, its first fragment's, but no size and no frames in its header.
    live_mp4 = "mp4" in container.format.name and not container.size and not decoder.stream.frames
    return bool(container.duration) and not live_mp4
