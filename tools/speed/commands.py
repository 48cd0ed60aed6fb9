"""Wall time of each command, on a small input and on larger ones.

python -m tools.speed.commands [--people 20 200 ...]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import edgeface
from tools.support import scenes
from tools.support.data import read_protocol
from tools.support.peer import SFACE

_EDGEFACE = [sys.executable, "-m", "edgeface"]


def timed(*arguments: object, until_first_line: bool = False) -> str:
    command = [*_EDGEFACE, *map(str, arguments)]
    started = time.perf_counter()
    output = subprocess.PIPE if until_first_line else subprocess.DEVNULL
    with subprocess.Popen(command, stdout=output, stderr=output) as process:
        if process.stderr:
            process.stderr.readline()
            process.kill()
        _, status, usage = os.wait4(process.pid, 0)
    failed = f", exit {os.waitstatus_to_exitcode(status)}" if status and not process.stderr else ""
    # A child's peak starts at its parent's size, which only training is sure to pass.
    memory = f", {usage.ru_maxrss / 1024:.0f} MB" if arguments[0] == "train" else ""
    return f"{time.perf_counter() - started:6.2f} s{memory}{failed}"


def fill(folder: Path, people: int) -> list[Path]:
    """One photo for each of so many names. Past the background's size, photos are used again."""
    photos = {
        row.person: row.path for row in read_protocol("background") if "lfw" in row.path.parts
    }
    paths = list(photos.values())
    folder.mkdir()
    return [
        Path(shutil.copy(paths[number % len(paths)], folder / f"p{number}.jpg"))
        for number in range(people)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[20, 200])
    sizes = parser.parse_args().people
    print(f"--help: {timed('--help')}")
    print(f"watch, until it listens: {timed('watch', 'tcp://127.0.0.1:1', until_first_line=True)}")
    clip = scenes.GRID / f"{scenes.clips()[0]}.mpg"
    for people in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            folder, model = Path(scratch, "photos"), Path(scratch, "site.onnx")
            photos = fill(folder, people)[:2000]
            calls: dict[str, list[object]] = {
                "train": ["train", folder, "-m", model, "--embedder", SFACE],
                f"identify {len(photos)} photos": ["identify", *photos, "-m", model],
                "evaluate": ["evaluate", folder, "-m", model, "--plot", Path(scratch, "plot.png")],
                "enroll from a 3 s clip": ["enroll", "new", clip, "-m", model],
                "replay a 3 s clip": ["replay", clip, "-m", model],
                "inspect": ["inspect", "-m", model],
                "forget": ["forget", "new", "-m", model],
            }
            print(f"{people} people, a photo each")
            for name, call in calls.items():
                print(f"  {name:24} {timed(*call)}", flush=True)
            loaded, started = edgeface.Model.open(model), time.perf_counter()
            for photo in photos[:20]:
                edgeface.identify(photo, loaded)
            print(
                f"  edgeface.identify(), each {(time.perf_counter() - started) / 20 * 1000:4.0f} ms"
            )


if __name__ == "__main__":
    main()
