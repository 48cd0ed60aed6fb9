"""CPU time for one face, from its landmarks to a verdict, beside MobileFaceNet's.

python -m tools.speed.matching
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edgeface import Model
from edgeface.encoders.built_in import built_in_encoder
from edgeface.encoders.view_set import ViewSet
from edgeface.media.frame import BgrPicture
from edgeface.people.gallery import Gallery
from edgeface.vision.prepare import prepare
from tools.support import scenes
from tools.support.peer import MOBILEFACENET, SFACE, Peer

_ROUNDS = 25
# Calls in a row. They are timed together, as the process clock is too coarse for one.
_CALLS = 20


def crowded(people: int) -> Model:
    """Random templates: the time of a match does not depend on their values."""
    encoder = built_in_encoder()
    sums = np.random.default_rng(0).standard_normal((people, encoder.info.dimensions), np.float32)
    folder = {f"person {number}": ViewSet.of(row[None]) for number, row in enumerate(sums)}
    return Gallery(encoder, folder).contents().load()


def median_ms(jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The jobs take turns, so that a busy spell slows them all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(_ROUNDS):
        for name, job in jobs.items():
            started = time.process_time()
            for _ in range(_CALLS):
                job()
            times[name].append(1000 * (time.process_time() - started) / _CALLS)
    return {name: statistics.median(own) for name, own in times.items()}


def main() -> None:
    cv2.setNumThreads(1)
    clip = scenes.clips()[0]
    bgr, landmarks, peer = scenes.frames_of(clip)[0], scenes.face_of(clip), Peer()

    def match(model: Model) -> object:
        return model.match([prepare(BgrPicture(bgr), landmarks, model.recipe)])

    kinds: dict[str, dict[str, object]] = {
        "SFace": {"embedder": SFACE},
        "built in, scwad": {"compensation": "scwad"},
        "built in, scfa": {"compensation": "scfa"},
        "--fit": {"fit": True},
        "--embedder MobileFaceNet": {"embedder": MOBILEFACENET},
    }
    with tempfile.TemporaryDirectory() as folder:
        models = {
            name: Model.open(scenes.train_half(Path(folder), "model", **options))
            for name, options in kinds.items()
        }
    models["built in, 10,000 people"] = crowded(10_000)
    jobs: dict[str, Callable[[], object]] = {n: partial(match, m) for n, m in models.items()}
    jobs["MobileFaceNet"] = partial(peer.embed, bgr, peer.detect(bgr, 320)[:1])
    times = median_ms(jobs)
    for name, ms in times.items():
        print(f"{name:28} {ms:6.3f} ms, {times['MobileFaceNet'] / ms:5.1f}x faster")


if __name__ == "__main__":
    main()
