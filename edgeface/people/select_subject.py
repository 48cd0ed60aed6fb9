"""Choosing a person's own face in each of their files, among bystanders."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgeface.arrays import Floats
from edgeface.model.scoring import Scorer
from edgeface.model.view_set import ViewSet
from edgeface.people.read_media import MediaFile, unusable_face
from edgeface.people.report import Note
from edgeface.people.views import View, template


@dataclass(frozen=True, slots=True)
class FileViews:
    """The views of one person in one file."""

    file: Path
    views: list[View]

    @property
    def embedding(self) -> Floats:
        return template(self.views)


def select_views(
    name: str,
    media_files: Sequence[MediaFile],
    scorer: Scorer,
    known: ViewSet | None = None,
) -> tuple[list[FileViews], list[Note]]:
    """`known` is what the model already has of this person."""
    clear = [
        FileViews(media.file, media.people[media.subject])
        for media in media_files
        if media.subject is not None and not media.people[media.subject][0].flaw
    ]
    embeddings = {each.file: each.embedding for each in clear}
    everything = sum(embeddings.values(), 0 if known is None else known.sum)
    selected, notes = [], []
    for media in media_files:
        chosen = media.subject
        others = len(clear) - (media.file in embeddings) + (known.views if known else 0)
        if len(media.people) > 1 and others:
            others_sum = np.asarray(everything - embeddings.get(media.file, 0), np.float32)
            chosen = _recognise(media, others_sum, others, scorer)
        if chosen is None or media.people[chosen][0].flaw:
            notes.append(Note("skipped", f"Skipped: {_why(name, media, chosen)}", name, media.file))
            continue
        selected.append(FileViews(media.file, media.people[chosen]))
        if media.trouble:
            notes.append(Note("partial", f"Used in part: {media.trouble}", name, media.file))
    return selected, notes


def _recognise(media: MediaFile, others_sum: Floats, others: int, scorer: Scorer) -> int | None:
    """The one face that matches the person's other photos, or else the dominant one."""
    faces, thresholds = np.array([template(views) for views in media.people]), scorer.thresholds
    scores = scorer(faces, others_sum[None], np.array([others]))[:, 0].tolist()
    second, best = sorted(range(len(scores)), key=scores.__getitem__)[-2:]
    if scores[best] >= thresholds.name and scores[best] - scores[second] >= thresholds.doubt:
        return best
    return media.subject


def _why(name: str, media: MediaFile, chosen: int | None) -> str:
    if chosen is not None:
        return unusable_face(media.file, str(media.people[chosen][0].flaw))
    if media.people:
        return f"{media.file} shows several faces, and none is clearly {name}: cut it down to one"
    return media.trouble or f"no face was found in {media.file}"
