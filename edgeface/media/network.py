"""Cameras on the network."""

import threading
import time
from collections import deque
from collections.abc import Generator

import av
from av.container import InputContainer

from edgeface.errors import EdgefaceError
from edgeface.media.decoder import DECODER_OPTIONS, Decoder, Packet
from edgeface.media.frame import Frame
from edgeface.media.url import readings

# Seconds for a camera to answer, and to send its next packet: half of the 10 s in which a stall
# must be reported.
TIMEOUT_S = 5.0
# Seconds of packets without a picture. Cameras' "smart" codecs leave up to 20 s between keyframes.
_NO_PICTURE_S = 30.0
# Seconds that decoding may lag before it skips to a keyframe in hand, and before it gives up on
# all that it holds to wait for one. The second leaves the camera blind for a while, so it is long.
_SKIP_LAG_S = 0.4
_GIVE_UP_LAG_S = 2.0

_CONTAINER_OPTIONS = {
    # A server's playlist must not make FFmpeg read this machine's files.
    "protocol_whitelist": "rtsp,rtsps,rtp,rtmp,rtmps,http,https,tcp,tls,udp",
    # Otherwise $http_proxy would be handed the camera's password and its video.
    "http_proxy": "none",
    # Cameras sign their own certificates.
    "tls_verify": "0",
    # Microseconds. By default FFmpeg studies a stream for seconds, and guesses at timestamps by
    # holding frames back.
    "analyzeduration": "100000",
    "fpsprobesize": "0",
    "fflags": "-genpts",
}
_RTSP_OPTIONS = {
    # UDP loses packets under load, which smears faces.
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
    # The least that FFmpeg allows: the session's description has said all that is needed.
    "probesize": "32",
}
_REASONS: dict[type[Exception] | tuple[type[Exception], ...], str] = {
    (av.HTTPUnauthorizedError, av.HTTPForbiddenError): (
        "the camera refuses the login: check the user name and the password in its URL"
    ),
    av.HTTPNotFoundError: "the camera has no such stream: check the path in its URL",
    ConnectionRefusedError: "the connection was refused: check the camera's address and port",
    EOFError: "the camera ended the stream: if it always does, check its URL",
    av.InvalidDataError: "the answer is not a video stream: check the path in its URL",
}


def _explain(error: Exception, heard_at: float) -> EdgefaceError:
    """FFmpeg's own messages quote the URL, so none of their text is passed on but the cause."""
    # Depending on the protocol, FFmpeg reports a timeout as bad data, an exit or the stream's end.
    if time.monotonic() - heard_at >= TIMEOUT_S:
        return EdgefaceError(
            f"no answer for {TIMEOUT_S:.0f} s: check the camera's power and network"
        )
    for kinds, reason in _REASONS.items():
        if isinstance(error, kinds):
            return EdgefaceError(reason)
    cause = getattr(error, "strerror", None) or type(error).__name__
    return EdgefaceError(f"the connection failed ({cause}): check the camera and its URL")


class _Backlog:
    """Packets that wait for the decoder, with their times of arrival.

    They are read by a thread of their own. Left in the socket, they would age unseen whenever
    decoding is slower than the camera.
    """

    def __init__(self, camera: "NetworkCamera") -> None:
        self._camera = camera
        self._packets: deque[tuple[Packet, float]] = deque()
        self._changed = threading.Condition()
        self._end: EdgefaceError | None = None
        self._awaits_keyframe = False
        self.closed = False

    def fill(self, container: InputContainer, decoder: Decoder) -> None:
        end: Exception = EOFError()
        heard_at = time.monotonic()
        try:
            for packet in container.demux():
                # On a timeout, FFmpeg first hands over the stale frame that its parser holds.
                if self.closed or time.monotonic() - heard_at >= TIMEOUT_S:
                    break
                if decoder.takes(packet):
                    heard_at = time.monotonic()
                    self._put(packet, time.time())
        except Exception as error:
            end = error
        with self._changed:
            self._end = _explain(end, heard_at)
            self._changed.notify()
        container.close()

    def _put(self, packet: Packet, now_s: float) -> None:
        with self._changed:
            patience_s = _SKIP_LAG_S if packet.is_keyframe else _GIVE_UP_LAG_S
            if self._packets and now_s - self._packets[0][1] > patience_s:
                self._camera.dropped += len(self._packets)
                self._packets.clear()
                self._awaits_keyframe = True
            self._awaits_keyframe &= not packet.is_keyframe
            if self._awaits_keyframe:
                self._camera.dropped += 1
            else:
                self._packets.append((packet, now_s))
                self._changed.notify()

    def take(self, timeout_s: float) -> tuple[Packet, float]:
        with self._changed:
            self._changed.wait_for(lambda: self._packets or self._end, timeout_s)
            if timeout_s > 0 and self._packets:
                return self._packets.popleft()
        raise self._end or EdgefaceError(
            "the stream has no picture that can be decoded: set the camera to H.264 or MJPEG"
        )


class NetworkCamera:
    """A stream's URL. Its frames are timed by their arrival."""

    def __init__(self, url: str) -> None:
        self._urls = readings(url)
        self.dropped = 0

    def frames(self) -> Generator[Frame, None, None]:
        container = self._connect()
        try:
            # It would arrive as fast as the network goes, and then again for ever.
            if container.duration and container.name.startswith("http"):
                raise EdgefaceError("this URL is a recording: download it, and give the file")
            decoder = Decoder(container)
        except EdgefaceError:
            container.close()
            raise
        backlog = _Backlog(self)
        threading.Thread(target=backlog.fill, args=(container, decoder), daemon=True).start()
        try:
            deadline = time.monotonic() + _NO_PICTURE_S
            while True:
                packet, arrival_s = backlog.take(deadline - time.monotonic())
                for picture, _ in decoder.decode(packet):
                    yield Frame(picture, arrival_s)
                    deadline = time.monotonic() + _NO_PICTURE_S
        finally:
            backlog.closed = True

    def _connect(self) -> InputContainer:
        for url in self._urls:
            asked_at = time.monotonic()
            try:
                return av.open(
                    url,
                    options=DECODER_OPTIONS,
                    container_options=_CONTAINER_OPTIONS
                    | (_RTSP_OPTIONS if url.startswith("rtsp") else {}),
                    timeout=TIMEOUT_S,
                    metadata_errors="replace",
                )
            except Exception as error:
                failure = _explain(error, asked_at)
                if not isinstance(error, av.HTTPUnauthorizedError):
                    break
        # Raised out here, it carries no trace of FFmpeg's error, which holds the password.
        raise failure
