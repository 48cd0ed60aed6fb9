"""Cameras on HTTP that send no MJPEG: one of snapshots, and one of fragmented MP4."""

import base64
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from io import BytesIO
from pathlib import Path

import av

from tools.support.rig.http_server import QuietHandler, serving


@contextmanager
def web_camera(
    answer: Callable[[], bytes | Iterator[bytes]], *, login: str | None = None
) -> Iterator[int]:
    """Gives the port. Bytes are sent with their length, and an iterator's parts in chunks."""
    token = login and f"Basic {base64.b64encode(login.encode()).decode()}"

    class Handler(QuietHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:  # noqa: N802
            if token and self.headers["Authorization"] != token:
                self._head(401, {"WWW-Authenticate": 'Basic realm="camera"'})
            elif isinstance(body := answer(), bytes):
                self._head(200, {"Content-Length": str(len(body))})
                self.wfile.write(body)
            else:
                self._head(200, {"Transfer-Encoding": "chunked"})
                with suppress(OSError):
                    for part in itertools.chain(filter(None, body), [b""]):
                        self.wfile.write(b"%x\r\n%b\r\n" % (len(part), part))

        def _head(self, status: int, headers: dict[str, str]) -> None:
            self.send_response(status)
            for header, value in (headers | {"Connection": "close"}).items():
                self.send_header(header, value)
            self.end_headers()

    with serving(Handler) as port:
        yield port


def live_mp4(clip: Path, fps: int, flags: Sequence[str]) -> Iterator[bytes]:
    """A clip from `scene.record`, in an endless loop at its own pace. The flags are FFmpeg's."""
    written, options = BytesIO(), {"movflags": "+".join(flags), "flush_packets": "1"}
    with av.open(str(clip)) as source, av.open(written, "w", "mp4", options) as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux() if packet.size]
        began, sent = time.monotonic(), 0
        for number, (content, is_keyframe) in enumerate(itertools.cycle(packets)):
            time.sleep(max(0, began + number / fps - time.monotonic()))
            packet = av.Packet(content)
            packet.stream, packet.is_keyframe, packet.duration = stream, is_keyframe, 1
            packet.time_base, packet.pts, packet.dts = Fraction(1, fps), number, number
            output.mux(packet)
            yield (part := written.getvalue()[sent:])
            sent += len(part)
