"""Reaching a camera on the network, and saying why it cannot be reached."""

import os
import re
import time
import warnings

import av
from av.container import InputContainer

from edgeface.errors import EdgefaceError
from edgeface.media.decoder import ANY_TAGS, DECODER_OPTIONS
from edgeface.media.url import host_of, readings

# One set of options serves every protocol, and from release 19 PyAV remarks on the spare ones.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)

# Seconds for a camera to send its next packet: half of the 10 s in which a stall must be reported.
TIMEOUT_S = 5.0
# Seconds for a camera to start its stream, at most: twice the 10 s that mediamtx gives a source
# that it starts on demand.
LONGEST_START_S = 20.0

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
    # HLS would start three segments back, and stay that late.
    "live_start_index": "-1",
}
_RTSP_OPTIONS = {
    "allowed_media_types": "video",
    # The least that FFmpeg allows: the session's description has said all that is needed.
    "probesize": "32",
}
# UDP loses packets under load, which smears faces, so it is the second choice.
_TCP_FIRST = _RTSP_OPTIONS | {"rtsp_flags": "prefer_tcp"}
_UDP = _RTSP_OPTIONS | {"rtsp_transport": "udp"}
# How cameras botch a request for TCP. FFmpeg turns to UDP itself only on a proper refusal.
_BOTCHED = (
    av.InvalidDataError,
    av.HTTPBadRequestError,
    av.HTTPOtherClientError,
    av.HTTPServerError,
    EOFError,
)
_REASONS: dict[type[Exception] | tuple[type[Exception], ...], str] = {
    (av.HTTPUnauthorizedError, av.HTTPForbiddenError): (
        "the camera refuses the login: check the user name and the password in its URL"
    ),
    av.HTTPNotFoundError: "the camera has no such stream: check the path in its URL",
    ConnectionRefusedError: "the connection was refused: check the camera's address and port",
    TimeoutError: "no answer: check the camera's power and network",
    EOFError: "the camera ended the stream: if it always does, check its URL",
    av.InvalidDataError: "the answer is not a video stream: check the path in its URL",
}


def explain(error: Exception) -> EdgefaceError:
    """FFmpeg's own messages quote the URL, so none of their text is passed on but the cause."""
    for kinds, reason in _REASONS.items():
        if isinstance(error, kinds):
            return EdgefaceError(reason)
    cause = getattr(error, "strerror", None) or type(error).__name__
    return EdgefaceError(f"the connection failed ({cause}): check the camera and its URL")


class Connector:
    """Opens one camera's stream, as often as it is asked to."""

    def __init__(self, typed_url: str) -> None:
        self._urls = readings(typed_url)
        self._patience_s, self._timeout_s = LONGEST_START_S, TIMEOUT_S
        if self._urls[0].startswith("rtsps:"):
            _exempt_from_proxy(host_of(self._urls[0]))

    def has_timed_out(self, heard_at: float) -> bool:
        return time.monotonic() - heard_at >= self._timeout_s

    def open(self) -> InputContainer:
        for url in self._urls:
            try:
                return self._open_by_either_transport(url)
            except Exception as error:
                failure = explain(error)
                if not isinstance(error, av.HTTPUnauthorizedError):
                    break
        # Raised out here, it carries no trace of FFmpeg's error, which holds the password.
        raise failure

    def _open_by_either_transport(self, url: str) -> InputContainer:
        try:
            return self._open(url, _TCP_FIRST if url.startswith("rtsp") else {})
        except _BOTCHED:
            if not url.startswith("rtsp:"):
                raise
        return self._open(url, _UDP)

    def _open(self, url: str, options: dict[str, str]) -> InputContainer:
        # FFmpeg takes a URL that ends like a picture's name for a pattern of numbered files, and
        # fetches those without our options. A fragment hides the ending, and is never sent.
        if re.fullmatch(r"http.*\.(jpe?g|png|webp|bmp)", url, re.IGNORECASE):
            url += "#"
        deadline = time.monotonic() + self._patience_s
        try:
            container: InputContainer = av.open(
                url,
                options=DECODER_OPTIONS,
                container_options=_CONTAINER_OPTIONS | options,
                timeout=(self._patience_s, self._timeout_s),
                **ANY_TAGS,
            )
        except Exception:
            if time.monotonic() < deadline:
                raise
        else:
            if container.format.name == "hls" and self._timeout_s < LONGEST_START_S:
                # HLS is silent between segments, and FFmpeg takes a timeout only as it opens.
                container.close()
                self._timeout_s = LONGEST_START_S
                return self._open(url, options)
            if time.monotonic() < deadline:
                # A long wait on a camera that hangs would delay its return, so patience starts low.
                self._patience_s = self._timeout_s
                return container
            container.close()
        # Depending on the protocol, FFmpeg reports a timeout as bad data, an exit, or not at all.
        self._patience_s = min(2 * self._patience_s, LONGEST_START_S)
        raise TimeoutError


def _exempt_from_proxy(host: str) -> None:
    """FFmpeg's RTSP client hands no `http_proxy` option on to TLS, which reads the environment."""
    exempt = os.getenv("no_proxy", os.getenv("NO_PROXY", ""))
    if os.getenv("http_proxy"):
        hosts = dict.fromkeys(filter(None, [*exempt.split(","), host]))
        os.environ.update(no_proxy="*" if "*" in hosts else ",".join(hosts))
