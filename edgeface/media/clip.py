"""Recordings on disk, read as upright frames with true, ordered times."""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import InputContainer

from edgeface.errors import EdgefaceError
from edgeface.files import AnyPath, is_url
from edgeface.media.decoder import ANY_TAGS, DECODER_OPTIONS, Decoder, Hurry
from edgeface.media.frame import Frame, Picture

# Frames a second, for a clip that states neither times nor a rate. FFmpeg assumes the same.
_USUAL_FPS = 25
# Seconds. A clip that ends this much before its header says has been cut off. It allows for
# a last frame that states no length of its own, down to two frames a second.
_MISSING_END_S = 0.6
# FFmpeg would draw any text file as a film of a terminal.
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}


class DamagedClipError(EdgefaceError):
    """Raised after the last frame that could be read of a clip that is cut off or damaged."""


class _Timeline:
    """Times from 0 that always rise, whatever the timestamps do."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._origin_s = 0.0
        self._anchored = False
        self.time_s: float | None = None

    def place(self, stamp_s: float | None) -> float:
        previous_s = self.time_s
        if previous_s is None or stamp_s is None:
            time_s = 0.0 if previous_s is None else previous_s + self._period_s
        else:
            time_s = stamp_s - self._origin_s
            if not self._anchored or time_s < previous_s - 4 * self._period_s:
                # The clock has started anew, as where two recordings were joined.
                time_s, self._anchored = previous_s + self._period_s, False
            elif time_s <= previous_s + 1e-6:
                # A repeat. A short step leaves room for the next true timestamp.
                time_s = previous_s + self._period_s / 2
        if stamp_s is not None and not self._anchored:
            self._origin_s, self._anchored = stamp_s - time_s, True
        self.time_s = round(time_s, 6)
        return self.time_s


@contextmanager
def _open(path: Path, hurry: Hurry | None = None) -> Iterator[tuple[InputContainer, Decoder]]:
    try:
        file = path.open("rb")
    except OSError as error:
        if is_url(path):
            raise EdgefaceError("a clip must be a file: `edgeface run` takes URLs") from None
        raise EdgefaceError(f"cannot read {path} ({error.strerror}): check the path") from error
    with file:
        try:
            # Given an open file and no protocol, a playlist can make FFmpeg open nothing else.
            container = av.open(
                file,
                "r",
                options=DECODER_OPTIONS,
                container_options={"protocol_whitelist": "none"},
                **ANY_TAGS,
            )
        except (av.FFmpegError, OSError) as error:
            raise _unreadable(path) from error
        with container:
            if container.format.name in _TEXT_FORMATS:
                raise _unreadable(path)
            try:
                yield container, Decoder(container, hurry)
            except DamagedClipError:
                raise
            except EdgefaceError as error:
                raise EdgefaceError(f"cannot use {path}: {error}") from error


def _unreadable(path: Path) -> EdgefaceError:
    return EdgefaceError(
        f"cannot read {path}: it is not a video, or its recording was never finished. "
        "Check that it plays elsewhere"
    )


def clip_duration_s(path: AnyPath) -> float | None:
    """The length that a clip states, if it does."""
    with _open(Path(path)) as (container, decoder):
        stream = decoder.stream
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return container.duration / av.time_base if container.duration else None


def is_seekable(path: AnyPath) -> bool:
    """Whether `read_clip` can start part of the way in without reading all that comes before."""
    with _open(Path(path)) as (container, _):
        return _has_one_clock(container)


def _has_one_clock(container: InputContainer) -> bool:
    """In other formats the timestamps may start anew anywhere, so they do not tell a place."""
    return "mp4" in container.format.name or "matroska" in container.format.name


def clip_comment(path: AnyPath) -> str | None:
    """What its writer said of a clip, or None if it is unreadable or has no comment."""
    with suppress(EdgefaceError), _open(Path(path)) as (container, _):
        # Matroska has its tags in capitals.
        return container.metadata.get("comment", container.metadata.get("COMMENT"))
    return None


def _pictures(
    container: InputContainer, decoder: Decoder
) -> Iterator[tuple[Picture, float | None]]:
    last_byte, end_s = -1, 0.0
    try:
        for packet in container.demux():
            if packet.pts is not None:
                end_s = max(end_s, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
            if decoder.takes(packet):
                last_byte = max(last_byte, packet.pos or 0)
                decoder.faults += packet.is_corrupt
                yield from decoder.decode(packet)
        whole = not _ends_early(container, decoder.stream, last_byte, end_s)
    except (av.FFmpegError, OSError):
        whole = False
    yield from decoder.decode(None)
    decoder.faults += not whole


def _skip(container: InputContainer, decoder: Decoder, timeline: _Timeline, to_s: float) -> None:
    """Go to the keyframe before a time. Times count from the first frame, so that is read first."""
    for _, stamp_s in _pictures(container, decoder):
        timeline.place(stamp_s)
        if stamp_s is not None and (tick_s := decoder.stream.time_base):
            # Where seeking fails, reading on gets there too.
            with suppress(av.FFmpegError, OSError):
                container.seek(int((stamp_s + to_s) / tick_s), stream=decoder.stream)
        return


def read_clip(
    path: AnyPath,
    start_s: float = 0,
    end_s: float = math.inf,
    hurry: Hurry | None = None,
) -> Generator[Frame, None, None]:
    """Every frame that can be read. If some could not, DamagedClipError follows the last."""
    with _open(Path(path), hurry) as (container, decoder):
        period_s = 1 / float(decoder.stream.guessed_rate or _USUAL_FPS)
        timeline = _Timeline(period_s)
        if start_s and _has_one_clock(container):
            _skip(container, decoder, timeline, start_s)
        damage_s = None
        for picture, stamp_s in _pictures(container, decoder):
            time_s = timeline.place(stamp_s)
            if time_s < start_s:
                # After a seek, frames may lack the ones that they were predicted from.
                decoder.faults = 0
                continue
            if time_s > end_s:
                break
            if decoder.faults and damage_s is None:
                damage_s = time_s
            yield Frame(picture, time_s)
        if timeline.time_s is None:
            raise EdgefaceError("none of its frames can be decoded. Check that it plays elsewhere")
        if damage_s is None and decoder.faults:
            damage_s = timeline.time_s
        if damage_s is not None:
            raise DamagedClipError(
                f"{path} is damaged or cut off near {damage_s:.1f} s, so only what could be read "
                "was used: copy or export it again"
            )


def _ends_early(
    container: InputContainer, stream: av.VideoStream, last_byte: int, end_s: float
) -> bool:
    """Whether a clip was cut cleanly between two packets, where no decoder complains."""
    kind = container.format.name
    if "mp4" in kind:
        return bool(len(stream.index_entries)) and last_byte < stream.index_entries[-1].pos
    if kind == "avi":
        return end_s < stream.frames * float(stream.time_base or 0) - _MISSING_END_S
    # The lengths of other formats are read from the file's end, so they prove nothing.
    stated_s = (container.duration or 0) / av.time_base if "matroska" in kind else 0
    return end_s < stated_s - _MISSING_END_S
