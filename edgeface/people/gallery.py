"""The people of a model, in a form that can be changed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from edgeface.encoders.model_file import Encoder, ModelFile, PersonViews
from edgeface.encoders.view_set import ViewSet
from edgeface.errors import EdgefaceError
from edgeface.model.metadata import MAX_PEOPLE, Metadata, Person, SavedPhoto, person_id
from edgeface.model.thresholds import agreement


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

    @classmethod
    def of(cls, contents: ModelFile) -> Self:
        metadata = contents.metadata
        gallery = cls(contents.encoder, retired=set(metadata.retired), saved=[*metadata.saved])
        gallery.strangers = metadata.strangers
        for person, own in zip(metadata.people, contents.by_person(), strict=True):
            gallery.ids[person.name] = person.id
            for part, views in zip(gallery._parts, own, strict=True):
                if len(views.counts):
                    part[person.name] = views
        return gallery

    @property
    def _parts(self) -> tuple[dict[str, ViewSet], ...]:
        return self.folder, self.enrolled, self.rejected

    @property
    def names(self) -> list[str]:
        return sorted(self.folder.keys() | self.enrolled.keys())

    def id_of(self, name: str) -> str:
        return self.ids.get(name) or person_id(name)

    def views_of(self, name: str) -> ViewSet | None:
        sets = [part[name] for part in (self.folder, self.enrolled) if name in part]
        return ViewSet.joined(sets) if sets else None

    def enrol(self, name: str, views: ViewSet) -> None:
        earlier = [self.enrolled[name]] if name in self.enrolled else []
        self.enrolled[name] = ViewSet.joined([*earlier, views])

    def remove(self, name: str) -> None:
        for part in self._parts:
            part.pop(name, None)
        self.retired.add(person_id(name))

    def contents(self) -> ModelFile:
        names = self.names
        check_size(len(names))
        none = self.encoder.empty().views
        views = [PersonViews(*(part.get(name, none) for part in self._parts)) for name in names]
        metadata = Metadata(
            encoder=self.encoder.info,
            people=tuple(map(self._person, names, views)),
            retired=tuple(sorted(self.retired)),
            saved=tuple(self.saved),
            strangers=self.strangers,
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
