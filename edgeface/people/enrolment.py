"""Adding one person, without redoing the others."""

from collections.abc import Iterable, Sequence
from dataclasses import replace as changed
from os import PathLike
from pathlib import Path

from edgeface.encoders.choice import choose_encoder, upgrade_command
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.files import AnyPath, is_url, write_private
from edgeface.media.framing import Framing
from edgeface.media.source import PacedClip, Source
from edgeface.model.metadata import Person, clean_name
from edgeface.model.model_file import Encoder, ModelFile
from edgeface.model.scoring import Scorer
from edgeface.people import saved_photos
from edgeface.people.detect_photos import Progress
from edgeface.people.gallery import Gallery, check_changeable, check_no_twin, check_size
from edgeface.people.guided_enrolment import guided_views
from edgeface.people.lookalikes import lookalikes
from edgeface.people.misfiled import check_one_person, sort_files
from edgeface.people.photo_folder import files_under, named_as_media
from edgeface.people.read_media import MediaFile, read_media
from edgeface.people.removal import Removal, remove_person
from edgeface.people.report import Note, Report, UnusablePhotosError
from edgeface.people.select_subject import select_views
from edgeface.people.store import changing, read_earlier
from edgeface.people.views import ViewMaker, view_set
from edgeface.runtime.cameras import open_camera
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
    compensation: str | None = None,
    embedder: AnyPath | None = None,
    force: bool = False,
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
    camera, framing = (
        open_camera(str(source), config)
        if isinstance(source, str | int | PathLike)
        else (source, Framing())
    )
    if isinstance(camera, PacedClip) and framing == Framing():
        # A recording needs no guidance, and need not be waited for.
        paths, camera = [*paths, Path(camera.path)], None
    if any(map(is_url, paths)):
        raise WrongCallError("a URL is no file: download the photo, or give a camera after --from")
    if missing := [path for path in paths if not path.exists()]:
        raise EdgefaceError(
            f"{missing[0]} does not exist: check the path. "
            "A camera goes after --from, and a name with spaces in quotes"
        )
    folder = None if save is None else saved_photos.folder_for(Path(save), name)
    earlier = read_earlier(model)
    encoder = _encoder(earlier, compensation, embedder, model)
    gallery = _open_to(name, earlier, encoder, model, existing=add or replace)

    maker = ViewMaker(encoder.empty().load(), portraits=folder is not None)
    media_files = read_media({name: paths}, maker, progress, strict=True)[name]
    if camera is not None:
        media_files.append(
            MediaFile(Path("the camera's view"), [guided_views(camera, maker, framing)], 0)
        )
    return enrol_media(
        name,
        media_files,
        model,
        gallery,
        earlier.metadata.people if earlier else (),
        paths=paths,
        folder=folder,
        add=add,
        replace=replace,
        force=force,
    )


def enrol_media(
    name: str,
    media_files: Sequence[MediaFile],
    model: Path,
    gallery: Gallery,
    people: tuple[Person, ...],
    *,
    paths: Sequence[Path] = (),
    folder: Path | None,
    add: bool,
    replace: bool = False,
    force: bool,
) -> Report:
    """Enrol from what has been read. `gallery` and `people` are the model as it was then."""
    encoder = gallery.encoder
    scorer, known = Scorer(encoder.info), None if replace else gallery.views_of(name)
    selected, notes = select_views(name, media_files, scorer, known)
    if not force:
        check_one_person(name, paths, selected, scorer)
    used, doubts = sort_files(selected, scorer, known).outcome(name, force=force)
    notes += doubts
    if not used:
        remedy = "if it is them, add --force" if doubts else "give a clear photo of one face"
        raise UnusablePhotosError(
            f"no usable photo of {name}, so nothing was enrolled: {remedy}",
            Report(people, (*notes,)),
        )

    with changing(model) as latest:
        gallery = _open_to(name, latest, encoder, model, existing=add or replace)
        removal = Removal(model, name)
        if replace and gallery.views_of(name):
            inputs = {file.resolve() for path in paths for file in files_under(path)}
            removal = remove_person(gallery, name, model, inputs=inputs)
        views, pictures = [], {}
        for view in (view for each in used for view in each.views):
            if folder and (jpeg := view.portrait_jpeg):
                pictures[photo := saved_photos.record(folder, gallery.id_of(name), jpeg, model)] = (
                    jpeg
                )
                view = changed(view, source=photo.uri)
            views.append(view)
        gallery.enrol(name, added := view_set(views))
        recorded = {photo.uri for photo in gallery.saved if photo.enrolled}
        gallery.saved += [photo for photo in pictures if photo.uri not in recorded]
        contents = gallery.contents()
        # The record comes first, so that no picture exists that `forget` would not know of.
        with removal.writing(contents):
            pass
        notes += removal.notes
        try:
            for photo, jpeg in pictures.items():
                write_private(saved_photos.path_of(photo), jpeg)
        except EdgefaceError as error:
            raise EdgefaceError(f"{name} is enrolled, but edgeface {error}") from error
    if pictures:
        notes.append(Note("saved", f"Saved {counted(len(pictures), 'view')} in {folder}", name))
    return Report(
        contents.metadata.people, (*notes, *lookalikes(contents, only=name)), (*added.ids,)
    )


def _encoder(
    earlier: ModelFile | None, compensation: str | None, embedder: AnyPath | None, model: Path
) -> Encoder:
    upgrade = f"enrol again with --replace --save PHOTOS, then {upgrade_command('PHOTOS', model)}"
    if earlier is None:
        return choose_encoder(compensation, embedder, None, upgrade)
    own = earlier.metadata.encoder
    same_built_in = (own.kind, own.recipe.compensation.kind, None) == (
        "base",
        compensation,
        embedder,
    )
    if (
        not same_built_in
        and choose_encoder(compensation, embedder, earlier, upgrade).info.id != own.id
    ):
        raise WrongCallError(
            f"{model} has another encoder ({own}): drop --embedder and --compensation, "
            "or change it with `edgeface train`"
        )
    return earlier.encoder


def _open_to(
    name: str, contents: ModelFile | None, encoder: Encoder, model: Path, *, existing: bool
) -> Gallery:
    """The gallery, if it can take views of this name by this encoder."""
    gallery = Gallery.of(contents) if contents else Gallery(encoder)
    check_changeable(gallery, model)
    if gallery.encoder.info.id != encoder.info.id:
        raise EdgefaceError(f"{model} was given another encoder meanwhile: enroll {name} again")
    names = gallery.names
    if name in names and not existing:
        raise WrongCallError(
            f"{name} is already in {model}: give --add for more views, or --replace to start anew"
        )
    if name not in names:
        check_size(len(names) + 1)
        check_no_twin(name, names, model)
    return gallery
