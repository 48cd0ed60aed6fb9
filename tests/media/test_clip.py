import socket
import wave
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.media.clip import DamagedClipError, clip_duration_s, read_clip
from edgeface.media.clip_writer import ClipWriter
from edgeface.rectangles import Window


@pytest.fixture(scope="module")
def scene(eileen):
    return cv2.GaussianBlur(cv2.resize(eileen, (160, 120), interpolation=cv2.INTER_AREA), (0, 0), 3)


def record(path, images, *, ms=None, codec="libx264", layout="yuv420p", options=None, prepare=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options or {})
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt = layout
        if ms is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, image in enumerate(images):
            frame = image
            if not isinstance(image, av.VideoFrame):
                frame = av.VideoFrame.from_ndarray(image, "bgr24")
            if ms is not None:
                frame.pts, frame.time_base = ms[index], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def moving(scene, count):
    return [np.roll(scene, 3 * step, axis=1) for step in range(count)]


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def read_damaged(path):
    frames = []
    with pytest.raises(DamagedClipError, match=f"{path.name} is damaged or cut off"):
        frames.extend(read_clip(path))
    return frames


@pytest.mark.parametrize("size", [(160, 120), (159, 119)])
@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p", "yuv444p", "yuv420p10le", "yuv411p"])
@pytest.mark.parametrize(("space", "tag"), [("ITU601", 6), ("ITU709", 1), ("BT2020", 9)])
@pytest.mark.parametrize("levels", [1, 2], ids=["limited", "full"])
def test_colours_are_true_and_the_same_in_any_window(
    tmp_path, scene, size, layout, space, tag, levels
):
    image = cv2.resize(scene, size)
    frame = av.VideoFrame.from_ndarray(image, "bgr24")
    frame = frame.reformat(format=layout, dst_colorspace=space, dst_color_range=levels)
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 25, width=size[0], height=size[1], pix_fmt=layout)
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, levels
        container.mux(stream.encode(frame) + stream.encode(None))
    [read] = read_clip(tmp_path / "a.mkv")
    whole = read.picture.bgr()
    assert difference(whole, image) < (2.2 if layout == "yuv411p" else 1.5)
    for window in (Window(1, 1, 2, 2), Window(3, 8, 120, 77), Window(50, 51, *size)):
        assert np.array_equal(read.picture.bgr(window), whole[window.slices])


def test_a_lossless_frame_has_exactly_the_photos_pixels(tmp_path, eileen):
    [frame] = read_clip(record(tmp_path / "a.mkv", [eileen], codec="ffv1", layout="bgr0"))
    assert np.array_equal(frame.picture.bgr(), eileen)


def test_grey_infrared_video_keeps_its_levels(tmp_path, scene):
    grey = cv2.cvtColor(cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    [frame] = read_clip(record(tmp_path / "a.mkv", [grey], codec="ffv1", layout="gray"))
    assert difference(frame.picture.bgr(), grey) < 1


def test_luma_is_the_decoders_own_memory_and_outlives_the_clip(tmp_path, scene):
    lumas = [
        frame.picture.luma for frame in read_clip(record(tmp_path / "a.mp4", moving(scene, 9)))
    ]
    assert not lumas[0].flags.owndata
    assert not lumas[0].flags.writeable
    assert difference(lumas[0], cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY) * (219 / 255) + 16) < 3


@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_clip_tagged_as_rotated_is_turned_upright_once(tmp_path, scene, turns, mirrored, layout):
    stored = np.ascontiguousarray(np.rot90(scene[:, ::-1] if mirrored else scene, -turns))
    path = record(
        tmp_path / "a.mp4",
        [stored] * 2,
        layout=layout,
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    for frame in read_clip(path):
        assert (frame.picture.width, frame.picture.height) == (160, 120)
        assert frame.picture.luma.shape == (120, 160)
        assert difference(frame.picture.bgr(), scene) < 4


def test_half_width_recorder_video_gets_square_pixels(tmp_path, scene):
    def halve(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    [frame] = read_clip(record(tmp_path / "a.mp4", [cv2.resize(scene, (80, 120))], prepare=halve))
    assert difference(frame.picture.bgr(), scene) < 4


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_variable_rate_with_b_frames_gives_the_true_times(tmp_path, scene, suffix):
    ms = [5000, 5040, 5050, 5300, 5340, 5380, 7000, 7010, 7100]
    options = {"x264-params": "bframes=3:b-adapt=0"}
    frames = list(
        read_clip(record(tmp_path / f"a.{suffix}", moving(scene, 9), ms=ms, options=options))
    )
    assert [frame.time_s for frame in frames] == pytest.approx([(t - 5000) / 1000 for t in ms])
    for frame, image in zip(frames, moving(scene, 9), strict=True):
        assert difference(frame.picture.bgr(), image) < 5


def test_a_stream_without_timestamps_runs_at_its_rate(tmp_path, scene):
    frames = read_clip(record(tmp_path / "a.h264", moving(scene, 8)))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(8) / 25)


def test_a_repeated_timestamp_does_not_shift_later_frames(tmp_path, scene):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("mjpeg", 25, width=160, height=120, pix_fmt="yuvj420p")
        for tick in (0, 1, 1, 3, 4):
            [packet] = stream.encode(av.VideoFrame.from_ndarray(scene, "bgr24"))
            packet.pts = packet.dts = tick
            container.mux(packet)
    times = [frame.time_s for frame in read_clip(tmp_path / "a.mkv")]
    assert times == pytest.approx([0, 0.04, 0.06, 0.12, 0.16])


def test_joined_recordings_carry_on_through_a_new_clock_and_resolution(tmp_path, scene):
    large = cv2.resize(scene, (320, 240))
    parts = [record(tmp_path / "part.h264", [image] * 10).read_bytes() for image in (scene, large)]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    frames = list(read_clip(tmp_path / "a.h264"))
    assert [frame.picture.bgr().shape[1] for frame in frames] == [160] * 10 + [320] * 10

    (tmp_path / "a.mpg").write_bytes(
        record(tmp_path / "part.mpg", moving(scene, 20), codec="mpeg1video").read_bytes() * 2
    )
    times = [frame.time_s for frame in read_clip(tmp_path / "a.mpg")]
    assert times == pytest.approx(np.arange(40) / 25, abs=0.05)
    assert min(np.diff(times)) > 0


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
@pytest.mark.parametrize("into_packet", [0, 30])
def test_a_cut_off_clip_gives_its_first_part_and_a_message(tmp_path, scene, suffix, into_packet):
    path = tmp_path / f"a.{suffix}"
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("mpeg4", 25, width=160, height=120)
        for image in [*moving(scene, 75), None]:
            frame = None if image is None else av.VideoFrame.from_ndarray(image, "bgr24")
            container.mux(stream.encode(frame))
    assert len(list(read_clip(path))) == 75
    with av.open(str(path)) as container:
        position = [packet.pos for packet in container.demux()][36]
    path.write_bytes(path.read_bytes()[: position + into_packet])
    assert len(read_damaged(path)) in (36, 37)


@pytest.mark.parametrize("suffix", ["mp4", "ts", "mkv"])
def test_a_clip_damaged_in_the_middle_is_read_to_its_end(tmp_path, scene, suffix):
    path = record(tmp_path / f"a.{suffix}", moving(scene, 100), options={"g": "10", "qp": "1"})
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 1500] = np.random.default_rng(0).bytes(1500)
    path.write_bytes(content)
    times = [frame.time_s for frame in read_damaged(path)]
    assert times[-1] == pytest.approx(99 / 25)
    assert min(np.diff(times)) > 0


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.mp4", b""), ("a.mp4", b"not a film"), ("a.txt", b"notes\n" * 900), ("a.h264", b"\0" * 99)],
)
def test_what_is_not_a_video_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(EdgefaceError, match=name):
        next(read_clip(tmp_path / name))


def test_a_missing_file_a_folder_and_a_sound_are_refused(tmp_path):
    with pytest.raises(EdgefaceError, match="No such file"):
        next(read_clip(tmp_path / "absent.mp4"))
    with pytest.raises(EdgefaceError, match="Is a directory"):
        next(read_clip(tmp_path))
    with pytest.raises(EdgefaceError, match=r"^a clip must be a file: `edgeface run` takes URLs$"):
        next(read_clip("rtsp://admin:secret@127.0.0.1:9/live"))
    with wave.open(str(tmp_path / "a.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    with pytest.raises(EdgefaceError, match="holds no video"):
        next(read_clip(tmp_path / "a.wav"))


def test_a_frame_past_the_limit_is_refused(tmp_path):
    path = record(tmp_path / "a.mp4", [np.zeros((16, 8208, 3), np.uint8)])
    with pytest.raises(EdgefaceError, match="8208x16 are past the limit of 8192"):
        next(read_clip(path))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"),
        ("a.mp4", "ffconcat version 1.0\nfile {url}\n"),
        ("a.mp4", "ffconcat version 1.0\nfile other.mp4\n"),
    ],
)
def test_a_playlist_opens_nothing(tmp_path, scene, name, text):
    record(tmp_path / "other.mp4", [scene])
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        (tmp_path / name).write_text(
            text.format(url=f"http://127.0.0.1:{server.getsockname()[1]}/a.ts")
        )
        with pytest.raises(EdgefaceError, match="not a video"):
            next(read_clip(tmp_path / name))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_written_clip_keeps_its_times_whatever_its_name_and_size(tmp_path, scene, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, times = "tcp:12:00 Zoë %d.mp4", [0, 0.1, 0.15, 1.0]
    with ClipWriter(name, 10) as writer:
        for time_s, image in zip(times, [scene[:119, :159], scene, scene, scene[:50]], strict=True):
            writer.write(image, time_s)
    frames = list(read_clip(name))
    assert [frame.time_s for frame in frames] == pytest.approx(times)
    assert difference(frames[1].picture.bgr(), scene) < 4
    assert clip_duration_s(name) == pytest.approx(1.1, abs=0.11)


def test_a_clip_that_cannot_be_written_says_why(tmp_path, scene):
    with pytest.raises(WrongCallError, match=r"end its name in \.mp4"):
        ClipWriter(tmp_path / "a.what", 25)
    with (
        pytest.raises(EdgefaceError, match="No such file"),
        ClipWriter(tmp_path / "no/a.mp4", 25) as w,
    ):
        w.write(scene, 0)
