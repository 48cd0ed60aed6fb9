"""CompreFace's subjects and their examples, which are our people and their views."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from edgeface.media.photo import PhotoBytes
from edgeface.model.metadata import clean_name
from edgeface.model.view_set import ViewSet
from edgeface.people.editing import remove_views
from edgeface.people.gallery import Gallery, check_no_twin, check_size
from edgeface.people.read_media import MediaFile
from edgeface.people.removal import Removal, remove_person
from edgeface.people.renaming import rename
from edgeface.people.views import view_set
from edgeface.web.compreface.errors import ApiError, Code
from edgeface.web.compreface.recognition import Options, find
from edgeface.web.teaching.refusals import DOUBTFUL, refusing
from edgeface.web.teaching.served_model import Loaded, ServedModel
from edgeface.web.teaching.views import add_views, picture_of

Example = dict[str, str]


class Paging(BaseModel):
    page: int = Field(default=0, ge=0)
    size: int = Field(default=20, ge=1)
    subject: str | None = None


class FaceCollection:
    """No call erases a visit: that is for `forget` and the page."""

    def __init__(self, served: ServedModel, history: Path) -> None:
        self._served, self._history = served, history

    def subjects(self) -> dict[str, object]:
        return {"subjects": self._served.now().names}

    def add_subject(self, typed: str) -> Example:
        name = clean_name(typed)
        with self._editing() as (gallery, _):
            if gallery.has(name):
                raise ApiError(Code.SUBJECT_EXISTS, "Subject already exists")
            check_no_twin(name, names := [*gallery.names, *gallery.viewless], self._served.path)
            check_size(len(names) + 1)
            gallery.viewless.add(name)
        return {"subject": name}

    def rename_subject(self, typed: str, typed_new: str) -> dict[str, bool]:
        old, new, gallery = clean_name(typed), clean_name(typed_new), self._changeable().gallery
        if not gallery.has(old):
            raise _no_subject(old)
        if old != new:
            rename(old, new, self._served.path, merge=gallery.has(new), history=self._history)
        return {"updated": old != new}

    def delete_subjects(self, typed: str | None) -> dict[str, object]:
        """One, or all."""
        with self._editing() as (gallery, removal):
            names = [*gallery.names, *gallery.viewless] if typed is None else [clean_name(typed)]
            for name in names:
                if not gallery.has(name):
                    raise _no_subject(name)
                removal.pictures += remove_person(gallery, name, self._served.path).pictures
        return {"deleted": len(names)} if typed is None else {"subject": names[0]}

    def examples(self, paging: Paging) -> dict[str, object]:
        owners, only = self._served.now().owners, paging.subject and clean_name(paging.subject)
        ids = [view for view, name in owners.items() if only in (None, name)]
        shown = ids[paging.page * paging.size :][: paging.size]
        return {
            "faces": [_example(view, owners[view]) for view in shown],
            "page_number": paging.page,
            "page_size": paging.size,
            "total_pages": math.ceil(len(ids) / paging.size),
            "total_elements": len(ids),
        }

    def add_example(self, typed: str, image: PhotoBytes, options: Options) -> Example:
        name, loaded = clean_name(typed), self._changeable()
        found = find(image, loaded, Options(det_prob_threshold=options.det_prob_threshold))
        if sum(face.measured for face in found.faces) > 1:
            raise ApiError(Code.MANY_FACES, "More than one face in the image")
        row = max(range(len(found.faces)), key=lambda row: found.faces[row].presence)
        view = loaded.maker.view_of(found.photo.picture, found.faces[row], found.matches[row])
        [view_id], views = view_set([view]).ids, loaded.gallery.views_of(name)
        if not (views and view_id in views.ids):
            try:
                with refusing():
                    media = MediaFile(Path(image.name), [[view]], 0)
                    add_views(self._served, loaded, name, [media], force=False)
            except HTTPException as refusal:
                code = Code.WRONG_ARGUMENT if refusal.status_code == DOUBTFUL else Code.NO_FACE
                raise ApiError(code, refusal.detail) from None
        return _example(view_id, name)

    def delete_examples_of(self, typed: str | None) -> dict[str, int]:
        """Of one subject, or of all."""
        only = None if typed is None else clean_name(typed)
        gallery, deleted = self._served.now().gallery, 0
        if only is None or gallery.views_of(only):
            with self._editing() as (gallery, removal):
                for name in gallery.names if only is None else [only]:
                    if views := gallery.views_of(name):
                        deleted += len(set(views.ids))
                        _remove(gallery, name, views.ids, removal)
        return {"deleted": deleted}

    def delete_examples(self, image_ids: Collection[str]) -> list[Example]:
        """Those that exist."""
        owners = self._served.now().owners
        doomed = {view: owners[view] for view in map(_view_id, image_ids) if view in owners}
        if doomed:
            with self._editing() as (gallery, removal):
                for name in set(doomed.values()):
                    _remove(gallery, name, doomed, removal)
        return [_example(*each) for each in doomed.items()]

    def example(self, loaded: Loaded, image_id: str) -> tuple[str, ViewSet]:
        if (name := loaded.owners.get(_view_id(image_id))) is None:
            raise no_example(image_id)
        return name, loaded.view(name, _view_id(image_id))

    def picture(self, image_id: str) -> bytes:
        """Empty if there is none."""
        with suppress(ApiError):
            loaded = self._served.now()
            return picture_of(self.example(loaded, image_id)[1], loaded) or b""
        return b""

    def _changeable(self) -> Loaded:
        loaded = self._served.now()
        if loaded.model.metadata.encoder.kind == "fit":
            raise ApiError(
                Code.READ_ONLY, "this model was made with --fit: only `train` changes it"
            )
        return loaded

    @contextmanager
    def _editing(self) -> Iterator[tuple[Gallery, Removal]]:
        self._changeable()
        with self._served.editing() as parts:
            yield parts


def _remove(gallery: Gallery, name: str, ids: Collection[str], removal: Removal) -> None:
    """The subject outlives its last example."""
    if gallery.has(name):
        remove_views(gallery, name, ids, removal)
        gallery.viewless.add(name)


def _example(view: str, name: str) -> Example:
    return {"image_id": str(UUID(view)), "subject": name}


def _view_id(image_id: str) -> str:
    return image_id.replace("-", "").lower()


def no_example(image_id: str) -> ApiError:
    return ApiError(Code.NO_EXAMPLE, f"Image {image_id} not found")


def _no_subject(name: str) -> ApiError:
    return ApiError(Code.NO_SUBJECT, f"Subject {name} not found")
