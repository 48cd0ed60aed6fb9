"""Setting a gallery's thresholds from a folder of the site's own passers-by."""

from dataclasses import replace
from pathlib import Path

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.training.export import Encoder
from edgeface.training.gallery import Gallery, Tally
from edgeface.training.looking import Progress
from edgeface.training.photos import files_under
from edgeface.training.report import Note, counted
from edgeface.training.shots import read_shots
from edgeface.training.views import Viewer


def stranger_files(folder: Path, photos: Path) -> list[Path]:
    if folder.resolve().is_relative_to(photos.resolve()):
        raise WrongCallError(f"{folder} would be enrolled, as it lies in {photos}: move it out")
    files = files_under(folder) if folder.exists() else []
    if not files:
        raise EdgefaceError(f"{folder} holds no photos of strangers: check the path")
    return files


def calibrate_on(
    gallery: Gallery, enrolled: dict[str, Tally], files: list[Path], progress: Progress | None
) -> list[Note]:
    from edgeface.training.calibration import calibrate

    encoder = gallery.encoder
    viewer = Viewer(encoder.empty().load(), keep=encoder.info.recipe)
    shots = read_shots({"": files}, viewer, progress)[""]
    views = [view for shot in shots for person in shot.people for view in person]
    faces = [view.prepared for view in views if view.prepared and not view.flaw]
    if not faces:
        raise EdgefaceError("--strangers holds no usable face: add clear photos of passers-by")
    thresholds = calibrate(replace(gallery, enrolled=enrolled).contents(), faces)
    info = encoder.info.model_copy(update={"thresholds": thresholds})
    gallery.encoder, gallery.strangers = Encoder(encoder.graph, info), len(faces)
    notes = [Note("skipped", f"Skipped: {s.trouble}", None, s.file) for s in shots if s.trouble]
    return [*notes, Note("calibration", f"Calibrated on {counted(len(faces), 'stranger')}")]
