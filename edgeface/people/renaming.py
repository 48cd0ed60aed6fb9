"""Giving a person another name, or joining two people, in a model and its history."""

import shlex
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.files import AnyPath, file_id
from edgeface.history.erasure import visits_by_model
from edgeface.history.relabelling import rename_visits
from edgeface.model.metadata import clean_name
from edgeface.people.editing import rename_person
from edgeface.people.forgetting import histories_for
from edgeface.people.gallery import Gallery
from edgeface.people.removal import Removal
from edgeface.people.report import Note, Report
from edgeface.people.store import changing_gallery
from edgeface.text import counted, did_you_mean


def rename(
    old: str, new: str, model: AnyPath, *, merge: bool = False, history: AnyPath | None = None
) -> Report:
    """Rename a person, or with `merge` join them to another, as `edgeface rename` does.

    The visits that this model file named follow, and all their visits in a `history` that is given.
    """
    old, new, model = clean_name(old), clean_name(new), Path(model)
    histories = histories_for(model, history)
    scope, notes = None if history else file_id(model), []
    with changing_gallery(model) as gallery:
        before = gallery.id_of(old if gallery.has(old) else new)
        if old in gallery.folder:
            text = f"Your photos of {old} stay where they are, and `train` reads them as {new}'s"
            notes.append(Note("kept", text, new))
        if gallery.has(old):
            rename_person(gallery, old, new, model, merge=merge)
        elif not _only_history_is_left(gallery, old, new, histories):
            remedy = did_you_mean(old, gallery.names) or "`edgeface inspect` lists who is"
            raise EdgefaceError(f"{old} is not in {model}: {remedy}")
        contents = gallery.contents()
        with Removal(model, old).writing(contents):
            for path in histories:
                moved = rename_visits(path, (old, before), (new, gallery.id_of(new)), scope)
                notes.append(Note("renamed", f"Renamed {counted(moved, 'visit')} in {path}", new))
    for path in histories:
        if others := visits_by_model(path, old).total():
            again = ["edgeface", "rename", old, new, "-m", str(model), "--history", str(path)]
            text = (
                f"Kept {counted(others, 'visit')} of {old} in {path}, not known to come from "
                f"{model}. To rename those too: {shlex.join(again)}"
            )
            notes.append(Note("kept", text, old, path))
    return Report(contents.metadata.people, (*notes,))


def _only_history_is_left(gallery: Gallery, old: str, new: str, histories: list[Path]) -> bool:
    return gallery.has(new) and any(visits_by_model(path, old) for path in histories)
