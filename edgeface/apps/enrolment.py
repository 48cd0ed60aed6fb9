"""Adding and removing one person, without redoing the others."""

import difflib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from edgeface.apps.cameras import open_camera
from edgeface.apps.guided_enrolment import guided_views
from edgeface.encoders.built_in import built_in_encoder
from edgeface.encoders.model_file import Encoder, ModelFile
from edgeface.encoders.pretrained import load_embedder
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.files import AnyPath, write_private
from edgeface.media.source import PacedClip, Source
from edgeface.model.metadata import clean_name, person_id
from edgeface.people import saved_photos
from edgeface.people.detect_photos import Progress
from edgeface.people.gallery import EmbeddingSum, Gallery, check_size
from edgeface.people.lookalikes import lookalikes
from edgeface.people.photo_folder import named_as_media
from edgeface.people.read_media import MediaFile, read_media
from edgeface.people.report import Note, Report, UnusablePhotosError
from edgeface.people.select_subject import select_views
from edgeface.people.store import changing, read_earlier, write_model
from edgeface.people.views import ViewMaker
from edgeface.subscribers.dashboard.history import default_history_path, erase_person
from edgeface.text import counted


def enroll(
    name: str,
    files: AnyPath | Iterable[AnyPath] = (),
    *,
    model: AnyPath,
    source: AnyPath | int | Source | None = None,
    config: AnyPath | None = None,
    save: AnyPath | None = None,
    add: bool = False,
    replace: bool = False,
    embedder: AnyPath | None = None,
    progress: Progress | None = None,
) -> Report:
    """Add a person from photos, clips, folders or a camera, as `edgeface enroll` does."""
    name, model = clean_name(name), Path(model)
    paths = [Path(file) for file in ([files] if isinstance(files, str | PathLike) else files)]
    if add and replace:
        raise WrongCallError("--add and --replace contradict each other: drop one")
    if named_as_media(Path(name)) and Path(name).is_file():
        raise WrongCallError(f"{name} is a file's name: the person's name comes before the files")
    if not paths and source is None:
        raise WrongCallError(f"give photos or clips of {name}, or a camera such as --from 0")
    camera, region = (
        open_camera(str(source), config)
        if isinstance(source, str | int | PathLike)
        else (source, None)
    )
    if isinstance(camera, PacedClip) and region is None:
        # A recording needs no guidance, and need not be waited for.
        paths, camera = [*paths, Path(camera.path)], None
    if missing := [path for path in paths if not path.exists()]:
        raise EdgefaceError(
            f"{missing[0]} does not exist: check the path. "
            "A camera goes after --from, and a name with spaces in quotes"
        )
    folder = None if save is None else saved_photos.folder_for(Path(save), name)
    earlier = read_earlier(model)
    encoder = _encoder(earlier, embedder, model)
    gallery = _open_to(name, earlier, encoder, model, existing=add or replace)

    maker = ViewMaker(encoder.empty().load(), portraits=folder is not None)
    media_files = read_media({name: paths}, maker, progress, strict=True)[name]
    if camera is not None:
        media_files.append(
            MediaFile(Path("the camera's view"), [guided_views(camera, maker, region)], 0)
        )
    known = None if replace else gallery.tally(name)
    takes, notes = select_views(name, media_files, encoder.info.thresholds, known)
    if not takes:
        misfiled = any(note.kind == "wrong_photo" for note in notes)
        remedy = (
            "if it is them, give all their photos with --replace"
            if misfiled
            else "give a clear photo of one face"
        )
        raise UnusablePhotosError(
            f"no usable photo of {name}, so nothing was enrolled: {remedy}",
            Report(earlier.metadata.people if earlier else (), (*notes,)),
        )
    if any(take.doubtful for take in takes):
        text = f"Deleting a file does not take it out of {model}: enroll {name} anew with --replace"
        notes.append(Note("doubtful_photo", text, name))
    pictures = {
        saved_photos.record(folder, name, view.portrait_jpeg): view.portrait_jpeg
        for take in takes
        for view in take.views
        if folder and view.portrait_jpeg
    }

    with changing(model) as latest:
        gallery = _open_to(name, latest, encoder, model, existing=add or replace)
        if replace and gallery.tally(name):
            notes += _remove(gallery, name)
        views = [view for take in takes for view in take.views]
        gallery.enrolled[name] = EmbeddingSum.of(views).plus(gallery.enrolled.get(name))
        gallery.saved += [photo for photo in pictures if photo not in gallery.saved]
        contents = gallery.contents()
        # The record comes first, so that no picture exists that `forget` would not know of.
        write_model(model, contents)
        try:
            for photo, jpeg in pictures.items():
                write_private(saved_photos.path_of(photo), jpeg)
        except EdgefaceError as error:
            raise EdgefaceError(f"{name} is enrolled, but edgeface {error}") from error
    if pictures:
        notes.append(Note("saved", f"Saved {counted(len(pictures), 'view')} in {folder}", name))
    return Report(contents.metadata.people, (*notes, *lookalikes(contents, only=name)))


def forget(name: str, model: AnyPath) -> Report:
    """Remove a person from the model and from all else that edgeface stored on this device."""
    name, model = clean_name(name), Path(model)
    absent = EdgefaceError(f"there is no model at {model}: check the path")
    if not model.exists():
        raise absent
    with changing(model) as latest:
        if latest is None:
            raise absent
        gallery = _changeable(latest, model)
        # Forgetting again is no error: it finishes what a killed run began.
        traces = gallery.retired | {photo.person for photo in gallery.saved}
        if not gallery.tally(name) and person_id(name) not in traces:
            close = difflib.get_close_matches(name, gallery.names, 1)
            remedy = f"did you mean {close[0]}?" if close else "`edgeface inspect` lists who is"
            raise EdgefaceError(f"{name} is not in {model}: {remedy}")
        notes = _remove(gallery, name)
        contents = gallery.contents()
        write_model(model, contents)
    if (history := default_history_path()).exists():
        visits = counted(erase_person(history, name), "visit")
        notes.append(Note("deleted", f"Erased {visits} from {history}", name, history))
    return Report(contents.metadata.people, (*notes,))


def _encoder(earlier: ModelFile | None, embedder: AnyPath | None, model: Path) -> Encoder:
    if embedder is None:
        return earlier.encoder if earlier else built_in_encoder()
    encoder = load_embedder(embedder)
    if earlier and earlier.encoder.info.id != encoder.info.id:
        raise WrongCallError(
            f"{model} has another encoder: drop --embedder, or change it with `edgeface train`"
        )
    return earlier.encoder if earlier else encoder


def _changeable(contents: ModelFile, model: Path) -> Gallery:
    if contents.metadata.encoder.kind == "fit":
        raise EdgefaceError(
            f"{model} was made with --fit, so each person is part of its projection: "
            "change the photos and run `edgeface train --fit` again"
        )
    return Gallery.of(contents)


def _open_to(
    name: str, contents: ModelFile | None, encoder: Encoder, model: Path, *, existing: bool
) -> Gallery:
    """The gallery, if it can take views of this name by this encoder."""
    gallery = _changeable(contents, model) if contents else Gallery(encoder)
    if gallery.encoder.info.id != encoder.info.id:
        raise EdgefaceError(f"{model} was given another encoder meanwhile: enroll {name} again")
    names = gallery.names
    if name in names and not existing:
        raise WrongCallError(
            f"{name} is already in {model}: give --add for more views, or --replace to start anew"
        )
    if name not in names:
        check_size(len(names) + 1)
        if twin := next((other for other in names if other.casefold() == name.casefold()), None):
            raise WrongCallError(
                f"{model} already has {twin}: use that spelling, or a name that differs more"
            )
    return gallery


def _remove(gallery: Gallery, name: str) -> list[Note]:
    """The pictures go before their record does, so that a killed run leaves none unrecorded."""
    person = person_id(name)
    deleted = saved_photos.delete(photo for photo in gallery.saved if photo.person == person)
    gallery.saved = [photo for photo in gallery.saved if photo.person != person]
    gallery.enrolled.pop(name, None)
    gallery.retired.add(person)
    notes = [Note("deleted", f"Deleted the saved view {file}", name, file) for file in deleted]
    if gallery.folder.pop(name, None):
        text = f"Your own photos of {name} stay where they are, and `train` now passes over them"
        notes.append(Note("passed_over", text, name))
    return notes
