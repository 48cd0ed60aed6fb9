"""Adding, removing and showing views, for the page and the API alike."""

from collections.abc import Collection, Sequence

import numpy as np

from edgeface.errors import EdgefaceError
from edgeface.media.photo import read_photo
from edgeface.model.view_set import ViewSet
from edgeface.people.detect_photos import find_in_photo
from edgeface.people.editing import remove_rejections, remove_views
from edgeface.people.enrolment import enrol_media
from edgeface.people.identify import match_faces
from edgeface.people.read_media import MediaFile
from edgeface.people.report import Report
from edgeface.people.saved_photos import views_folder
from edgeface.people.sources import mark_of, unchanged_file
from edgeface.people.views import PORTRAIT_REACH
from edgeface.rectangles import Box
from edgeface.runtime.jpegs import encode, head_of
from edgeface.web.teaching.served_model import Loaded, ServedModel

# A saved view's face, a little smaller so that the black margin around a snapshot does not show.
_SAVED_FACE_SHARE = 0.9 / (2 * PORTRAIT_REACH)


def add_views(
    served: ServedModel, loaded: Loaded, name: str, media: Sequence[MediaFile], *, force: bool
) -> Report:
    """As `enroll --add --save`. `loaded` is the version that read the pictures."""
    folder = views_folder(served.path) / loaded.gallery.id_of(name)
    return enrol_media(
        name,
        media,
        served.path,
        loaded.gallery,
        loaded.model.people,
        folder=folder,
        add=True,
        force=force,
    )


def drop_views(served: ServedModel, name: str, ids: Collection[str], *, rejected: bool) -> None:
    with served.editing() as (gallery, removal):
        if rejected:
            remove_rejections(gallery, name, ids)
        else:
            remove_views(gallery, name, ids, removal)


def picture_of(view: ViewSet, loaded: Loaded) -> bytes | None:
    """The head in the photo that a view came from, if that is still there. A clip gives none."""
    [source], [vector] = view.sources, view.vectors
    if not (file := unchanged_file(source)):
        return None
    try:
        if mark_of(source):
            photo, found = find_in_photo(file, every_face=False)
            matches = match_faces(photo.picture, found, loaded.model)
            likeness = [match.embedding @ vector for match in matches]
            picture, boxes = photo.picture, [found[row].box for row in np.argsort(likeness)]
        else:
            picture = read_photo(file)
            whole = Box(0, 0, picture.width, picture.height)
            boxes = [whole.grown(_SAVED_FACE_SHARE)]
    except EdgefaceError:
        return None
    head = head_of(picture, boxes[-1]) if boxes else None
    return None if head is None else encode(head)
