"""An RTSP camera with the faults of cheap and sleepy ones. It sends its video over UDP alone."""

import itertools
import re
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av

_DESCRIPTION = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
# Bytes of a UDP packet on loopback: room for any small frame, so none has to be split.
_LARGEST_UNIT = 60_000
_RTP_TICKS_A_SECOND = 90_000


@dataclass
class Quirks:
    """They may be changed while the camera runs."""

    # The status line and headers with which it meets a request for TCP.
    tcp_reply: str = "461 Unsupported Transport"
    # The request that is slow to be served, and how slow.
    slow_verb: str = "DESCRIBE"
    delay_s: float = 0


@contextmanager
def quirky_rtsp_camera(clip: Path, fps: int, quirks: Quirks) -> Iterator[int]:
    """Plays a `.h264` clip from `scene.record` in a loop, at any path. Gives the port."""
    with av.open(str(clip)) as source:
        frames = [re.split(b"\0{2,3}\1", bytes(each))[1:] for each in source.demux() if each.size]
    assert all(len(unit) < _LARGEST_UNIT for units in frames for unit in units)
    closed = threading.Event()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as video:
                video.bind(("127.0.0.1", 0))
                while request := self._request():
                    if request.startswith(quirks.slow_verb):
                        closed.wait(quirks.delay_s)
                    self._reply(request, video)
                    if request.startswith("PLAY"):
                        self._play(video)
                        break

        def _request(self) -> str:
            return b"".join(itertools.takewhile(lambda line: line != b"\r\n", self.rfile)).decode()

        def _reply(self, request: str, video: socket.socket) -> None:
            head, body = "200 OK", _DESCRIPTION if request.startswith("DESCRIBE") else ""
            if ports := re.search(r"client_port=(\d+)-\d+", request):
                video.connect(("127.0.0.1", int(ports[1])))
                ours = f"server_port={video.getsockname()[1]}"
                head += f"\r\nSession: 7\r\nTransport: RTP/AVP;unicast;{ports[0]};{ours}"
            elif request.startswith("SETUP"):
                head = quirks.tcp_reply
            [number] = re.findall(r"CSeq: \d+", request)
            reply = f"RTSP/1.0 {head}\r\n{number}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
            self.wfile.write(reply.encode())

        def _play(self, video: socket.socket) -> None:
            numbers = itertools.count()
            for position, units in enumerate(itertools.cycle(frames)):
                if closed.wait(1 / fps):
                    return
                stamp = (position * _RTP_TICKS_A_SECOND // fps).to_bytes(4)
                for unit in units:
                    kind = b"\x80\xe0" if unit is units[-1] else b"\x80\x60"
                    video.send(kind + next(numbers).to_bytes(2) + stamp + b"edge" + unit)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            closed.set()
            server.shutdown()
