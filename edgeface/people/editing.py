"""Changes to one person in a gallery that a later `train` must not undo."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from edgeface.errors import WrongCallError
from edgeface.model.metadata import person_id
from edgeface.model.scoring import Scorer
from edgeface.model.view_set import ViewSet
from edgeface.people import saved_photos
from edgeface.people.gallery import Gallery, check_no_twin
from edgeface.people.removal import Removal
from edgeface.people.sources import mark_of


def rename_person(gallery: Gallery, old: str, new: str, model: Path, *, merge: bool) -> None:
    """A rename keeps the person's id, and a merge that of the person who stays."""
    if old == new:
        raise WrongCallError(f"{old} already has that name: give another")
    exists = gallery.has(new)
    if exists and not merge:
        raise WrongCallError(f"{new} is already in {model}: if they are one person, add --merge")
    if merge and not exists:
        raise WrongCallError(f"{new} is not in {model}: check the spelling, or drop --merge")
    check_no_twin(new, [name for name in gallery.names if name != old], model)
    before = gallery.id_of(old)
    after = gallery.id_of(new) if gallery.views_of(new) else before
    if old in gallery.folder or any(photo.person == before for photo in gallery.saved):
        # After a swap of names, the folder of this name is still the other person's.
        gallery.renamed.setdefault(person_id(old), before)
    gallery.renamed = {name: after if to == before else to for name, to in gallery.renamed.items()}
    if gallery.renamed.get(person_id(new)) == after:
        del gallery.renamed[person_id(new)]
    gallery.saved = [
        photo.model_copy(update={"person": after}) if photo.person == before else photo
        for photo in gallery.saved
    ]
    gallery.left_out = {(after if p == before else p, mark) for p, mark in gallery.left_out}
    for part in gallery.parts:
        if old in part:
            part[new] = ViewSet.joined([part[name] for name in (new, old) if name in part])
            del part[old]
    if old in gallery.viewless:
        gallery.viewless = gallery.viewless - {old} | {new}
    gallery.ids.pop(old, None)
    gallery.ids[new] = after
    if merge:
        # To have said that one is not the other was the mistake that the merge mends.
        drop_rejections_of(gallery, new, [new])


def remove_views(gallery: Gallery, name: str, ids: Collection[str], removal: Removal) -> None:
    """Take these views out, and add the pictures that we saved of them to the removal."""
    person, from_folder = gallery.id_of(name), _take_out(gallery.folder, name, ids)
    for mark in map(mark_of, from_folder):
        if mark:
            gallery.left_out.add((person, mark))
        else:
            # Model format 1 summed all their photos in this one row.
            gallery.retire(name)
    gone = {s.partition("#")[0] for s in (*from_folder, *_take_out(gallery.enrolled, name, ids))}
    left = gallery.views_of(name)
    kept = {source.partition("#")[0] for source in (left.sources if left else ())}
    # Nor did it record which saved pictures a row stands for.
    unclaimed_too = not left or ("" in gone and "" not in kept)
    pictures = [
        photo
        for photo in gallery.saved
        if photo.person == person and photo.uri not in kept and (photo.uri in gone or unclaimed_too)
    ]
    gallery.saved = [photo for photo in gallery.saved if photo not in pictures]
    removal.pictures += [p for p in pictures if not saved_photos.other_owner(p, removal.model)]


def remove_rejections(gallery: Gallery, name: str, ids: Collection[str]) -> None:
    _take_out(gallery.rejected, name, ids)


def _take_out(part: dict[str, ViewSet], name: str, ids: Collection[str]) -> list[str]:
    """Gives the sources of the rows that went."""
    if (views := part.pop(name, None)) is None:
        return []
    chosen = np.array([each in ids for each in views.ids])
    if not chosen.all():
        part[name] = views[~chosen]
    return [*views.sources[chosen]]


def drop_rejections_of(gallery: Gallery, name: str, holders: Collection[str]) -> None:
    """Drop the holders' examples of "not this person" that show this person's face."""
    views, holders = gallery.views_of(name), gallery.rejected.keys() & holders
    if not (views and holders):
        return
    scorer = Scorer(gallery.encoder.info)
    for holder in holders:
        examples = gallery.rejected.pop(holder)
        # Against single views, since a face that was wrongly named is like the template too.
        scores = scorer.each_alone(examples.vectors, views.vectors, views.counts).max(axis=1)
        if len(others := np.flatnonzero(scores < _bar(scorer, own=holder == name))):
            gallery.rejected[holder] = examples[others.tolist()]


def _bar(scorer: Scorer, *, own: bool) -> float:
    """A person's own examples were all named as them once, so only the very same face counts."""
    name = scorer.thresholds.accept_score()
    return (1 + name) / 2 if own else name
