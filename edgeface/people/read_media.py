"""Who appears in a photo or a clip."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.media.clip import DamagedClipError, clip_duration_s, read_clip
from edgeface.media.photo import NotAPhotoError, PhotoBytes
from edgeface.people.cluster_clip import SAMPLE_PERIOD_S, ClipClusters, varied
from edgeface.people.detect_photos import Progress, find_in_photo, in_parallel
from edgeface.people.photo_folder import files_under, named_as_media
from edgeface.people.sources import fingerprint
from edgeface.people.views import View, ViewMaker, dominant

# Only this much of a clip is read, in seconds: enrolment clips are short, and films are mistakes.
MAX_CLIP_S = 60
_FRAMES_OF_A_CLIP = 40


@dataclass(frozen=True, slots=True)
class MediaFile:
    file: Path
    # The views of each person in it. A photo has one of each.
    people: list[list[View]] = field(default_factory=list)
    # The index of the person whom it is clearly about.
    subject: int | None = None
    # Why it could not be read, or only in part.
    trouble: str | None = None


def read_media(
    entries: Mapping[str, Sequence[Path]],
    maker: ViewMaker,
    progress: Progress | None = None,
    *,
    strict: bool = False,
) -> dict[str, list[MediaFile]]:
    """What each person's files and folders show. Documents are passed over.

    With `strict`, a document that is itself an entry is not: the user has asked for it by name.
    """
    media_files: dict[str, list[MediaFile]] = {name: [] for name in entries}
    files = [(name, f) for name in entries for entry in entries[name] for f in files_under(entry)]
    results = in_parallel(lambda item: read_file(item[1], maker), files, progress)
    for (name, file), media in zip(files, results, strict=True):
        expected = named_as_media(file) or (strict and file in entries[name])
        if media.people or not media.trouble or expected:
            media_files[name].append(media)
    return media_files


def read_file(file: Path, maker: ViewMaker) -> MediaFile:
    try:
        media = read_still(file, maker)
    except NotAPhotoError:
        media = _read_clip(file, maker)
    except EdgefaceError as error:
        return MediaFile(file, trouble=str(error))
    if not media.people:
        return media
    origin, numbers = f"{file.resolve().as_uri()}#{fingerprint(file)}", itertools.count()
    people = [[replace(v, source=f"{origin}-{next(numbers)}") for v in own] for own in media.people]
    return replace(media, people=people)


def read_still(file: Path | PhotoBytes, maker: ViewMaker) -> MediaFile:
    photo, found = find_in_photo(file, every_face=False)
    people = [[view] for view in maker.view(photo.picture, found)]
    subject = dominant(photo.picture, [landmarks.box for landmarks in found])
    return MediaFile(Path(str(file)), people, subject)


def _read_clip(file: Path, maker: ViewMaker) -> MediaFile:
    clusters, trouble, due_s = ClipClusters(maker), None, 0.0
    try:
        length_s = min(clip_duration_s(file) or MAX_CLIP_S, MAX_CLIP_S)
        for frame in read_clip(file):
            if frame.time_s > MAX_CLIP_S:
                trouble = f"only the first {MAX_CLIP_S} s of {file} were used"
                break
            if frame.time_s >= due_s:
                clusters.add(frame.picture)
                due_s = frame.time_s + max(SAMPLE_PERIOD_S, length_s / _FRAMES_OF_A_CLIP)
    except DamagedClipError as error:
        trouble = str(error)
    except EdgefaceError:
        trouble = f"{file} is no photo or clip that edgeface can read: export it as JPEG or MP4"
    if not clusters.people and clusters.flaws and not trouble:
        trouble = unusable_face(file, clusters.flaws.most_common(1)[0][0])
    return MediaFile(file, [varied(views) for views in clusters.people], clusters.subject, trouble)


def unusable_face(file: Path, flaw: str) -> str:
    if flaw == "covered":
        return f"the face in {file} is covered: use a picture with no mask or sunglasses"
    remedies = {"small": "closer", "dark": "brighter", "turned": "more frontal"}
    remedy = remedies.get(flaw, "sharper")
    return f"the face in {file} is too {flaw}: use a {remedy} picture"
