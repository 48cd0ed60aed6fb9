"""What a user says of a visit: "This is..." and "Not this person".

Each step has its own undoing, which acts on the model as it is by then. So undoing a lesson never
takes back what anyone else has done since.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgeface.arrays import unit
from edgeface.errors import WrongCallError
from edgeface.files import file_id
from edgeface.history.database import open_history
from edgeface.history.relabelling import Identity, no_visit, relabel
from edgeface.history.search import rows_of, snapshot_of
from edgeface.history.undo import Step
from edgeface.model.metadata import clean_name
from edgeface.model.scoring import REJECTION
from edgeface.model.view_set import ViewSet
from edgeface.people.gallery import check_changeable
from edgeface.people.read_media import MediaFile
from edgeface.people.views import view_set
from edgeface.web.teaching.served_model import ServedModel
from edgeface.web.teaching.snapshot_faces import SnapshotFace, alike, face_in
from edgeface.web.teaching.views import add_views, drop_views

# The source of a rejected example, before its visit's id. It keeps no picture of its own.
VISIT_SOURCE = "visit:"
_NEAREST_NAMES = 3
_TOO_POOR = "This picture is too poor to learn from, so only the history has changed."


class Lesson:
    """One visit, and the face in its snapshot."""

    def __init__(self, served: ServedModel, history: Path, visit: int) -> None:
        self._served, self._history, self._loaded = served, history, served.now()
        with open_history(history) as database:
            rows, jpeg = rows_of(database, [visit]), snapshot_of(database, visit)
        if not rows:
            raise no_visit()
        self._visit, self._face = rows[0], face_in(jpeg, self._loaded)
        self._undoing: list[Step] = []
        self.notes: list[str] = []

    def advice(self) -> dict[str, object]:
        """Who it could be, and the visits that may show the same face."""
        if not (face := self._face):
            return {"learnable": False, "nearest": [], "likely": [], "alike": []}
        names, match = self._loaded.model.names, face.match
        nearest = np.argsort(-match.support)[:_NEAREST_NAMES]
        with open_history(self._history) as database:
            is_sure = alike(database, self._visit, match, self._loaded)
            others = rows_of(database, [*is_sure])
        return {
            "learnable": not face.view.flaw,
            "nearest": [names[row] for row in nearest if match.support[row] >= 0],
            "likely": [names[match.best or 0]] if match.state == "known" else [],
            "alike": [row.for_page() | {"sure": is_sure[row.id]} for row in others],
        }

    def this_is(self, name: str, also: Sequence[int], *, force: bool) -> list[Step]:
        name, gallery, face = clean_name(name), self._loaded.gallery, self._face
        check_changeable(gallery, self._served.path)
        if face and not face.view.flaw:
            self._own(face, name, force=force)
        elif gallery.has(name):
            self.notes.append(_TOO_POOR)
        else:
            raise WrongCallError(
                "this picture is too poor to learn a new person from: choose a clearer visit, "
                "or add their photo on the People page"
            )
        if face and self._visit.name and self._visit.name != name:
            self._disown(face, self._visit.name)
        return self._relabel(also, (name, self._served.now().gallery.id_of(name)))

    def is_not(self, name: str, also: Sequence[int]) -> list[Step]:
        check_changeable(self._loaded.gallery, self._served.path)
        if self._visit.name != name:
            raise WrongCallError(f"this visit is no longer put down to {name}")
        if self._face:
            self._disown(self._face, name)
        else:
            self.notes.append(_TOO_POOR)
        return self._relabel(also, None)

    def _relabel(self, also: Sequence[int], who: Identity | None) -> list[Step]:
        visits, model_file = [self._visit.id, *also], file_id(self._served.path)
        return [*self._undoing, relabel(self._history, visits, who, model_file)]

    def _own(self, face: SnapshotFace, name: str, *, force: bool) -> None:
        gallery = self._loaded.gallery
        if not _is_among(face, gallery.views_of(name)):
            self._enrol(face, name, force=force)
            self._undoing.append(lambda: self._drop(face, name))
        if _is_among(face, gallery.rejected.get(name)):
            self._drop(face, name, rejected=True)
            self._undoing.append(lambda: self._reject(face, name))

    def _disown(self, face: SnapshotFace, name: str) -> None:
        gallery = self._loaded.gallery
        views = gallery.views_of(name)
        if _is_among(face, views):
            # They were taught this very picture, and that was the mistake.
            self._drop(face, name)
            self._undoing.append(lambda: self._enrol(face, name, force=True))
        elif views and not _is_among(face, gallery.rejected.get(name)):
            self._reject(face, name)
            self._undoing.append(lambda: self._drop(face, name, rejected=True))
            match, loaded = face.match, self._loaded
            [[score]] = loaded.scorer(
                match.embedding[None], views.sum[None], np.array([views.views])
            )
            loss = REJECTION * (1 - match.embedding @ unit(views.sum))
            if score - loss >= loaded.model.rule.accept_score(match.view):
                self.notes.append(
                    f"This face is so like the views of {name} that it may get their name again. "
                    "If one of those views shows someone else, remove it on the People page."
                )

    def _enrol(self, face: SnapshotFace, name: str, *, force: bool) -> None:
        media = MediaFile(Path("This picture"), [[face.view]], 0)
        report = add_views(self._served, self._loaded, name, [media], force=force)
        self.notes += [note.text for note in report.notes if note.kind == "lookalike"]

    def _reject(self, face: SnapshotFace, name: str) -> None:
        example = replace(face.view, source=f"{VISIT_SOURCE}{self._visit.id}")
        with self._served.editing() as (gallery, _):
            same_encoder = gallery.encoder.info.id == self._loaded.gallery.encoder.info.id
            if same_encoder and gallery.views_of(name):
                gallery.reject(name, view_set([example]))

    def _drop(self, face: SnapshotFace, name: str, *, rejected: bool = False) -> None:
        drop_views(self._served, name, view_set([face.view]).ids, rejected=rejected)


def _is_among(face: SnapshotFace, views: ViewSet | None) -> bool:
    return views is not None and view_set([face.view]).ids[0] in views.ids
