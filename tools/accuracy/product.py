"""The protocols through the whole product, at its default settings."""

import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from os import cpu_count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgeface.encoders.built_in import built_in_encoder
from edgeface.events.types import Face
from edgeface.media.frame import BgrPicture
from edgeface.model.model import Model
from edgeface.people.identify import identify
from edgeface.people.report import UnusablePhotosError
from edgeface.people.train import train
from edgeface.rectangles import Box
from edgeface.vision.crop import crop
from tools.accuracy.record import Figures, Verdict
from tools.support.aligned import YALE, light_of
from tools.support.data import DATA, Row
from tools.support.peer import MOBILEFACENET, SFACE
from tools.support.stills import TIGHT_SETS, off_centre_px, read_still, set_of

ENCODERS: dict[str, dict[str, Any]] = {
    "SFace": {"embedder": SFACE},
    "Built in": {"compensation": "scwad"},
    "Built in, scfa": {"compensation": "scfa"},
    "`--fit`": {"fit": True},
    "`--embedder` MobileFaceNet": {"embedder": MOBILEFACENET},
}
# Yale B's first subset of lights, and the last of its fourth, in degrees off the camera's axis.
_SUBSET_1_DEG, _SUBSET_4_DEG = 12, 83


def measure(rows: Sequence[Row], encoder: str) -> Figures:
    model = _train([row for row in rows if row.role == "enrol"], ENCODERS[encoder])

    def central(row: Row) -> Face | None:
        bgr = read_still(row.path)
        faces = identify(bgr, model)
        return min(faces, key=lambda face: off_centre_px(Box(*face.box), bgr), default=None)

    tried = [row for row in rows if row.role != "enrol"]
    with ThreadPoolExecutor(min(cpu_count() or 1, 4)) as pool:
        faces = list(pool.map(central, tried))
    return Figures.of(tried, [Verdict(f.name, f.state == "stranger") if f else None for f in faces])


def _train(rows: Sequence[Row], options: dict[str, Any]) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        photos, model = Path(folder) / "photos", Path(folder) / "model.onnx"
        for row in rows:
            photo = photos / row.person / row.path.name
            photo.parent.mkdir(parents=True, exist_ok=True)
            if set_of(row.path) in TIGHT_SETS:
                cv2.imwrite(str(photo), read_still(row.path))
            else:
                shutil.copyfile(row.path, photo)
        # Someone whose photos were refused is left out, and their probes are misses.
        with suppress(UnusablePhotosError):
            train(photos, model, **options)
        return Model.open(model)


def yale_rank_one(compensation: str, people: Sequence[int] = range(1, 11)) -> float:
    """The paper's test, on the supplied crops: enrol subset 1, and name subsets 2 to 4."""
    model = built_in_encoder(compensation).empty().load()
    points = np.array(YALE.anchors, np.float32)
    embeddings, person, off_axis_deg = [], [], []
    for index, number in enumerate(people):
        for path in sorted((DATA / "yaleb" / f"yaleB{number:02}").glob("*.png")):
            if light := light_of(path):
                supplied = cv2.imread(str(path))
                scale = np.array(supplied.shape[1::-1], np.float32) / (YALE.width, YALE.height)
                face = crop(BgrPicture(supplied), points * scale, model.recipe.geometry)
                embeddings.append(model.run(model.recipe.compensation.apply(face)[None])[0][0])
                person.append(index)
                off_axis_deg.append(round(np.hypot(*light)))
    vectors, truth, angles = np.array(embeddings), np.array(person), np.array(off_axis_deg)
    enrolled = angles <= _SUBSET_1_DEG
    probed = ~enrolled & (angles <= _SUBSET_4_DEG)
    sums = np.array([vectors[enrolled & (truth == i)].sum(axis=0) for i in range(len(people))])
    scores = vectors[probed] @ (sums / np.linalg.norm(sums, axis=1, keepdims=True)).T
    return 100 * float(np.mean(scores.argmax(axis=1) == truth[probed]))
