"""From a PHOTOS folder's entries to the views that `train` takes of each person."""

from pathlib import Path

from edgeface.encoders.scoring import Scorer
from edgeface.model.metadata import SavedPhoto, person_id
from edgeface.people.detect_photos import Progress
from edgeface.people.gallery import Gallery
from edgeface.people.misfiled import check_one_person, settle_by_others, sort_files
from edgeface.people.photo_folder import files_under
from edgeface.people.read_media import read_media
from edgeface.people.report import Note
from edgeface.people.saved_photos import is_ours
from edgeface.people.select_subject import select_views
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
        person, is_retired = earlier.id_of(name), person_id(name) in retired
        if not is_retired and person not in saved:
            wanted[name] = own
            continue
        files = [file for entry in own for file in files_under(entry)]
        ours = [file for file in files if is_ours(file, saved.get(person, []))]
        theirs = [file for file in files if file not in ours]
        if is_retired and theirs:
            text = (
                f"Passed over the photos of {name}, who was forgotten or replaced. "
                "To use them, add --restore with that name"
            )
            notes.append(Note("passed_over", text, name))
        usable = [] if is_retired else theirs
        counted = [photo for photo in saved.get(person, []) if same_encoder and photo.enrolled]
        usable += [file for file in ours if not is_ours(file, counted)]
        if usable:
            wanted[name] = usable
    return wanted, notes


def read_views(
    entries: dict[str, list[Path]], maker: ViewMaker, progress: Progress | None, *, force: bool
) -> tuple[dict[str, list[View]], list[Note]]:
    scorer, people, notes = Scorer(maker.model.metadata.encoder), {}, []
    for name, media_files in read_media(entries, maker, progress).items():
        # A document beside the folders is nobody, but an empty folder is somebody.
        if media_files or any(entry.is_dir() for entry in entries[name]):
            files, remarks = select_views(name, media_files, scorer)
            if not force:
                check_one_person(name, entries[name], files, scorer)
            people[name] = sort_files(files, scorer)
            notes += remarks
    settle_by_others(people, scorer)
    views = {}
    for name, own in people.items():
        files, remarks = own.outcome(name, force=force)
        views[name] = [view for each in files for view in each.views]
        notes += remarks
    return views, notes
