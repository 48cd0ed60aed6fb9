"""Protocols shaped like the four, on the held-out people. All choices are made on these."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeface.arrays import Floats, Pixels
from edgeface.encoders.graph_builder import GraphBuilder
from edgeface.encoders.model_file import Encoder, ModelFile
from edgeface.media.frame import BgrPicture
from edgeface.model.thresholds import Thresholds
from edgeface.people.gallery import EmbeddingSum, Gallery
from edgeface.vision.compensation import Raw
from edgeface.vision.crop import Geometry, crop
from edgeface.vision.prepare import Recipe
from edgeface.vision.quality import Quality, measure_quality
from tools.encoder.background import look, split
from tools.encoder.gather import GEOMETRY
from tools.encoder.graph import run
from tools.support.aligned import light_of
from tools.support.compensations import FRONTAL_DEG
from tools.support.data import Row
from tools.support.stills import set_of

# People enrolled over all of a protocol's random galleries.
_ENROLMENTS, _MOST_GALLERIES = 600, 200
_PIE_FRONTAL = ("f08", "f11", "f20")


def _filmed(bgr: Pixels, scale: float, gain: float, noise: float, jpeg_quality: int) -> Pixels:
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    noisy = grey * gain + np.random.default_rng(int(grey.sum())).normal(0, noise, grey.shape)
    levels = noisy.clip(0, 255).round().astype(np.uint8)
    file = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1]
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))


def _in_one_room(bgr: Pixels) -> Pixels:
    """Everyone before the same wall, under the same lamp, through the same odd lens."""
    y, x = np.mgrid[:250, :250]
    head = np.clip(6 * (1.15 - np.hypot((x - 125) / 62, (y - 122) / 92)), 0, 1)
    lamp = np.interp(x, (105, 145), (0.55, 1.1)) * np.interp(y, (70, 180), (1.15, 0.75))
    scene = (bgr * head[..., None] + 200 * (1 - head[..., None])) * lamp[..., None]
    smeared = cv2.GaussianBlur(scene.astype(np.float32), (0, 0), 1.2, sigmaY=0.3)
    sharpened = cv2.addWeighted(smeared, 2.5, cv2.GaussianBlur(smeared, (0, 0), 2), -1.5, 0)
    return _filmed(sharpened.clip(0, 255).astype(np.uint8), 1, 1, 3, 70)


# An LFW face is about 100 px wide.
CAMERAS: dict[str, Callable[[Pixels], Pixels]] = {
    "clean": lambda bgr: bgr,
    "webcam": partial(_filmed, scale=0.8, gain=0.8, noise=3, jpeg_quality=70),
    "room": _in_one_room,
    "far": partial(_filmed, scale=0.48, gain=1, noise=2, jpeg_quality=65),
    "tiny": partial(_filmed, scale=0.3, gain=1, noise=2, jpeg_quality=65),
    "unfocused": lambda bgr: _filmed(cv2.GaussianBlur(bgr, (0, 0), 3), 1, 1, 2, 85),
    "night": partial(_filmed, scale=0.8, gain=0.15, noise=3, jpeg_quality=70),
}


@dataclass(frozen=True, slots=True)
class Protocol:
    source: str
    enrol_camera: str
    probe_camera: str
    people: int
    photos: int
    # Whether the probes too are lit from the front, as a single enrolled photo is.
    same_light: bool = False


PROTOCOLS = {
    "office": Protocol("lfw", "webcam", "webcam", 5, 5),
    "rooms": Protocol("lfw", "clean", "clean", 5, 3),
    "wild": Protocol("lfw", "clean", "clean", 50, 5),
    "harsh": Protocol("yaleb", "clean", "clean", 3, 1),
    "studio": Protocol("pie", "clean", "clean", 10, 1),
    "studio, 5 photos": Protocol("pie", "clean", "clean", 5, 5),
    "harsh, 5 photos": Protocol("yaleb", "clean", "clean", 3, 5),
    "same light": Protocol("pie", "clean", "clean", 5, 1, same_light=True),
    "one room": Protocol("lfw", "room", "room", 5, 5),
    "alone": Protocol("lfw", "clean", "webcam", 1, 1),
    "far": Protocol("lfw", "clean", "far", 5, 3),
    "both far": Protocol("lfw", "far", "far", 5, 5),
    "both tiny": Protocol("lfw", "tiny", "tiny", 5, 5),
    "both unfocused": Protocol("lfw", "unfocused", "unfocused", 5, 5),
    "both night": Protocol("lfw", "night", "night", 5, 5),
}


@dataclass(frozen=True, slots=True)
class Crop:
    row: Row
    pixels: Pixels
    quality: Quality


# By camera.
Crops = Mapping[str, Sequence[Crop]]


@dataclass(frozen=True, slots=True)
class Trials:
    """Every try of a held-out face against many random galleries."""

    # The top score, and the bar and the floor that it was judged by.
    score: Floats
    bar: Floats
    floor: Floats
    stranger: NDArray[np.bool_]
    # Whether the top score is the face's own person's.
    right: NDArray[np.bool_]

    def rates(self) -> tuple[float, float, float, float]:
        """Percentages: probes named, strangers named, and each of the two called a stranger."""
        named, ruled_out, probe = self.score >= self.bar, self.score < self.floor, ~self.stranger
        parts = (named & self.right)[probe], named[~probe], ruled_out[probe], ruled_out[~probe]
        first, second, third, fourth = (100 * float(part.mean()) for part in parts)
        return first, second, third, fourth

    def strangers_excess(self, share: float) -> float:
        """How far the bar must rise for this share of the strangers to be named."""
        return float(np.quantile((self.score - self.bar)[self.stranger], 1 - share))


def crop_held_out(geometry: Geometry, work: Path, *, colour: bool = False) -> Crops:
    """The faces that the product finds through each camera."""
    rows, crops = split()[1], defaultdict(list)
    for name, camera in CAMERAS.items():
        shown = [row for row in rows if name == "clean" or set_of(row.path) == "lfw"]
        for seen in look(shown, work / f"validation-{name}.pickle", camera):
            if seen.landmarks:
                face = crop(BgrPicture(seen.bgr), seen.landmarks.points, geometry, grey=not colour)
                crops[name].append(Crop(seen.row, face, measure_quality(face, seen.landmarks)))
    return crops


def embed(encoder: Encoder, crops: Crops) -> dict[str, Floats]:
    compensate = encoder.info.recipe.compensation.apply
    return {
        camera: run(encoder.graph, np.array([compensate(each.pixels) for each in own]))
        for camera, own in crops.items()
    }


def try_out(
    protocol: Protocol, crops: Crops, embeddings: Mapping[str, Floats], thresholds: Thresholds
) -> Trials:
    portraits = defaultdict(list)
    for index, each in enumerate(crops[protocol.enrol_camera]):
        if set_of(each.row.path) == protocol.source and _may_enrol(each.row.path, protocol):
            portraits[each.row.person].append(index)
    people = [name for name, own in portraits.items() if len(own) >= max(protocol.photos, 2)]
    shown = crops[protocol.probe_camera]
    person = np.array([each.row.person for each in shown])
    place = {each.row.path: index for index, each in enumerate(shown)}
    tried = np.array([set_of(each.row.path) == protocol.source for each in shown])
    if protocol.same_light:
        tried &= [_may_enrol(each.row.path, protocol) for each in shown]
    bars, floors = np.array([thresholds.band(protocol.people, each.quality) for each in shown]).T
    # An unusable face is neither named nor ruled out.
    unusable = np.array([thresholds.flaw(each.quality) is not None for each in shown])
    bars[unusable], floors[unusable] = 9, -9

    random, columns = np.random.default_rng(0), []
    for _ in range(min(_ENROLMENTS // protocol.people, _MOST_GALLERIES)):
        chosen = random.permutation(people)[: protocol.people]
        photos = np.array([random.permutation(portraits[n])[: protocol.photos] for n in chosen])
        sums = embeddings[protocol.enrol_camera][photos].sum(axis=1)
        gallery = gallery_of(sums, protocol.photos, thresholds).load()
        scores = gallery.run(embeddings[protocol.probe_camera])[1]
        used = (crops[protocol.enrol_camera][index].row.path for index in photos.flat)
        kept = tried.copy()
        kept[[place[path] for path in used if path in place]] = False
        right = chosen[scores.argmax(axis=1)] == person
        parts = scores.max(axis=1), bars, floors, ~np.isin(person, chosen), right
        columns.append([part[kept] for part in parts])
    return Trials(*(np.concatenate(column) for column in zip(*columns, strict=True)))


def gallery_of(sums: Floats, views: int, thresholds: Thresholds) -> ModelFile:
    """The product's gallery, behind an encoder that hands its input on."""
    builder = GraphBuilder()
    builder.add("Identity", "face", output="embedding")
    graph = builder.encoder(sums.shape[1:], sums.shape[1])
    encoder = Encoder.of(graph, "base", Recipe(geometry=GEOMETRY, compensation=Raw()), thresholds)
    people = {f"{row:03}": EmbeddingSum(total, views) for row, total in enumerate(sums)}
    return Gallery(encoder, people).contents()


def _may_enrol(path: Path, protocol: Protocol) -> bool:
    """In the studio sets, a person's only photo is lit from the front."""
    if protocol.photos > 1 or protocol.source == "lfw":
        return True
    light = light_of(path)
    return math.hypot(*light) <= FRONTAL_DEG if light else path.stem in _PIE_FRONTAL
