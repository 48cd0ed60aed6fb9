"""The people of a model, in a form that can be changed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.model.metadata import MAX_PEOPLE, Metadata, Person, SavedPhoto, person_id
from edgeface.model.model_file import Encoder, ModelFile, PersonViews
from edgeface.model.view_set import ViewSet, agreement


@dataclass(slots=True)
class Gallery:
    encoder: Encoder
    # By name: what `train` made, what `enroll` made, and faces that are not that person.
    folder: dict[str, ViewSet] = field(default_factory=dict)
    enrolled: dict[str, ViewSet] = field(default_factory=dict)
    rejected: dict[str, ViewSet] = field(default_factory=dict)
    ids: dict[str, str] = field(default_factory=dict)
    retired: set[str] = field(default_factory=set)
    saved: list[SavedPhoto] = field(default_factory=list)
    strangers: int = 0
    renamed: dict[str, str] = field(default_factory=dict)
    left_out: set[tuple[str, str]] = field(default_factory=set)
    viewless: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, contents: ModelFile) -> Self:
        metadata = contents.metadata
        gallery = cls(contents.encoder, retired=set(metadata.retired), saved=[*metadata.saved])
        gallery.strangers, gallery.renamed = metadata.strangers, {**metadata.renamed}
        gallery.left_out, gallery.viewless = set(metadata.left_out), set(metadata.viewless)
        for person, own in zip(metadata.people, contents.by_person(), strict=True):
            gallery.ids[person.name] = person.id
            for part, views in zip(gallery.parts, own, strict=True):
                if len(views.counts):
                    part[person.name] = views
        return gallery

    @property
    def parts(self) -> tuple[dict[str, ViewSet], ...]:
        return self.folder, self.enrolled, self.rejected

    @property
    def names(self) -> list[str]:
        return sorted(self.folder.keys() | self.enrolled.keys())

    def id_of(self, name: str) -> str:
        if name in self.ids:
            return self.ids[name]
        # Someone who once had this name keeps the id that it gives.
        while person_id(name) in self.ids.values():
            name += "\n"
        return person_id(name)

    @property
    def names_by_id(self) -> dict[str, str]:
        return {person: name for name, person in self.ids.items()}

    def has(self, name: str) -> bool:
        return name in self.folder or name in self.enrolled or name in self.viewless

    def present_names(self, in_folder: Iterable[str]) -> dict[str, str]:
        """Who is meant by each name in a PHOTOS folder, after any renames."""
        names = self.names_by_id
        return {name: names.get(self.renamed.get(person_id(name), ""), name) for name in in_folder}

    def views_of(self, name: str) -> ViewSet | None:
        sets = [part[name] for part in (self.folder, self.enrolled) if name in part]
        return ViewSet.joined(sets) if sets else None

    def enrol(self, name: str, views: ViewSet) -> None:
        _extend(self.enrolled, name, views)

    def reject(self, name: str, examples: ViewSet) -> None:
        _extend(self.rejected, name, examples)

    def remove(self, name: str) -> None:
        for part in self.parts:
            part.pop(name, None)
        self.viewless.discard(name)
        self.retire(name)

    def retire(self, name: str) -> None:
        """Have `train` pass over this person's photos, under any name that they have had."""
        person = self.id_of(name)
        filed = {person_id(name): person} | self.renamed
        self.retired |= {folder for folder, whose in filed.items() if whose == person}

    def contents(self) -> ModelFile:
        names = self.names
        check_size(len(names))
        none = self.encoder.empty().views
        views = [PersonViews(*(part.get(name, none) for part in self.parts)) for name in names]
        people = tuple(map(self._person, names, views))
        present = {person.id for person in people}
        metadata = Metadata(
            encoder=self.encoder.info,
            people=people,
            retired=tuple(sorted(self.retired)),
            saved=tuple(self.saved),
            strangers=self.strangers,
            renamed={old: to for old, to in self.renamed.items() if to in present},
            left_out=tuple(sorted(self.left_out)),
            viewless=tuple(sorted(self.viewless.difference(names))),
        )
        everyone = ViewSet.joined([none, *(part for own in views for part in own)])
        return ModelFile(self.encoder.graph, metadata, everyone)

    def _person(self, name: str, own: PersonViews) -> Person:
        folder, enrolled, rejected = (part.views for part in own)
        return Person(
            id=self.id_of(name),
            name=name,
            folder_views=folder,
            enrolled_views=enrolled,
            rejected_views=rejected,
            agreement=round(agreement(own.sum[None], np.array([folder + enrolled])).item(), 3),
            drop=round(min(own.folder.drops.tolist() + own.enrolled.drops.tolist()), 3),
        )


def _extend(part: dict[str, ViewSet], name: str, views: ViewSet) -> None:
    part[name] = ViewSet.joined([part[name], views]) if name in part else views


def check_no_twin(name: str, names: Iterable[str], model: Path) -> None:
    for other in names:
        if other != name and other.casefold() == name.casefold():
            raise WrongCallError(
                f"{model} already has {other}: use that spelling, or a name that differs more"
            )


def check_changeable(gallery: Gallery, model: Path) -> None:
    if gallery.encoder.info.kind == "fit":
        raise EdgefaceError(
            f"{model} was made with --fit, so each person is part of its projection: "
            "change the photos and run `edgeface train --fit` again"
        )


def check_size(people: int) -> None:
    if people > MAX_PEOPLE:
        raise EdgefaceError(
            f"{people:,} people are over the limit of {MAX_PEOPLE:,} in one model: "
            "give each site a model of its own"
        )
