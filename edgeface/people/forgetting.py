"""Removing one person from a model, and from the pictures and history that belong to it."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from edgeface.errors import EdgefaceError
from edgeface.files import AnyPath, file_id
from edgeface.history.database import default_history_path
from edgeface.history.erasure import delete_visits, scrub, visits_by_model
from edgeface.model.metadata import clean_name, person_id
from edgeface.people.consent import Confirm
from edgeface.people.editing import drop_rejections_of
from edgeface.people.gallery import Gallery, check_changeable
from edgeface.people.removal import remove_person
from edgeface.people.report import Note, Report
from edgeface.people.store import changing, no_model
from edgeface.text import counted, did_you_mean


def forget(
    name: str,
    model: AnyPath,
    *,
    history: AnyPath | None = None,
    force: bool = False,
    confirm: Confirm | None = None,
) -> Report:
    """Remove a person from the model, with their saved views and the visits that it named.

    All their visits go from a `history` that is given, and with `force` from any that is found.
    """
    name, model = clean_name(name), Path(model)
    # For each history, the model file whose visits go, or None for all.
    scopes: dict[Path, str | None] = {}
    visits, kept, own = 0, [], file_id(model)
    for path in histories_for(model, history):
        counts = visits_by_model(path, name)
        others = counts.total() - counts[own]
        what = f"{counted(others, 'visit')} of {name} in {path}, not known to come from {model}"
        whole = force or history or (others and confirm and confirm(f"this can also erase {what}"))
        scopes[path] = None if whole else own
        visits += counts.total() if whole else counts[own]
        if others and not whole:
            kept.append(
                Note("kept", f"Kept {what}. To erase all: {_erase(name, path)}", name, path)
            )

    with changing(model) as latest:
        if latest is None:
            raise no_model(model)
        gallery = Gallery.of(latest)
        # Forgetting again is no error: it finishes what a killed run began.
        traces = gallery.retired | {photo.person for photo in gallery.saved}
        if gallery.views_of(name):
            check_changeable(gallery, model)
        elif not (visits or gallery.has(name) or person_id(name) in traces):
            remedy = did_you_mean(name, gallery.names) or "`edgeface inspect` lists who is."
            elsewhere = f"For a history elsewhere, run as its dashboard's user: {_erase(name)}"
            where = " ".join(map(str, kept)) or elsewhere
            raise EdgefaceError(f"{name} is not in {model}: {remedy} {where}")
        drop_rejections_of(gallery, name, gallery.rejected)
        removal = remove_person(gallery, name, model, shared_too=force)
        contents, erased = gallery.contents(), []
        with removal.writing(contents):
            for path, scope in scopes.items():
                text = f"Erased {counted(delete_visits(path, name, scope), 'visit')} from {path}"
                erased.append(Note("deleted", text, name, path))
    for path in scopes:
        scrub(path)
    return Report(contents.metadata.people, (*removal.notes, *erased, *kept))


def histories_for(model: Path, given: AnyPath | None) -> list[Path]:
    """The one given, or those at the default path of this user, the owner and sudo's caller."""
    if not model.exists():
        raise no_model(model)
    if given is not None:
        if not Path(given).exists():
            raise EdgefaceError(f"there is no history at {given}: check the path")
        return [Path(given)]
    paths = [default_history_path()]
    if sys.platform != "win32":
        import pwd

        for user in (model.stat().st_uid, os.environ.get("SUDO_UID", "")):
            with suppress(KeyError, ValueError):
                if int(user) != os.getuid():
                    paths.append(default_history_path(Path(pwd.getpwuid(int(user)).pw_dir)))
    return [*{path.resolve(): path for path in paths if os.access(path, os.R_OK)}.values()]


def _erase(name: str, history: Path | None = None) -> str:
    where = ["--history", str(history)] if history else []
    return shlex.join(["edgeface", "dashboard", "--erase", name, *where])
