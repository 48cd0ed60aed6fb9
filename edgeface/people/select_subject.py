"""Choosing a person's own views from their files, among bystanders and misfiled photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeface.arrays import Floats, unit
from edgeface.model.thresholds import Thresholds
from edgeface.people.gallery import EmbeddingSum
from edgeface.people.read_media import MediaFile, unusable_face
from edgeface.people.report import Note
from edgeface.people.views import View, total

# A file that the others would rule out is pointed out. It is left out only if it also scores below
# this share of what they give each other, so that varied photos keep their odd ones. Set by
# misfiling photos among the validation people, with the built-in encoder and with an embedder.
_SHARE_OF_AGREEMENT = 0.3
# Views are added because the model misses them, so it takes this many `doubt`s to refuse one.
_DOUBTS_TO_REFUSE = 1.5


@dataclass(frozen=True, slots=True)
class FileViews:
    """The views of one person in one file."""

    file: Path
    views: list[View]
    # Kept, though unlike the person's other files.
    doubtful: bool = False

    @property
    def embedding(self) -> Floats:
        return unit(total(self.views))


def select_views(
    name: str,
    media_files: Sequence[MediaFile],
    thresholds: Thresholds,
    known: EmbeddingSum | None = None,
) -> tuple[list[FileViews], list[Note]]:
    """`known` is what the model already has of this person."""
    clear = [
        FileViews(media.file, media.people[media.subject])
        for media in media_files
        if media.subject is not None and not media.people[media.subject][0].flaw
    ]
    embeddings = {take.file: take.embedding for take in clear}
    everything = sum(embeddings.values(), 0 if known is None else known.sum)
    takes, notes = [], []
    for media in media_files:
        chosen = media.subject
        if len(media.people) > 1 and (known is not None or len(clear) > (media.file in embeddings)):
            others = np.asarray(everything - embeddings.get(media.file, 0), np.float32)
            chosen = _recognise(media, unit(others), thresholds)
        if chosen is None or media.people[chosen][0].flaw:
            notes.append(Note("skipped", f"Skipped: {_why(name, media, chosen)}", name, media.file))
            continue
        takes.append(FileViews(media.file, media.people[chosen]))
        if media.trouble:
            notes.append(Note("partial", f"Used in part: {media.trouble}", name, media.file))
    takes, misfiled = _without_misfiled(name, takes, thresholds, known)
    return takes, notes + misfiled


def _recognise(media: MediaFile, template: Floats, thresholds: Thresholds) -> int | None:
    """The one face that matches the person's other photos, or else the dominant one."""
    scores = [float(unit(total(views)) @ template) for views in media.people]
    second, best = sorted(range(len(scores)), key=scores.__getitem__)[-2:]
    if scores[best] >= thresholds.name and scores[best] - scores[second] >= thresholds.doubt:
        return best
    return media.subject


def _why(name: str, media: MediaFile, chosen: int | None) -> str:
    if chosen is not None:
        return unusable_face(media.file, str(media.people[chosen][0].flaw))
    if media.people:
        return f"{media.file} shows several faces, and none is clearly {name}: crop it to one"
    return media.trouble or f"no face was found in {media.file}"


def _agreement(embeddings: Floats) -> tuple[Floats, float]:
    """Each file's score against the core of the others, and how well that core agrees.

    The core is the most typical two thirds. Leaving the rest out keeps two photos of one intruder
    from confirming each other.
    """
    typical = (unit(embeddings.sum(axis=0) - embeddings) * embeddings).sum(axis=1)
    core = np.zeros(len(embeddings), bool)
    core[np.argsort(-typical)[: max(2, len(embeddings) * 2 // 3)]] = True
    others = embeddings[core].sum(axis=0) - embeddings * core[:, None]
    scores = (unit(others) * embeddings).sum(axis=1)
    return scores, float(np.median(scores[core]))


def _without_misfiled(
    name: str, takes: list[FileViews], thresholds: Thresholds, known: EmbeddingSum | None
) -> tuple[list[FileViews], list[Note]]:
    if not takes or (len(takes) == 1 and known is None):
        return takes, []
    embeddings = np.array([take.embedding for take in takes])
    doubtful_below = thresholds.name - thresholds.doubt
    if known is None:
        scores, agreement = _agreement(embeddings)
        settled = agreement >= thresholds.name
        wrong_below = min(_SHARE_OF_AGREEMENT * agreement, doubtful_below)
    else:
        # New photos that agree only with each other may all show someone else.
        scores = embeddings @ unit(known.sum)
        settled = known.views > 1
        wrong_below = thresholds.name - _DOUBTS_TO_REFUSE * thresholds.doubt
    kept, notes = [], []
    for take, score in zip(takes, scores, strict=True):
        if settled and score < wrong_below:
            text = f"Left out: {take.file} shows someone other than {name}, by their other photos"
            notes.append(Note("wrong_photo", text, name, take.file))
            continue
        kept.append(replace(take, doubtful=score < doubtful_below))
        if kept[-1].doubtful:
            text = f"Check: {take.file} is unlike the other photos of {name}. Remove it if wrong"
            notes.append(Note("doubtful_photo", text, name, take.file))
    return kept, notes
