"""From a folder of photos to a model file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgeface.encoders.built_in import built_in_encoder
from edgeface.encoders.choice import choose_encoder, upgrade_command
from edgeface.encoders.fit import check_fit_size, fit_encoder, fit_recipe, fit_views
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.files import AnyPath
from edgeface.model.metadata import clean_name, person_id
from edgeface.model.model_file import Encoder, ModelFile
from edgeface.people.calibration import calibrate_on, stranger_files
from edgeface.people.carry_over import (
    carry_over,
    check_encoder_change,
    check_no_calibration,
    check_same_folder,
)
from edgeface.people.consent import Confirm, Consent
from edgeface.people.detect_photos import Progress
from edgeface.people.earlier_edits import follow_edits, release, restored_folders
from edgeface.people.gallery import Gallery, check_size
from edgeface.people.intake import list_entries, read_views, taught_files, wanted_files
from edgeface.people.lookalikes import lookalikes
from edgeface.people.photo_folder import check_named, files_under, named_as_media
from edgeface.people.report import Note, Report, UnusablePhotosError
from edgeface.people.store import changing, read_earlier, write_model
from edgeface.people.thin import thin_notes
from edgeface.people.views import View, ViewMaker, view_set
from edgeface.text import listed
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
    force: bool = False,
    confirm: Confirm | None = None,
    progress: Progress | None = None,
) -> Report:
    """Make the model know the people in `photos`, as `edgeface train` does.

    Raises UnusablePhotosError, which carries the report, if someone has no usable photo, and
    LossError if the model would lose what was not asked for, unless `force` or `confirm` allows it.
    """
    photos, model = Path(photos), Path(model)
    _check_call(fit, pixels, embedder, strangers is not None and no_strangers)
    passers_by = [] if strangers is None else stranger_files(Path(strangers), photos)
    stored, entries = read_earlier(model), list_entries(photos, model)
    check_named(entries)
    check_size(len(entries))
    if stored and stored.metadata.encoder.kind == "fit" and not (fit or compensation or embedder):
        fit, compensation = True, stored.metadata.encoder.recipe.compensation.kind
        pixels = None if (mask := stored.encoder.mask) is None else int(mask.sum())
    recipe = fit_recipe(compensation) if fit else None
    upgrade = upgrade_command(photos, model)
    # A fit has no encoder until the faces are chosen, so the built-in encoder chooses them.
    encoder = built_in_encoder() if fit else choose_encoder(compensation, embedder, stored, upgrade)
    keep_calibration = strangers is None and not no_strangers
    consent = Consent(force, confirm)
    training = _Training(
        photos, entries, model, stored, encoder.calibrated(0), recipe, keep_calibration, consent
    )
    training.restore([restore] if isinstance(restore, str) else restore)
    views = training.read(progress)
    if recipe:
        training.fit(views, recipe, pixels)
    if passers_by:
        training.calibrate(passers_by, progress)
    return training.write()


class _Training:
    """One run of `train`. Whatever can be refused without reading a photo is refused first."""

    def __init__(
        self,
        photos: Path,
        entries: dict[str, list[Path]],
        model: Path,
        stored: ModelFile | None,
        encoder: Encoder,
        fit: Recipe | None,
        keep_calibration: bool,
        consent: Consent,
    ) -> None:
        self._photos, self._model, self._fit_recipe = photos, model, fit
        self._keep_calibration = keep_calibration
        self._entries, self._stored = entries, stored
        self._earlier = Gallery.of(self._stored) if self._stored else Gallery(encoder)
        self._gallery = Gallery(encoder, retired=set(self._earlier.retired))
        self._same_encoder = not fit and encoder.info.id == self._earlier.encoder.info.id
        self._kept = self._earlier.enrolled if self._same_encoder else {}
        self._notes: list[Note] = []
        self._unusable: list[str] = []
        self._consent = consent
        self._wanted: dict[str, list[Path]] = {}
        self._restored: list[str] = []
        if fit:
            files = [f for own in entries.values() for entry in own for f in files_under(entry)]
            check_fit_size(len(entries), sum(map(named_as_media, files)))

    def restore(self, typed: Iterable[str]) -> None:
        self._restored = [clean_name(name) for name in typed]
        self._gallery.retired -= restored_folders(self._earlier, self._restored, self._model)
        release(self._earlier, self._restored)

    def read(self, progress: Progress | None) -> dict[str, list[View]]:
        """Fill the gallery from the folder. Gives the views of everyone who has any."""
        earlier, gallery = self._earlier, self._gallery
        wanted, passed_over = wanted_files(
            self._entries, gallery.retired, earlier, same_encoder=self._same_encoder
        )
        for name, files in taught_files(
            earlier, self._model, same_encoder=self._same_encoder
        ).items():
            wanted.setdefault(name, []).extend(files)
        self._wanted = wanted
        if self._entries:
            self._check_losses(earlier)
        # Nobody is asked while the model is locked: a loss that only shows by then is refused.
        self._consent.confirm = None
        maker = ViewMaker(gallery.encoder.empty().load(), keep=self._fit_recipe)
        views, remarks = read_views(wanted, maker, progress, force=self._consent.force)
        # An empty folder is a mistyped one, unless everyone came from `enroll` anyway.
        if (
            not views
            and len(wanted) == len(self._entries)
            and (earlier.folder or not earlier.enrolled)
        ):
            raise EdgefaceError(
                f"{self._photos} holds no photos: fill it as NAME/photo.jpg or NAME.jpg"
            )
        # A document that bears someone's name is no photo of them.
        for name in wanted.keys() - views.keys():
            del wanted[name]
        self._unusable = [name for name in views if not views[name] and name not in self._kept]
        self._notes += passed_over + remarks
        self._notes += [Note("unusable", f"No usable photo of {n}", n) for n in self._unusable]
        views = {name: own for name, own in views.items() if own}
        if self._stored:
            self._require_everyone(f"{self._model} is unchanged", self._stored)
        elif len(views) < (2 if self._fit_recipe else 1):
            self._require_everyone("no model was written", earlier.contents())
        gallery.folder = {name: view_set(own) for name, own in views.items()}
        return views

    def fit(self, views: dict[str, list[View]], recipe: Recipe, pixels: int | None) -> None:
        gallery = self._gallery
        # A fit pulls its people apart, so two names for one person show only before it.
        self._notes += lookalikes(gallery.contents())
        faces = {name: [v.prepared for v in own if v.prepared] for name, own in views.items()}
        gallery.encoder, remarks = fit_encoder(faces, recipe, pixels)
        fitted = gallery.encoder.empty().load()
        for name, own in faces.items():
            embeddings, _ = fitted.run(np.stack([face.pixels for face in own]))
            gallery.folder[name] = replace(gallery.folder[name], vectors=fit_views(embeddings))
        self._notes += [Note("encoder", remark) for remark in remarks]

    def calibrate(self, passers_by: list[Path], progress: Progress | None) -> None:
        self._notes += calibrate_on(self._gallery, self._kept, passers_by, progress)

    def write(self) -> Report:
        """Merge with the model as it is by now, which others may have changed meanwhile."""
        with changing(self._model) as latest:
            if latest:
                self._require_everyone(f"{self._model} is unchanged", latest)
                release(now := Gallery.of(latest), self._restored)
                self._notes += follow_edits(self._gallery, self._earlier, now, self._entries)
                self._retire(now.retired - self._earlier.retired)
                self._check_losses(now)
                self._notes += carry_over(
                    now, self._gallery, self._photos, keep_calibration=self._keep_calibration
                )
            contents = self._gallery.contents()
            write_model(self._model, contents)
        if not self._fit_recipe:
            self._notes += lookalikes(contents)
        self._require_everyone(f"{self._model} was written without them", contents)
        return Report(contents.metadata.people, (*self._notes, *thin_notes(contents.metadata)))

    def _check_losses(self, earlier: Gallery) -> None:
        found = {*earlier.present_names(self._entries).values(), *self._wanted}
        check_same_folder(earlier, found, self._photos, self._consent)
        if self._fit_recipe or earlier.encoder.info.id != self._gallery.encoder.info.id:
            if self._keep_calibration:
                check_no_calibration(earlier)
            check_encoder_change(earlier, self._wanted, self._photos, self._consent)

    def _require_everyone(self, outcome: str, contents: ModelFile) -> None:
        if self._unusable:
            raise UnusablePhotosError(
                f"no usable photo of {listed(self._unusable)}, so {outcome}: "
                "add clear photos that agree, or move them out of the folder",
                Report(contents.metadata.people, (*self._notes,)),
            )

    def _retire(self, people: set[str]) -> None:
        """Honour the `forget` and `enroll --replace` that ran while the photos were being read."""
        gallery = self._gallery
        gallery.retired |= people
        names = [name for name in gallery.folder if person_id(name) in people] if people else []
        if names and self._fit_recipe:
            raise EdgefaceError(f"{self._model} forgot {listed(names)} during the fit: train again")
        for name in names:
            del gallery.folder[name]


def _check_call(fit: bool, pixels: int | None, embedder: object, both_ways: bool) -> None:
    if embedder is not None and fit:
        raise WrongCallError("--fit and --embedder each choose the encoder: drop one")
    if pixels is not None and not fit:
        raise WrongCallError("--pixels sets the mask of a fit: add --fit, or drop --pixels")
    if pixels is not None and not 0 < pixels <= 12_000:
        raise WrongCallError(f"a face has 12000 pixels: --pixels cannot be {pixels}")
    if both_ways:
        raise WrongCallError("--strangers and --no-strangers contradict each other: drop one")
