"""Taking a person out of a model together with their saved pictures, or else changing nothing."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from edgeface.files import writing_private
from edgeface.model.metadata import SavedPhoto
from edgeface.model.model_file import ModelFile, export
from edgeface.people import saved_photos
from edgeface.people.gallery import Gallery
from edgeface.people.report import Note


@dataclass(slots=True)
class Removal:
    """What is still to be done on disk. With no pictures, it only writes the model."""

    model: Path
    name: str
    pictures: list[SavedPhoto] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @contextmanager
    def writing(self, contents: ModelFile) -> Iterator[None]:
        """Nothing is deleted until the new model is on disk and the block has succeeded.

        The pictures go before their record does, so that a killed run leaves none unrecorded.
        """
        saved_photos.check_deletable(self.pictures)
        with writing_private(self.model, export(contents)):
            yield
            for file in saved_photos.delete(self.pictures):
                self.notes.append(
                    Note("deleted", f"Deleted the saved view {file}", self.name, file)
                )


def remove_person(
    gallery: Gallery,
    name: str,
    model: Path,
    *,
    inputs: Collection[Path] = (),
    shared_too: bool = False,
) -> Removal:
    """Change the gallery alone. `inputs` are the resolved files that the name is made anew from."""
    person, removal = gallery.id_of(name), Removal(model, name)
    theirs = [photo for photo in gallery.saved if photo.person == person]
    gallery.saved = [photo for photo in gallery.saved if photo.person != person]
    for photo in theirs:
        file = saved_photos.path_of(photo)
        if file.resolve() in inputs:
            gallery.saved.append(photo.model_copy(update={"enrolled": True}))
        elif not shared_too and (owner := saved_photos.other_owner(photo, model)):
            text = f"Kept the saved view {file}, which belongs to {owner}"
            removal.notes.append(Note("kept", text, name, file))
        else:
            removal.pictures.append(photo)
    if name in gallery.folder:
        text = f"Your own photos of {name} stay where they are, and `train` now passes over them"
        removal.notes.append(Note("passed_over", text, name))
    gallery.remove(name)
    gallery.left_out = {each for each in gallery.left_out if each[0] != person}
    return removal
