"""Protocols on the held-out and the calibration people. Every threshold is set on these."""

import itertools
import math
import pickle
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeface.arrays import Floats
from edgeface.media.frame import BgrPicture
from edgeface.model.model_file import Encoder
from edgeface.model.scoring import Scorer
from edgeface.model.thresholds import Thresholds
from edgeface.model.verdict import Judge
from edgeface.model.view_set import ViewSet
from edgeface.people.gallery import Gallery
from edgeface.vision.prepare import prepare
from edgeface.vision.quality import Quality
from tools.support.aligned import light_of
from tools.support.background import find_labelled, split
from tools.support.compensations import FRONTAL_DEG
from tools.support.data import Row, read_protocol
from tools.support.spoiling import CAMERAS
from tools.support.stills import TIGHT_SETS, set_of

# People enrolled over all of a protocol's random galleries.
_ENROLMENTS, _MOST_GALLERIES = 400, 50
_PIE_FRONTAL = ("f08", "f11", "f20")


@dataclass(frozen=True, slots=True)
class Protocol:
    source: str
    enrol_camera: str
    probe_camera: str
    people: int
    photos: int
    # Whether the probes too are lit from the front, as a single enrolled photo is.
    same_light: bool = False
    # Whether the probes are seen from the side. Nobody is enrolled so.
    profiles: bool = False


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
    "portraits": Protocol("cfp", "clean", "clean", 50, 1),
    "profiles": Protocol("cfp", "clean", "clean", 50, 1, profiles=True),
    "masks": Protocol("cfp", "clean", "masked", 17, 1),
    "colour, 3 photos": Protocol("cfp", "clean", "clean", 5, 3),
    "alone": Protocol("lfw", "clean", "webcam", 1, 1),
    "far": Protocol("lfw", "clean", "far", 5, 3),
    "both far": Protocol("lfw", "far", "far", 5, 5),
    "both tiny": Protocol("lfw", "tiny", "tiny", 5, 5),
    "both unfocused": Protocol("lfw", "unfocused", "unfocused", 5, 5),
    "both night": Protocol("lfw", "night", "night", 5, 5),
}


@dataclass(frozen=True, slots=True)
class _Faces:
    """The faces that the product finds through one camera."""

    rows: list[Row]
    qualities: list[Quality]
    embeddings: Floats


@dataclass(frozen=True, slots=True)
class Trials:
    """Every try of a face against many random galleries."""

    # How far the top score lies above its bar, and how far any score lies above its floor.
    over_bar: Floats
    over_floor: Floats
    stranger: NDArray[np.bool_]
    # Whether the top score is the face's own person's.
    right: NDArray[np.bool_]

    def rates(self) -> list[float]:
        """Percentages: named, strangers named, false alarms, and caught."""
        named, ruled_out, probe = self.over_bar >= 0, self.over_floor < 0, ~self.stranger
        parts = (named & self.right)[probe], named[~probe], ruled_out[probe], ruled_out[~probe]
        return [100 * float(part.mean()) for part in parts]

    def strangers_excess(self, share: float) -> float:
        """How far the bar must rise for this share of the strangers to be named."""
        return float(np.quantile(self.over_bar[self.stranger], 1 - share))


class Validation:
    """One encoder's embeddings of the validation faces, which the work folder caches."""

    def __init__(self, encoder: Encoder, work: Path) -> None:
        self._encoder = encoder
        cache = work / f"embeddings-{encoder.info.id}.pickle"
        if not cache.exists():
            faces = {camera: self._embed(camera, work) for camera in CAMERAS}
            cache.write_bytes(pickle.dumps(faces))
        self._faces: dict[str, _Faces] = pickle.loads(cache.read_bytes())

    def _embed(self, camera: str, work: Path) -> _Faces:
        (fitting, held_out), model = split(), self._encoder.empty().load()
        shown = [row for row in held_out if camera == "clean" or set_of(row.path) == "lfw"]
        calibration = read_protocol("calibration")
        if camera == "masked":
            shown = [row for row in calibration if not _is_profile(row.path)]
        shown += calibration * (camera == "clean")
        found = [find_labelled(shown, work / f"validation-{camera}.pickle", CAMERAS[camera])]
        if camera == "clean" and self._encoder.info.kind == "embedder":
            # It has been fitted on nobody here, so it can be tried on the studio's other people.
            studio = [row for row in fitting if set_of(row.path) in TIGHT_SETS]
            found.append(find_labelled(studio, work / "validation-studio.pickle"))
        rows, qualities, embeddings = [], [], []
        for seen in itertools.chain(*found):
            if seen.landmarks:
                face = prepare(BgrPicture(seen.bgr), seen.landmarks, model.recipe)
                [match] = model.match([face])
                rows.append(seen.row)
                qualities.append(match.quality)
                embeddings.append(match.embedding)
        return _Faces(rows, qualities, np.array(embeddings))

    def print_table(self, thresholds: Thresholds) -> None:
        print("| % | named | strangers named | false alarms | caught |")
        print("|---|---|---|---|---|")
        for name, protocol in PROTOCOLS.items():
            rates = self.try_out(protocol, thresholds).rates()
            print(f"| {name} | {' | '.join(f'{rate:.1f}' for rate in rates)} |", flush=True)

    def try_out(self, protocol: Protocol, thresholds: Thresholds) -> Trials:
        encoder = self._encoder.with_info(thresholds=thresholds)
        shown, scorer = self._faces[protocol.probe_camera], Scorer(encoder.info)
        tried = [
            index
            for index, row in enumerate(shown.rows)
            if set_of(row.path) == protocol.source
            and _is_profile(row.path) == protocol.profiles
            and (not protocol.same_light or _may_enrol(row.path, protocol))
        ]
        outcomes = []
        for gallery, enrolled_from in self._galleries(protocol, encoder):
            contents, names = gallery.contents(), gallery.names
            judge = Judge(thresholds, contents.metadata.people)
            all_scores = scorer(shown.embeddings[tried], *contents.templates())
            for index, scores in zip(tried, all_scores, strict=True):
                row, quality, best = shown.rows[index], shown.qualities[index], scores.argmax()
                if row.path not in enrolled_from:
                    view, (bars, floors) = thresholds.appraise(quality), judge.band(quality)
                    margins = (
                        (scores - bars)[best] if view.usable else -9,
                        (scores - floors).max()
                        if view.can_rule_out and judge.clears_thin(scores)
                        else 9,
                    )
                    outcomes.append(
                        (*margins, row.person not in gallery.folder, names[best] == row.person)
                    )
        return Trials(*map(np.array, zip(*outcomes, strict=True)))

    def _galleries(
        self, protocol: Protocol, encoder: Encoder
    ) -> Iterator[tuple[Gallery, set[Path]]]:
        faces = self._faces[protocol.enrol_camera]
        photos: defaultdict[str, list[int]] = defaultdict(list)
        views = [encoder.info.thresholds.appraise(quality) for quality in faces.qualities]
        for index, row in enumerate(faces.rows):
            if set_of(row.path) == protocol.source and _may_enrol(row.path, protocol):
                photos[row.person] += [index] * views[index].can_enrol
        people = [name for name, own in photos.items() if len(own) >= max(protocol.photos, 2)]
        random = np.random.default_rng(0)
        for _ in range(min(_ENROLMENTS // protocol.people, _MOST_GALLERIES)):
            chosen = {
                str(name): random.permutation(photos[name])[: protocol.photos]
                for name in random.permutation(people)[: protocol.people]
            }
            folder = {
                name: ViewSet.of(faces.embeddings[own], [views[index].drop for index in own])
                for name, own in chosen.items()
            }
            yield (
                Gallery(encoder, folder),
                {faces.rows[i].path for own in chosen.values() for i in own},
            )


def _is_profile(path: Path) -> bool:
    return path.name.startswith("profile")


def _may_enrol(path: Path, protocol: Protocol) -> bool:
    """In the studio sets, a person's only photo is lit from the front."""
    if protocol.photos > 1 or protocol.source not in TIGHT_SETS:
        return not _is_profile(path)
    light = light_of(path)
    return math.hypot(*light) <= FRONTAL_DEG if light else path.stem in _PIE_FRONTAL
