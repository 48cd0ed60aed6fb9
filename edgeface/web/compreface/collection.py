"""CompreFace's subjects and their examples, which are our people and their views."""

import math
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from edgeface.media.photo import PhotoBytes
from edgeface.model.view_set import ViewSet
from edgeface.people.editing import remove_views
from edgeface.people.gallery import Gallery, check_size
from edgeface.people.read_media import MediaFile
from edgeface.people.removal import Removal, remove_person
from edgeface.people.renaming import rename
from edgeface.people.views import view_set
from edgeface.web.compreface.errors import ApiError, Code
from edgeface.web.compreface.recognition import Options, find
from edgeface.web.compreface.subjects import new_name, one_name_each, spellings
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
        # Held from looking a name up until it is written, or two spellings could both seem new.
        self._naming = threading.Lock()

    def subjects(self) -> dict[str, object]:
        loaded = self._served.now()
        return {"subjects": one_name_each(loaded.names, loaded.gallery)}

    def add_subject(self, typed: str) -> Example:
        name = new_name(typed)
        with self._naming, self._editing() as (gallery, _):
            if spellings(name, gallery):
                raise ApiError(Code.SUBJECT_EXISTS, "Subject already exists")
            check_size(len(gallery.names) + len(gallery.viewless) + 1)
            gallery.viewless.add(name)
        return {"subject": name}

    def rename_subject(self, typed: str, typed_new: str) -> dict[str, bool]:
        new = new_name(typed_new)
        with self._naming:
            if (old := self._joined(typed)) is None:
                raise _no_subject(typed)
            if (other := self._joined(new)) and other != old:
                self._rename(old, other, merge=True)
            elif old != new:
                self._rename(old, new, merge=False)
        return {"updated": old != new}

    def delete_subjects(self, typed: str | None) -> dict[str, object]:
        """One, or all."""
        with self._editing() as (gallery, removal):
            if typed is None:
                names = [*gallery.names, *gallery.viewless]
            elif not (names := spellings(typed, gallery)):
                raise _no_subject(typed)
            subjects = one_name_each(names, gallery)
            for name in names:
                removal.pictures += remove_person(gallery, name, self._served.path).pictures
        return {"deleted": len(subjects)} if typed is None else {"subject": subjects[0]}

    def examples(self, paging: Paging) -> dict[str, object]:
        loaded = self._served.now()
        owners, names = loaded.owners, set(_names(paging.subject, loaded.gallery))
        ids = [view for view, name in owners.items() if name in names]
        shown = ids[paging.page * paging.size :][: paging.size]
        return {
            "faces": [_example(view, owners[view]) for view in shown],
            "page_number": paging.page,
            "page_size": paging.size,
            "total_pages": math.ceil(len(ids) / paging.size),
            "total_elements": len(ids),
        }

    def add_example(self, typed: str, image: PhotoBytes, options: Options) -> Example:
        name, loaded = new_name(typed), self._changeable()
        found = find(image, loaded, Options(det_prob_threshold=options.det_prob_threshold))
        if sum(face.measured for face in found.faces) > 1:
            raise ApiError(Code.MANY_FACES, "More than one face in the image")
        row = max(range(len(found.faces)), key=lambda row: found.faces[row].presence)
        view = loaded.maker.view_of(found.photo.picture, found.faces[row], found.matches[row])
        [view_id], media = view_set([view]).ids, MediaFile(Path(image.name), [[view]], 0)
        with self._naming:
            name = self._joined(name) or name
            latest = self._served.now()
            views = latest.gallery.views_of(name)
            if not (views and view_id in views.ids):
                # The view belongs to the encoder that made it, which `add_views` checks.
                same_encoder = latest.gallery.encoder.info.id == loaded.gallery.encoder.info.id
                self._add(latest if same_encoder else loaded, name, media)
        return _example(view_id, name)

    def delete_examples_of(self, typed: str | None) -> dict[str, int]:
        """Of one subject, or of all."""
        gallery, deleted = self._served.now().gallery, 0
        if typed is None or any(map(gallery.views_of, spellings(typed, gallery))):
            with self._editing() as (gallery, removal):
                for name in _names(typed, gallery):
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

    def _add(self, loaded: Loaded, name: str, media: MediaFile) -> None:
        try:
            with refusing():
                add_views(self._served, loaded, name, [media], force=False)
        except HTTPException as refusal:
            code = Code.WRONG_ARGUMENT if refusal.status_code == DOUBTFUL else Code.NO_FACE
            raise ApiError(code, refusal.detail) from None

    def _joined(self, typed: str) -> str | None:
        """The subject's name, if it exists. Its other spellings are merged into that one."""
        names = spellings(typed, self._changeable().gallery)
        for other in names[1:]:
            self._rename(other, names[0], merge=True)
        return names[0] if names else None

    def _rename(self, old: str, new: str, *, merge: bool) -> None:
        rename(old, new, self._served.path, merge=merge, history=self._history)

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


def _names(typed: str | None, gallery: Gallery) -> list[str]:
    """Of one subject, or of all who have examples."""
    return gallery.names if typed is None else spellings(typed, gallery)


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
