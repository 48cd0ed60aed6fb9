"""An HTTP MJPEG camera."""

import base64
import itertools
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import cv2

from edgeface.arrays import Pixels
from tools.support.rig.http_server import QuietHandler, serving


@contextmanager
def mjpeg_camera(
    images: Iterable[Pixels], fps: float, *, login: str | None = None, lengths: bool = True
) -> Iterator[int]:
    """Plays the images in a loop at /video. Gives the port. Some cameras state no lengths."""
    jpegs = [cv2.imencode(".jpg", image)[1].tobytes() for image in images]
    token = login and f"Basic {base64.b64encode(login.encode()).decode()}"
    closed = threading.Event()

    class Handler(QuietHandler):
        disable_nagle_algorithm = True

        def do_GET(self) -> None:  # noqa: N802
            if token and self.headers["Authorization"] != token:
                self._answer(401, "WWW-Authenticate", 'Basic realm="camera"')
            elif not self.path.startswith("/video"):
                self._answer(404, "Content-Length", "0")
            else:
                self._answer(200, "Content-Type", "multipart/x-mixed-replace; boundary=frame")
                with suppress(OSError):
                    self._play()

        def _answer(self, status: int, header: str, value: str) -> None:
            self.send_response(status)
            self.send_header(header, value)
            self.end_headers()

        def _play(self) -> None:
            began = time.monotonic()
            for number, jpeg in enumerate(itertools.cycle(jpegs)):
                if closed.wait(began + number / fps - time.monotonic()):
                    return
                length = f"Content-Length: {len(jpeg)}\r\n" if lengths else ""
                head = f"--frame\r\nContent-Type: image/jpeg\r\n{length}\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")

    with serving(Handler) as port:
        try:
            yield port
        finally:
            closed.set()
