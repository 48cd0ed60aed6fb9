"""Who trains, who is enrolled and who is probed, in each of the paper's tests."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path

import cv2
import numpy as np

from edgeface.errors import EdgefaceError
from edgeface.media.photo import read_photo
from edgeface.people.photo_folder import files_under
from edgeface.vision.crop import Geometry
from tools.paper.experiment import Protocol
from tools.support.aligned import PIE, YALE, YALE_BACKGROUND, light_of, read_yale, regrid
from tools.support.compensations import FRONTAL_DEG, GRAZING_DEG, LitFace
from tools.support.data import DATA

# The greatest angle of the light in each of Yale B's first four subsets, in degrees.
_SUBSET_EDGES_DEG = (FRONTAL_DEG, 25, 54, GRAZING_DEG)
# The paper does not name its lights. These are the two extremes and two frontal ones.
_PIE_TRAINING, _PIE_GALLERY = ("f02.*", "f11.*", "f17.*"), ("f08.*",)


def subset_of(face: LitFace) -> int:
    return int(np.searchsorted(_SUBSET_EDGES_DEG, face.off_axis_deg)) + 1


def yale_faces(people: Iterable[int]) -> list[LitFace]:
    faces = [face for face in read_yale(people, YALE) if face.off_axis_deg <= GRAZING_DEG]
    if not faces:
        raise EdgefaceError(f"there is no Yale B in {DATA}: point EDGEFACE_DATA at the data")
    return faces


def yale(faces: Sequence[LitFace], outsiders: Sequence[LitFace]) -> Protocol:
    frontal = [face for face in faces if face.frontal]
    return Protocol("Yale B", frontal, frontal, [f for f in faces if not f.frontal], outsiders)


def yale_b() -> Protocol:
    return yale(yale_faces(range(1, 11)), yale_faces(YALE_BACKGROUND))


def validation_folds() -> list[Protocol]:
    """Yale B's test on ten of people 20-39, with the other ten as outsiders, four ways."""
    faces = yale_faces(YALE_BACKGROUND)
    people = sorted({face.person for face in faces})
    return [
        yale([f for f in faces if f.person in ten], [f for f in faces if f.person not in ten])
        for ten in (people[:10], people[10:], people[::2], people[1::2])
    ]


def cmu_pie() -> Protocol:
    outsiders = yale_faces(YALE_BACKGROUND)
    return from_folder(DATA / "pie", PIE, _PIE_TRAINING, _PIE_GALLERY, outsiders, "CMU-PIE")


def read_folder(folder: Path, geometry: Geometry) -> list[tuple[Path, LitFace]]:
    """FOLDER/person/*, in Yale's geometry. A name that does not tell the light counts as 0, 0."""
    faces = []
    for path in files_under(folder) if folder.is_dir() else []:
        person, *inside = path.relative_to(folder).parts
        if inside:
            grey = cv2.cvtColor(read_photo(path).bgr(), cv2.COLOR_BGR2GRAY)
            light = light_of(path) or (0, 0)
            faces.append((path, LitFace(person, regrid(grey, geometry, YALE), *light)))
    if not faces:
        raise EdgefaceError(f"{folder} holds no faces: fill it as PERSON/image.png")
    return faces


def from_folder(
    folder: Path,
    geometry: Geometry,
    training: Sequence[str],
    gallery: Sequence[str],
    outsiders: Sequence[LitFace],
    name: str,
) -> Protocol:
    """Patterns of file names pick the training and gallery faces. All others are probes."""
    faces = read_folder(folder, geometry)

    def matches(path: Path, patterns: Sequence[str]) -> bool:
        return any(fnmatch(path.name, pattern) for pattern in patterns)

    roles = {
        "training": [face for path, face in faces if matches(path, training)],
        "gallery": [face for path, face in faces if matches(path, gallery)],
        "probe": [face for path, face in faces if not matches(path, [*training, *gallery])],
    }
    if empty := [role for role, chosen in roles.items() if not chosen]:
        raise EdgefaceError(f"{folder} has no {empty[0]} faces: check --train and --gallery")
    return Protocol(name, roles["training"], roles["gallery"], roles["probe"], outsiders)
