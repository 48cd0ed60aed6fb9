"""From a folder of photos to a model file."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.files import AnyPath
from edgeface.model.metadata import clean_name, person_id
from edgeface.training.base import base_encoder
from edgeface.training.carry_over import carry_over, check_encoder_change
from edgeface.training.embedder import load_embedder
from edgeface.training.fit import check_fit_size, fit_encoder, fit_recipe, fit_template
from edgeface.training.gallery import Gallery, Tally, check_size
from edgeface.training.intake import read_views, wanted_files
from edgeface.training.lookalikes import lookalikes
from edgeface.training.looking import Progress
from edgeface.training.photos import check_named, files_under, list_people, named_as_media
from edgeface.training.report import Note, Report, UnusablePhotosError, listed
from edgeface.training.store import changing, read_earlier, write_model
from edgeface.training.strangers import calibrate_on, stranger_files
from edgeface.training.views import View, Viewer
from edgeface.vision.prepare import Recipe


def train(
    photos: AnyPath,
    model: AnyPath,
    *,
    compensation: str | None = None,
    fit: bool = False,
    pixels: int | None = None,
    embedder: AnyPath | None = None,
    strangers: AnyPath | None = None,
    no_strangers: bool = False,
    restore: Iterable[str] = (),
    progress: Progress | None = None,
) -> Report:
    """Make the model know the people in `photos`, as `edgeface train` does.

    Raises UnusablePhotosError, which carries the report, if someone has no usable photo.
    """
    photos, model = Path(photos), Path(model)
    _check_call(compensation, fit, pixels, embedder, strangers is not None and no_strangers)
    restored = [clean_name(name) for name in ([restore] if isinstance(restore, str) else restore)]
    recipe = fit_recipe(compensation) if fit else None
    # A fit has no encoder until the faces are chosen, so the base encoder chooses them.
    base = None if fit else compensation
    encoder = base_encoder(base) if embedder is None else load_embedder(embedder)
    contents = read_earlier(model)
    earlier = Gallery.of(contents) if contents else Gallery(encoder)
    passers_by = [] if strangers is None else stranger_files(Path(strangers), photos)
    entries = list_people(photos)
    check_named(entries)
    check_size(len(entries))
    keep_calibration = strangers is None and not no_strangers
    same_encoder = not fit and encoder.info.id == earlier.encoder.info.id
    if not same_encoder:
        check_encoder_change(earlier, entries, photos, keep_calibration=keep_calibration)
    if fit:
        files = [file for own in entries.values() for entry in own for file in files_under(entry)]
        check_fit_size(len(entries), sum(map(named_as_media, files)))
    if never := [name for name in restored if person_id(name) not in earlier.retired]:
        raise EdgefaceError(f"{model} has not forgotten {listed(never)}: check the spelling")

    gallery = Gallery(encoder, retired=earlier.retired - set(map(person_id, restored)))
    wanted, notes = wanted_files(entries, gallery.retired, earlier, same_encoder=same_encoder)
    views, remarks = read_views(wanted, Viewer(encoder.empty().load(), keep=recipe), progress)
    notes += remarks
    # An empty folder is a mistyped one, unless everyone came from `enroll` anyway.
    if not views and wanted == entries and (earlier.folder or not earlier.enrolled):
        raise EdgefaceError(f"{photos} holds no photos: fill it as NAME/photo.jpg or NAME.jpg")
    safe = earlier.enrolled if same_encoder else {}
    unusable = [name for name in views if not views[name] and name not in safe]
    notes += [Note("unusable", f"No usable photo of {name}", name) for name in unusable]
    views = {name: own for name, own in views.items() if own}
    if unusable and (contents or len(views) < (2 if fit else 1)):
        outcome = f"{model} is unchanged" if contents else "no model was written"
        raise _failure(unusable, outcome, Report(earlier.contents().metadata.people, (*notes,)))

    gallery.folder = {name: Tally.of(own) for name, own in views.items()}
    # A fit pulls its people apart, so two names for one person show only before it.
    alike = lookalikes(gallery.contents()) if fit else None
    if recipe:
        notes += _fit(gallery, views, recipe, pixels)
    if passers_by:
        notes += calibrate_on(gallery, safe, passers_by, progress)

    with changing(model) as latest:
        if latest:
            if unusable:
                report = Report(latest.metadata.people, (*notes,))
                raise _failure(unusable, f"{model} is unchanged", report)
            now = Gallery.of(latest)
            _retire(gallery, now.retired - earlier.retired, model)
            notes += carry_over(now, gallery, photos, keep_calibration=keep_calibration)
        contents = gallery.contents()
        write_model(model, contents)
    notes += lookalikes(contents) if alike is None else alike
    report = Report(contents.metadata.people, (*notes,))
    if unusable:
        raise _failure(unusable, f"{model} was written without them", report)
    return report


def _check_call(
    compensation: str | None, fit: bool, pixels: int | None, embedder: object, both_ways: bool
) -> None:
    if embedder is not None and (fit or compensation is not None or pixels is not None):
        raise WrongCallError(
            "an embedder has its own crop and compensation: "
            "drop --embedder, or drop --fit, --compensation and --pixels"
        )
    if pixels is not None and not fit:
        raise WrongCallError("--pixels sets the mask of a fit: add --fit, or drop --pixels")
    if pixels is not None and not 0 < pixels <= 12_000:
        raise WrongCallError(f"a face has 12000 pixels: --pixels cannot be {pixels}")
    if both_ways:
        raise WrongCallError("--strangers and --no-strangers contradict each other: drop one")


def _failure(names: list[str], outcome: str, report: Report) -> UnusablePhotosError:
    return UnusablePhotosError(
        f"no usable photo of {listed(names)}, so {outcome}: "
        "add a clear photo of each, or move them out of the folder",
        report,
    )


def _fit(
    gallery: Gallery, views: dict[str, list[View]], recipe: Recipe, pixels: int | None
) -> list[Note]:
    faces = {name: [view.prepared for view in own if view.prepared] for name, own in views.items()}
    gallery.encoder, remarks = fit_encoder(faces, recipe, pixels)
    fitted = gallery.encoder.empty().load()
    for name, own in faces.items():
        embeddings, _ = fitted.run(np.stack([face.pixels for face in own]))
        gallery.folder[name] = Tally(fit_template(embeddings), len(own))
    return [Note("encoder", remark) for remark in remarks]


def _retire(gallery: Gallery, people: set[str], model: Path) -> None:
    """Honour the `forget` and `enroll --replace` that ran while the photos were being read."""
    gallery.retired |= people
    names = [name for name in gallery.folder if person_id(name) in people] if people else []
    if names and gallery.encoder.info.kind == "fit":
        raise EdgefaceError(f"{model} forgot {listed(names)} during the fit: train again")
    for name in names:
        del gallery.folder[name]
