"""Choosing a person's own views from their shots, among bystanders and misfiled photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeface.model.thresholds import Thresholds
from edgeface.training.report import Note
from edgeface.training.shots import Shot, unusable_face
from edgeface.training.views import View, direction, total
from edgeface.vision.sighting import Floats

# Scores as shares of the one that names a person. docs/people.md has the rates that they give.
# Below this a photo is pointed out, and below the next it shows someone else.
_DOUBTFUL = 0.8
_WRONG = 0.6


@dataclass(frozen=True, slots=True)
class Take:
    """The views of one person in one file."""

    file: Path
    views: list[View]
    # Kept, though unlike the person's other files.
    doubtful: bool = False

    @property
    def embedding(self) -> Floats:
        return direction(total(self.views))


def choose_takes(
    name: str, shots: Sequence[Shot], thresholds: Thresholds, known: Floats | None = None
) -> tuple[list[Take], list[Note]]:
    """`known` is the sum of the views that the model already has of this person."""
    clear = [
        Take(shot.file, shot.people[shot.subject])
        for shot in shots
        if shot.subject is not None and not shot.people[shot.subject][0].flaw
    ]
    embeddings = {take.file: take.embedding for take in clear}
    everything = sum(embeddings.values(), 0 if known is None else known)
    takes, notes = [], []
    for shot in shots:
        chosen = shot.subject
        if len(shot.people) > 1 and (known is not None or len(clear) > (shot.file in embeddings)):
            others = np.asarray(everything - embeddings.get(shot.file, 0), np.float32)
            chosen = _recognise(shot, direction(others), thresholds)
        if chosen is None or shot.people[chosen][0].flaw:
            notes.append(Note("skipped", f"Skipped: {_why(name, shot, chosen)}", name, shot.file))
            continue
        takes.append(Take(shot.file, shot.people[chosen]))
        if shot.trouble:
            notes.append(Note("partial", f"Used in part: {shot.trouble}", name, shot.file))
    takes, misfiled = _without_misfiled(name, takes, thresholds, known)
    return takes, notes + misfiled


def _recognise(shot: Shot, template: Floats, thresholds: Thresholds) -> int | None:
    """The one face that matches the person's other photos, or else the dominant one."""
    scores = [float(direction(total(views)) @ template) for views in shot.people]
    second, best = sorted(range(len(scores)), key=scores.__getitem__)[-2:]
    if scores[best] >= thresholds.name and scores[best] - scores[second] >= thresholds.doubt:
        return best
    return shot.subject


def _why(name: str, shot: Shot, chosen: int | None) -> str:
    if chosen is not None:
        return unusable_face(shot.file, str(shot.people[chosen][0].flaw))
    if shot.people:
        return f"{shot.file} shows several faces, and none is clearly {name}: crop it to one"
    return shot.trouble or f"no face was found in {shot.file}"


def agreement(embeddings: Floats, known: Floats | None) -> tuple[Floats, float]:
    """Each file's score against the core of the others, and how well that core agrees.

    The core is the most typical two thirds. Leaving the rest out keeps two photos of one intruder
    from vouching for each other.
    """
    base = np.zeros_like(embeddings[0]) if known is None else known
    typical = (direction(base + embeddings.sum(axis=0) - embeddings) * embeddings).sum(axis=1)
    core = np.zeros(len(embeddings), bool)
    core[np.argsort(-typical)[: max(2, len(embeddings) * 2 // 3)]] = True
    others = base + embeddings[core].sum(axis=0) - embeddings * core[:, None]
    scores = (direction(others) * embeddings).sum(axis=1)
    return scores, float(np.median(scores[core]))


def _without_misfiled(
    name: str, takes: list[Take], thresholds: Thresholds, known: Floats | None
) -> tuple[list[Take], list[Note]]:
    if not takes or (len(takes) == 1 and known is None):
        return takes, []
    embeddings = np.array([take.embedding for take in takes])
    scores, core_score = agreement(embeddings, None)
    settled = core_score >= thresholds.name
    if known is not None:
        # New photos that agree only with each other may all show someone else.
        scores, settled = embeddings @ direction(known), True
    kept, notes = [], []
    for take, score in zip(takes, scores, strict=True):
        if settled and score < _WRONG * thresholds.name:
            text = f"Left out: {take.file} shows someone other than {name}, by their other photos"
            notes.append(Note("wrong_photo", text, name, take.file))
            continue
        kept.append(replace(take, doubtful=score < _DOUBTFUL * thresholds.name))
        if kept[-1].doubtful:
            text = f"Check: {take.file} is unlike the other photos of {name}. Remove it if wrong"
            notes.append(Note("doubtful_photo", text, name, take.file))
    return kept, notes
