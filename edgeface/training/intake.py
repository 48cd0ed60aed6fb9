"""From a PHOTOS folder's entries to the views that `train` takes of each person."""

from pathlib import Path

from edgeface.model.metadata import SavedPhoto, person_id
from edgeface.training.gallery import Gallery
from edgeface.training.looking import Progress
from edgeface.training.photos import files_under
from edgeface.training.report import Note
from edgeface.training.saved import is_ours
from edgeface.training.shots import read_shots
from edgeface.training.subjects import choose_takes
from edgeface.training.views import View, Viewer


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
    entries: dict[str, list[Path]], viewer: Viewer, progress: Progress | None
) -> tuple[dict[str, list[View]], list[Note]]:
    views, notes = {}, []
    for name, shots in read_shots(entries, viewer, progress).items():
        # A document beside the folders is nobody, but an empty folder is somebody.
        if shots or any(entry.is_dir() for entry in entries[name]):
            takes, remarks = choose_takes(name, shots, viewer.model.thresholds)
            views[name] = [view for take in takes for view in take.views]
            notes += remarks
    return views, notes
