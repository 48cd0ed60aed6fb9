"""What a new training owes to the model that it replaces."""

from collections.abc import Collection
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.model.metadata import person_id
from edgeface.people.gallery import Gallery
from edgeface.people.report import Note
from edgeface.text import listed


def check_encoder_change(
    earlier: Gallery, with_photos: Collection[str], photos: Path, *, keep_calibration: bool
) -> None:
    """Embeddings and thresholds mean nothing to another encoder. Refuse to lose them unasked."""
    if lost := [name for name in earlier.enrolled if name not in with_photos]:
        raise EdgefaceError(
            f"changing the encoder would lose {listed(lost)}, enrolled with no usable photo in "
            f"{photos}: put photos there, run `edgeface enroll NAME --add --save {photos}`, "
            "`edgeface forget NAME`, or keep the encoder"
        )
    if earlier.strangers and keep_calibration:
        raise EdgefaceError(
            "the model was calibrated on strangers, which does not carry over to a new encoder: "
            "give --strangers DIR again, or --no-strangers for the encoder's own thresholds"
        )


def carry_over(
    earlier: Gallery, new: Gallery, photos: Path, *, keep_calibration: bool
) -> list[Note]:
    """Add to the new gallery what the earlier one had from elsewhere than the folder."""
    notes, new.ids = [], earlier.ids
    if new.encoder.info.id == earlier.encoder.info.id:
        new.enrolled, new.rejected, new.saved = earlier.enrolled, earlier.rejected, earlier.saved
        if new.enrolled:
            notes.append(Note("kept", f"Kept the enrolled views of {listed([*new.enrolled])}"))
        if earlier.strangers and keep_calibration:
            new.encoder = new.encoder.calibrated(earlier.encoder.info.thresholds.site_rise)
            new.strangers = earlier.strangers
            notes.append(Note("calibration", f"Kept the calibration on {new.strangers} strangers"))
    else:
        check_encoder_change(earlier, new.folder, photos, keep_calibration=keep_calibration)
        new.saved = [photo.model_copy(update={"enrolled": False}) for photo in earlier.saved]
        if (before := str(earlier.encoder.info)) != (after := str(new.encoder.info)):
            notes.append(Note("encoder", f"Changed the encoder from {before} to {after}"))
        notes += [
            Note("rebuilt", f"Rebuilt {name} from {photos}, in place of their enrolled views", name)
            for name in earlier.enrolled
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
