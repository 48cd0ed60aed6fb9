"""How `train` honours renames and removed views, and how `--restore` takes them back."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from edgeface.errors import EdgefaceError
from edgeface.model.metadata import person_id
from edgeface.model.view_set import ViewSet
from edgeface.people.gallery import Gallery
from edgeface.people.report import Note
from edgeface.people.sources import mark_of
from edgeface.text import listed


def restored_folders(earlier: Gallery, names: Sequence[str], model: Path) -> set[str]:
    """What to take out of `retired`: these names, and those that their bearers once had."""
    recorded = {*earlier.retired, *earlier.renamed, *(person for person, _ in earlier.left_out)}
    if never := [name for name in names if not {person_id(name), earlier.id_of(name)} & recorded]:
        raise EdgefaceError(f"{model} has not forgotten {listed(never)}: check the spelling")
    people = set(map(earlier.id_of, names))
    return {*map(person_id, names), *(old for old, to in earlier.renamed.items() if to in people)}


def release(gallery: Gallery, restored: Sequence[str]) -> None:
    """A restored name stands for itself again, with all of its photos."""
    people = set(map(gallery.id_of, restored))
    gallery.left_out = {each for each in gallery.left_out if each[0] not in people}
    for name in restored:
        gallery.renamed.pop(person_id(name), None)


def follow_edits(new: Gallery, earlier: Gallery, now: Gallery, filed: Iterable[str]) -> list[Note]:
    """`earlier` is the model before the photos were read, and `filed` the names in their folder."""
    names, notes = now.names_by_id, []
    read, new.folder, new.left_out = new.folder, {}, now.left_out
    for name, present in now.present_names(read).items():
        present = names.get(earlier.ids.get(name, ""), present)
        person, views = now.ids.get(present, person_id(present)), read[name]
        keep = np.array([(person, mark_of(each)) not in now.left_out for each in views.sources])
        if not keep.all():
            text = f"Left out the views of {present} that were removed. --restore uses them again"
            notes.append(Note("passed_over", text, present))
        if keep.any():
            before = [new.folder[present]] if present in new.folder else []
            new.folder[present] = ViewSet.joined([*before, views[keep]])
    # A former name that has left the folder is free for someone else.
    in_folder = set(map(person_id, filed))
    new.renamed = {old: person for old, person in now.renamed.items() if old in in_folder}
    return notes
