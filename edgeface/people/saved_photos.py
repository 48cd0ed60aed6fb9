"""The pictures that `enroll --save` puts into PHOTOS, told apart from the user's own."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.files import remove_unfinished
from edgeface.model.metadata import SavedPhoto
from edgeface.people.photo_folder import is_clutter, list_people
from edgeface.people.sources import file_of

# Bytes in a file name, on the usual file systems.
_NAME_MAX = 255


def folder_for(photos: Path, name: str) -> Path:
    """The person's folder, in the spelling that it already has on disk."""
    if is_clutter(name) or Path(name).name != name or len(name.encode()) > _NAME_MAX:
        raise WrongCallError(f"{name} cannot name a folder: choose another name, or drop --save")
    entries = list_people(photos).get(name, []) if photos.exists() else []
    return next((entry for entry in entries if entry.is_dir()), photos / name).resolve()


def views_folder(model: Path) -> Path:
    """Where the dashboard saves the views that it enrols, in a folder for each person's id."""
    return model.resolve().with_suffix(".views")


def record(folder: Path, person: str, jpeg: bytes, model: Path) -> SavedPhoto:
    sha256 = hashlib.sha256(jpeg).hexdigest()
    uri = (folder / f"edgeface-{sha256[:16]}.jpg").as_uri()
    return SavedPhoto(person=person, uri=uri, sha256=sha256, model=model.resolve().as_uri())


def path_of(photo: SavedPhoto) -> Path:
    return file_of(photo.uri)


def other_owner(photo: SavedPhoto, model: Path) -> Path | None:
    """The model that saved it, if this one is a copy. A model that was moved leaves none behind."""
    owner = file_of(photo.model) if photo.model else model
    return owner if os.access(owner, os.F_OK) and owner.resolve() != model.resolve() else None


def is_ours(file: Path, photos: Iterable[SavedPhoto]) -> bool:
    """Whether this is one of those pictures, unchanged, wherever its folder has moved."""
    digests = [photo.sha256 for photo in photos if path_of(photo).name == file.name]
    return bool(digests) and file.is_file() and _digest(file) in digests


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def check_deletable(photos: Iterable[SavedPhoto]) -> None:
    for photo in photos:
        file = path_of(photo)
        with suppress(PermissionError):
            if not is_ours(file, [photo]) or os.access(file.parent, os.W_OK):
                continue
        raise EdgefaceError(
            f"cannot delete the saved view {file}, so nothing was changed: run this as its owner"
        )


def delete(photos: Iterable[SavedPhoto]) -> list[Path]:
    """Delete those that are still as we wrote them, and their folder once it is empty."""
    deleted = []
    for photo in photos:
        file = path_of(photo)
        remove_unfinished(file)
        if is_ours(file, [photo]):
            file.unlink()
            deleted.append(file)
        with suppress(OSError):
            file.parent.rmdir()
    return deleted
