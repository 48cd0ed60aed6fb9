"""Delay, drops, memory and start-up of the real `edgeface run`: python -m tools.speed.live"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import psutil

import edgeface
from edgeface.media.clip import read_clip
from tools.support.data import DATA
from tools.support.peer import SFACE
from tools.support.rig.device import Device
from tools.support.rig.rtsp import rtsp_server, rtsp_stream
from tools.support.rig.scene import record

CAMERAS = 8
FPS = 15
SIZE = (640, 480)


@dataclass(frozen=True, slots=True)
class Figures:
    first_event_s: float
    frames: int
    dropped: int
    visits: int
    delays_ms: list[float]
    cores: float
    memory_mb: float
    stop_s: float


def make_site(folder: Path, seconds: float) -> tuple[Path, list[Path]]:
    """A talking head for each camera, played forward and back, and a model that knows half."""
    (folder / "photos").mkdir()
    clips = []
    for number, source in enumerate(sorted(DATA.glob("video/grid/*.mpg"))[:CAMERAS]):
        frames = [cv2.resize(frame.picture.bgr(), SIZE) for frame in read_clip(source)]
        if number % 2 == 0:
            cv2.imwrite(str(folder / "photos" / f"{source.stem}.png"), frames[0])
        # The clips have 25 frames a second.
        frames = [frames[index * 25 // FPS] for index in range(len(frames) * FPS // 25)]
        played = islice(cycle(frames + frames[::-1]), round((seconds + 3) * FPS))
        clips.append(record(folder / f"{number}.mp4", played, FPS))
    edgeface.train(folder / "photos", folder / "site.onnx", embedder=SFACE)
    return folder / "site.onnx", clips


def measure(model: Path, sources: Sequence[object], seconds: float, hidden_s: float) -> Figures:
    """`hidden_s` is the time from a frame's capture to its arrival, which events cannot know."""
    with Device(*sources, "-m", model) as device:
        process = psutil.Process(device.process.pid)
        first = device.wait_for(lambda event: event["type"] == "arrived")
        cpu_s, memory = sum(process.cpu_times()[:2]), 0
        while time.time() < first["received"] + seconds:
            device.listen(0.5)
            memory = max(memory, process.memory_info().rss)
        cores = (sum(process.cpu_times()[:2]) - cpu_s) / (time.time() - first["received"])
        events = [event for event in device.events if event["type"] != "status"]
        asked_s = time.time()
        device.process.terminate()
        device.process.wait()
        stop_s = time.time() - asked_s
        device.finish()
    last = {event["camera"]: event for event in device.events}.values()
    return Figures(
        first["received"] - device.started_s,
        sum(status["frame"] + 1 for status in last),
        sum(status["dropped"] for status in last),
        sum(status["seqs"].get("arrived", 0) for status in last),
        [1000 * (event["received"] - event["time"] + hidden_s) for event in events],
        cores,
        memory / 1e6,
        stop_s,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="for each row")
    seconds = parser.parse_args().seconds
    if not DATA.is_dir():
        raise SystemExit("the research data is absent: point EDGEFACE_DATA at it")
    with ExitStack() as stack:
        model, clips = make_site(Path(stack.enter_context(tempfile.TemporaryDirectory())), seconds)
        one, all_ = (measure(model, some, seconds, 0) for some in (clips[:1], clips))
        rows = {"1 file": one, f"{CAMERAS} files": all_}
        if shutil.which("mediamtx"):
            port = stack.enter_context(rtsp_server())
            for clip in clips:
                stack.enter_context(rtsp_stream(port, clip.stem, clip, FPS))
            urls = [f"rtsp://127.0.0.1:{port}/{clip.stem}" for clip in clips]
            # FFmpeg knows that an H.264 frame is whole only when the next begins.
            rows[f"{CAMERAS} RTSP"] = measure(model, urls, seconds, 1 / FPS)
    print(f"{SIZE[0]}x{SIZE[1]} H.264 at {FPS} frames a second, on {psutil.cpu_count()} cores\n")
    print(
        "| Cameras | First `arrived` | Visits | Dropped | Delay: median, 99%, most | Cores busy "
        f"| Memory | Stop |\n{'|---' * 8}|"
    )
    for name, row in rows.items():
        delays = ", ".join(f"{ms:.0f}" for ms in np.percentile(row.delays_ms, [50, 99, 100]))
        print(
            f"| {name} | {row.first_event_s:.1f} s | {row.visits} "
            f"| {row.dropped} of {row.frames + row.dropped} | {delays} ms | {row.cores:.2f} "
            f"| {row.memory_mb:.0f} MB | {row.stop_s:.2f} s |"
        )
    print(f"\nEach further camera: {(all_.memory_mb - one.memory_mb) / (CAMERAS - 1):.0f} MB")


if __name__ == "__main__":
    main()
