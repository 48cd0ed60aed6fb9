"""Finding the faces in many photos, on several cores and at no more resolution than they need."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from edgeface.cores import usable_cores
from edgeface.files import AnyPath
from edgeface.media.photo import Photo, PhotoBytes, read_reduced
from edgeface.vision.finder import find_faces
from edgeface.vision.landmarks import FaceLandmarks

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called with the number of files done, and the number in all.
Progress = Callable[[int, int], None]

# The finder sees no more in a picture longer than full HD, and 4K frames stay below twice this.
_EVERY_FACE_SIDE_PX = 2000
# The subject of a portrait is a large face, which shows at this size.
_SUBJECT_SIDE_PX = 1000
# Twice a face's width in the largest crop, so that more pixels would only be averaged away.
_SHARP_FACE_PX = 160
# Each thread holds a decoded photo, and beyond this many they queue for the interpreter.
_MAX_THREADS = 4


def find_in_photo(
    path: AnyPath | PhotoBytes, *, every_face: bool = True
) -> tuple[Photo, list[FaceLandmarks]]:
    """The faces in the pixels of the reduced photo. Lesser faces may be coarse, if so asked."""
    photo = read_reduced(path, _EVERY_FACE_SIDE_PX if every_face else _SUBJECT_SIDE_PX)
    found = find_faces(photo.picture)
    side_px = max(photo.picture.width, photo.picture.height)
    if found:
        wanted_px = side_px * _SHARP_FACE_PX / found[-1 if every_face else 0].box.width
    else:
        wanted_px = _EVERY_FACE_SIDE_PX
    if photo.scale > 1 and wanted_px > side_px:
        photo = read_reduced(path, wanted_px)
        found = find_faces(photo.picture)
    return photo, found


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress | None = None
) -> Iterator[Result]:
    """The results in order. Decoders, MediaPipe and onnxruntime all release the interpreter."""
    pool = ThreadPoolExecutor(min(usable_cores(), _MAX_THREADS))
    try:
        for done, result in enumerate(pool.map(work, items), 1):
            if progress:
                progress(done, len(items))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
