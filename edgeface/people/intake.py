"""From a PHOTOS folder's entries to the views that `train` takes of each person."""

from pathlib import Path

from edgeface.model.metadata import SavedPhoto, person_id
from edgeface.model.scoring import Scorer
from edgeface.people.detect_photos import Progress
from edgeface.people.gallery import Gallery
from edgeface.people.misfiled import check_one_person, settle_by_others, sort_files
from edgeface.people.photo_folder import files_under, list_people
from edgeface.people.read_media import read_media
from edgeface.people.report import Note
from edgeface.people.saved_photos import is_ours, path_of, views_folder
from edgeface.people.select_subject import select_views
from edgeface.people.views import View, ViewMaker


def list_entries(photos: Path, model: Path) -> dict[str, list[Path]]:
    """The folder's people. The dashboard's pictures are filed by id, and are nobody here."""
    own = views_folder(model)
    entries = {} if photos.resolve() == own else list_people(photos)
    return {name: paths for name, paths in entries.items() if paths[0].resolve() != own}


def taught_files(earlier: Gallery, model: Path, *, same_encoder: bool) -> dict[str, list[Path]]:
    """The dashboard's pictures that must be read again, as after a change of encoder."""
    names = earlier.names_by_id
    files: dict[str, list[Path]] = {}
    for photo in earlier.saved:
        if not (same_encoder and photo.enrolled) and photo.person in names:
            file = path_of(photo)
            if file.is_relative_to(views_folder(model)) and is_ours(file, [photo]):
                files.setdefault(names[photo.person], []).append(file)
    return files


def wanted_files(
    entries: dict[str, list[Path]], retired: set[str], earlier: Gallery, *, same_encoder: bool
) -> tuple[dict[str, list[Path]], list[Note]]:
    """Leave out forgotten people's photos, and saved pictures of views that the model keeps."""
    saved: dict[str, list[SavedPhoto]] = {}
    for photo in earlier.saved:
        saved.setdefault(photo.person, []).append(photo)
    wanted: dict[str, list[Path]] = {}
    notes = []
    for filed, name in earlier.present_names(entries).items():
        own, person, is_retired = (
            entries[filed],
            earlier.ids.get(name, ""),
            person_id(filed) in retired,
        )
        if filed != name and not is_retired:
            # Someone who has the old name now may have had views saved in the same folder.
            others = saved.get(earlier.ids.get(filed, ""), [])
            own = (
                [f for e in own for f in files_under(e) if not is_ours(f, others)]
                if others
                else own
            )
            notes.append(Note("renamed", f"Read {filed} as {name}, their name now", name))
        if not is_retired and person not in saved:
            wanted.setdefault(name, []).extend(own)
            continue
        files = [file for entry in own for file in files_under(entry)]
        ours = [file for file in files if is_ours(file, saved.get(person, []))]
        theirs = [file for file in files if file not in ours]
        if is_retired and theirs:
            text = (
                f"Passed over the photos of {filed}, who was forgotten or replaced. "
                "To use them, add --restore with that name"
            )
            notes.append(Note("passed_over", text, name))
        usable = [] if is_retired else theirs
        counted = [photo for photo in saved.get(person, []) if same_encoder and photo.enrolled]
        usable += [file for file in ours if not is_ours(file, counted)]
        if usable:
            wanted.setdefault(name, []).extend(usable)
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
