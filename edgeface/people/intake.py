"""From a PHOTOS folder's entries to the views that `train` takes of each person."""

from pathlib import Path

import numpy as np

from edgeface.arrays import unit
from edgeface.model.metadata import SavedPhoto, person_id
from edgeface.model.thresholds import Thresholds
from edgeface.people.detect_photos import Progress
from edgeface.people.gallery import Gallery
from edgeface.people.photo_folder import files_under
from edgeface.people.read_media import read_media
from edgeface.people.report import Note
from edgeface.people.saved_photos import is_ours
from edgeface.people.select_subject import FileViews, select_views
from edgeface.people.views import View, ViewMaker


def wanted_files(
    entries: dict[str, list[Path]], retired: set[str], earlier: Gallery, *, same_encoder: bool
) -> tuple[dict[str, list[Path]], list[Note]]:
    """Leave out forgotten people's photos, and saved pictures of views that the model keeps."""
    saved: dict[str, list[SavedPhoto]] = {}
    for photo in earlier.saved:
        saved.setdefault(photo.person, []).append(photo)
    wanted, notes = {}, []
    for name, own in entries.items():
        person = person_id(name)
        if person not in retired and person not in saved:
            wanted[name] = own
            continue
        files = [file for entry in own for file in files_under(entry)]
        ours = [file for file in files if is_ours(file, saved.get(person, []))]
        theirs = [file for file in files if file not in ours]
        if person in retired and theirs:
            text = (
                f"Passed over the photos of {name}, who was forgotten or replaced. "
                "To use them, add --restore with that name"
            )
            notes.append(Note("passed_over", text, name))
        usable = [] if person in retired else theirs
        counted = [photo for photo in saved.get(person, []) if same_encoder and photo.enrolled]
        usable += [file for file in ours if not is_ours(file, counted)]
        if usable:
            wanted[name] = usable
    return wanted, notes


def read_views(
    entries: dict[str, list[Path]], maker: ViewMaker, progress: Progress | None
) -> tuple[dict[str, list[View]], list[Note]]:
    takes, notes = {}, []
    for name, media_files in read_media(entries, maker, progress).items():
        # A document beside the folders is nobody, but an empty folder is somebody.
        if media_files or any(entry.is_dir() for entry in entries[name]):
            takes[name], remarks = select_views(name, media_files, maker.model.thresholds)
            notes += remarks
    claimed = _claimed_by_others(takes, maker.model.thresholds)
    views = {
        name: [view for take in own if take.file not in claimed for view in take.views]
        for name, own in takes.items()
    }
    notes = [note for note in notes if note.kind != "doubtful_photo" or note.file not in claimed]
    return views, [*notes, *claimed.values()]


def _claimed_by_others(
    takes: dict[str, list[FileViews]], thresholds: Thresholds
) -> dict[Path, Note]:
    """The files that are unlike the rest of their folder, and would be given another's name."""
    sure = {name: [t.embedding for t in own if not t.doubtful] for name, own in takes.items()}
    names = [name for name in sure if sure[name]]
    if not names:
        return {}
    templates = unit(np.array([np.sum(sure[name], axis=0) for name in names]))
    bar = thresholds.bar(len(names))
    claimed: dict[Path, Note] = {}
    for name, own in takes.items():
        found = {}
        for take in (take for take in own if take.doubtful):
            scores = templates @ take.embedding
            if scores.max() >= bar and (other := names[scores.argmax()]) != name:
                text = f"Left out: {take.file} shows {other}, not {name}"
                found[take.file] = Note("wrong_photo", text, name, take.file)
        # A whole folder of someone else is one person under two names, which is reported as such.
        claimed |= found if len(found) < len(own) else {}
    return claimed
