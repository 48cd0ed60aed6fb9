"""What a new training owes to the model that it replaces."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.model.metadata import person_id
from edgeface.people.consent import Consent
from edgeface.people.gallery import Gallery
from edgeface.people.photo_folder import files_under
from edgeface.people.report import Note
from edgeface.people.saved_photos import is_ours
from edgeface.text import listed

# Files and folders, by person.
Entries = Mapping[str, Sequence[Path]]


def check_same_folder(
    earlier: Gallery, entries: Collection[str], photos: Path, consent: Consent
) -> None:
    """Taking someone's photos out asks for them to go. When most are missing, it is a mistake."""
    gone = [name for name in earlier.folder if name not in entries]
    if len(gone) > sum(name in entries for name in earlier.names):
        consent.require(
            f"training would drop the photos of {{}}, who are not in {photos}",
            gone,
            "give the folder that holds NAME/ or NAME.jpg for each person",
        )


def check_encoder_change(earlier: Gallery, wanted: Entries, photos: Path, consent: Consent) -> None:
    """Embeddings mean nothing to another encoder, so only a view with a picture carries over."""
    consent.require(
        f"changing the encoder would lose {{}}, enrolled with no usable photo in {photos}",
        [name for name in earlier.enrolled if name not in wanted],
        f"enrol them again with --replace --save {photos}, keep the encoder",
    )
    consent.require(
        "changing the encoder would lose the views of {} that were not saved, "
        f"and leave only their photos in {photos}",
        [name for name in earlier.names if name in wanted and _has_unsaved(earlier, name, wanted)],
        "train under a new name, keep the encoder",
    )


def _has_unsaved(earlier: Gallery, name: str, wanted: Entries) -> bool:
    if name not in earlier.enrolled or name in earlier.rejected:
        return name in earlier.rejected
    saved = [p for p in earlier.saved if p.person == earlier.id_of(name) and p.enrolled]
    files = (file for entry in wanted[name] for file in files_under(entry))
    return sum(is_ours(file, saved) for file in files) < earlier.enrolled[name].views


def check_no_calibration(earlier: Gallery) -> None:
    if earlier.strangers:
        raise EdgefaceError(
            "the model was calibrated on strangers, which does not carry over to a new encoder: "
            "give --strangers DIR again, or --no-strangers for the encoder's own thresholds"
        )


def carry_over(
    earlier: Gallery, new: Gallery, photos: Path, *, keep_calibration: bool
) -> list[Note]:
    """Add to the new gallery what the earlier one had from elsewhere than the folder."""
    notes, new.ids, new.viewless = [], earlier.ids, earlier.viewless
    if new.encoder.info.id == earlier.encoder.info.id:
        new.enrolled, new.rejected, new.saved = earlier.enrolled, earlier.rejected, earlier.saved
        if new.enrolled:
            notes.append(Note("kept", f"Kept the enrolled views of {listed([*new.enrolled])}"))
        if earlier.strangers and keep_calibration:
            new.encoder = new.encoder.calibrated(earlier.encoder.info.thresholds.site_rise)
            new.strangers = earlier.strangers
            notes.append(Note("calibration", f"Kept the calibration on {new.strangers} strangers"))
    else:
        new.saved = [photo.model_copy(update={"enrolled": False}) for photo in earlier.saved]
        if (before := str(earlier.encoder.info)) != (after := str(new.encoder.info)):
            notes.append(Note("encoder", f"Changed the encoder from {before} to {after}"))
        notes += [
            Note("rebuilt", f"Rebuilt {name} from {photos}, in place of their enrolled views", name)
            if name in new.folder
            else Note("dropped", f"Dropped {name}, who has no photo in {photos}", name)
            for name in earlier.enrolled
            if name in new.folder or name not in earlier.folder
        ]
    if earlier.strangers and not new.strangers:
        notes.append(Note("calibration", "Dropped the calibration on strangers"))
    for name in earlier.folder:
        if name in new.folder or person_id(name) in new.retired:
            continue
        if name in new.enrolled:
            text = (
                f"Check: {name} is no longer in {photos}, and stays by their enrolled views. "
                f"If you renamed them there, they now have two names: forget {name}"
            )
            notes.append(Note("lookalike", text, name))
        else:
            notes.append(Note("dropped", f"Dropped {name}, who is no longer in {photos}", name))
    return notes
