"""The protocols through the peer and LBPH. They have no defaults, so each gets hindsight."""

from collections.abc import Sequence

import cv2
import numpy as np

from edgeface.arrays import Floats, Pixels
from edgeface.encoders.built_in import built_in_encoder
from edgeface.media.frame import BgrPicture
from edgeface.rectangles import Box
from edgeface.vision.crop import crop
from edgeface.vision.finder import Finder
from tools.accuracy.product import Figures
from tools.support.data import Row
from tools.support.peer import Peer
from tools.support.stills import central_face, off_centre_px, read_still

# The nearest person and a score that rises with likeness, or None where no face was found.
Guess = tuple[str, float] | None


def with_hindsight(rows: Sequence[Row], guesses: Sequence[Guess]) -> Figures:
    """At the lowest threshold that names at most 1% of this protocol's strangers."""
    strangers = [
        guess[1] if guess else -np.inf
        for row, guess in zip(rows, guesses, strict=True)
        if row.role == "stranger"
    ]
    bar = sorted(strangers, reverse=True)[len(strangers) // 100]
    names = [guess[0] if guess and guess[1] > bar else None for guess in guesses]
    return Figures.of(rows, names, sum(guess is not None for guess in guesses))


def measure_peer(rows: Sequence[Row]) -> Figures:
    peer = Peer()

    def embed(row: Row) -> Floats | None:
        bgr = read_still(row.path)
        faces = sorted(peer.detect(bgr), key=lambda face: off_centre_px(Box(*face[:4]), bgr))
        return peer.embed(bgr, faces[:1])[0] if faces else None

    sums: dict[str, Floats] = {}
    for row in rows:
        if row.role == "enrol" and (vector := embed(row)) is not None:
            sums[row.person] = vector + sums.get(row.person, 0)
    templates = {person: total / np.linalg.norm(total) for person, total in sums.items()}

    def guess(vector: Floats | None) -> Guess:
        if vector is None:
            return None
        scores = {person: float(vector @ template) for person, template in templates.items()}
        return max(scores.items(), key=lambda entry: entry[1])

    tried = [row for row in rows if row.role != "enrol"]
    return with_hindsight(tried, [guess(embed(row)) for row in tried])


def measure_lbph(rows: Sequence[Row]) -> Figures:
    """OpenCV's LBPH, on the faces that edgeface finds and crops."""
    geometry = built_in_encoder().info.recipe.geometry

    def cut(finder: Finder, row: Row) -> Pixels | None:
        bgr = read_still(row.path)
        landmarks = central_face(finder, bgr)
        return crop(BgrPicture(bgr), landmarks.points, geometry) if landmarks else None

    with Finder() as finder:
        faces = [(row, cut(finder, row)) for row in rows]
    known = [(row.person, face) for row, face in faces if row.role == "enrol" and face is not None]
    lbph = cv2.face.LBPHFaceRecognizer.create()
    lbph.train([face for _, face in known], np.arange(len(known)))

    def guess(face: Pixels | None) -> Guess:
        if face is None:
            return None
        photo, distance = lbph.predict(face)
        return known[photo][0], -distance

    tried = [(row, face) for row, face in faces if row.role != "enrol"]
    return with_hindsight([row for row, _ in tried], [guess(face) for _, face in tried])
