"""Thresholds for a fit, from leaving its people out in turn to stand for strangers."""

import math
from typing import NamedTuple

import numpy as np

from edgeface.arrays import Doubles, Floats, Indices
from edgeface.encoders.lda import Discriminant, null_space_lda, principal_axes
from edgeface.model.presets import Preset, fit_preset


class _Prior(NamedTuple):
    # The least score that names, at 5,000 pixels and where someone's own photos score 1.
    floor: float
    same_face: float


# Floors: about what 1% of strangers reached in the worst of 75 to 340 galleries drawn from the
# background people. The worst are those where one person alone was enrolled by the camera that
# sees the strangers, which leaving people out cannot reveal.
# same_face: between the cosines of one person and of two, on the GRID talking-head clips.
_PRIORS = {
    "scfa": _Prior(0.32, 0.42),
    "scwad": _Prior(0.48, 0.78),
    "hist": _Prior(0.44, 0.78),
    "none": _Prior(0.5, 0.85),
}
_PRIOR_PIXELS = 5000
# Chance likeness grows as the mask shrinks. This power follows it down to 400 pixels.
_PIXELS_POWER = 0.15
# Standard deviations above the left-out people's mean score. Real strangers' 1% lay at about 3.
_DEVIATIONS = 3
# Larger galleries are left out a tenth at a time, to bound the number of fits.
_MOST_FITS = 10
# Below either count the evidence is thin, and a name needs this much more.
_ENOUGH_PEOPLE = 5
_ENOUGH_PHOTOS = 15
_THIN_MARGIN = 1.1


def left_out_scores(rows: Floats, labels: Indices, mean_faces: Floats) -> Doubles:
    """Each photo's top score in a fit that has never seen its person."""
    # The photos span few of the pixels' directions, and every fit is the same within that span.
    everything = np.vstack([rows, mean_faces], dtype=np.float64)
    coordinates = everything @ principal_axes(everything, floor=1)[1]
    faces, means = coordinates[: len(rows)], coordinates[len(rows) :]
    scores = np.zeros(len(rows))
    for turn in np.unique(labels % _MOST_FITS):
        out = labels % _MOST_FITS == turn
        kept, people = faces[~out], labels[~out]
        count = len(np.unique(people))
        if count == 1:  # One person can be told only from the mean faces.
            kept, people = np.vstack([kept, means.mean(axis=0)]), np.append(people, _MOST_FITS)
        scores[out] = null_space_lda(kept, people, means).scores(faces[out])[:, :count].max(axis=1)
    return scores


def fit_thresholds(
    rows: Floats, labels: Indices, mean_faces: Floats, discriminant: Discriminant, compensation: str
) -> tuple[Preset, list[str]]:
    """The rows and the mean faces are masked already. The notes are for the user."""
    photos = np.bincount(labels)
    own = np.bincount(labels, discriminant.scores(rows)[np.arange(len(rows)), labels]) / photos
    prior = _PRIORS[compensation]
    # Varied photos average their camera and light away, and with them what strangers could share.
    floor = prior.floor * math.sqrt(own.max())
    floor *= max(_PRIOR_PIXELS / rows.shape[1], 1) ** _PIXELS_POWER
    strangers = left_out_scores(rows, labels, mean_faces)
    least = max(floor, float(strangers.mean() + _DEVIATIONS * strangers.std()))
    thin = len(photos) < _ENOUGH_PEOPLE or len(rows) < _ENOUGH_PHOTOS
    name = least * (_THIN_MARGIN if thin else 1)
    notes = [
        f"Fitted {rows.shape[1]} pixels to {len(rows)} photos of {len(photos)} people. Left out "
        f"in turn, they scored up to {strangers.max():.2f} as strangers; a name needs {name:.2f}"
    ]
    if thin:
        notes.append(
            "This is thin evidence about strangers, so the model errs toward unsure: "
            "add people and photos, calibrate with --strangers, or drop --fit"
        )
    if faint := int((own < name).sum()):
        notes.append(
            f"For {faint} of the people even their own photos score too low to be named: give "
            "everyone about as many photos, from the same camera, or drop --fit"
        )
    return fit_preset(name, prior.same_face), notes
