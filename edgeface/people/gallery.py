"""The people of a model, in a form that can be changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from edgeface.arrays import Floats
from edgeface.encoders.model_file import Encoder, ModelFile
from edgeface.errors import EdgefaceError
from edgeface.model.metadata import MAX_PEOPLE, Metadata, Person, SavedPhoto
from edgeface.people.views import View, total


@dataclass(frozen=True, slots=True)
class EmbeddingSum:
    """The sum of some embeddings of one person, and their number."""

    sum: Floats
    views: int

    @classmethod
    def of(cls, views: Sequence[View]) -> Self:
        return cls(total(views), len(views))

    def plus(self, other: "EmbeddingSum | None") -> "EmbeddingSum":
        return EmbeddingSum(self.sum + other.sum, self.views + other.views) if other else self


@dataclass(slots=True)
class Gallery:
    encoder: Encoder
    # By name: what `train` made, and what `enroll` made.
    folder: dict[str, EmbeddingSum] = field(default_factory=dict)
    enrolled: dict[str, EmbeddingSum] = field(default_factory=dict)
    retired: set[str] = field(default_factory=set)
    saved: list[SavedPhoto] = field(default_factory=list)
    strangers: int = 0

    @classmethod
    def of(cls, contents: ModelFile) -> Self:
        metadata = contents.metadata
        gallery = cls(
            contents.encoder, {}, {}, set(metadata.retired), [*metadata.saved], metadata.strangers
        )
        for row, person in enumerate(metadata.people):
            if person.folder_views:
                tally = EmbeddingSum(contents.folder_sums[row], person.folder_views)
                gallery.folder[person.name] = tally
            if person.enrolled_views:
                tally = EmbeddingSum(contents.enrolled_sums[row], person.enrolled_views)
                gallery.enrolled[person.name] = tally
        return gallery

    @property
    def names(self) -> list[str]:
        return sorted(self.folder.keys() | self.enrolled.keys())

    def tally(self, name: str) -> EmbeddingSum | None:
        folder, enrolled = self.folder.get(name), self.enrolled.get(name)
        return folder.plus(enrolled) if folder else enrolled

    def contents(self) -> ModelFile:
        names = self.names
        check_size(len(names))
        nothing = EmbeddingSum(np.zeros(self.encoder.info.dimensions, np.float32), 0)
        folder = [self.folder.get(name, nothing) for name in names]
        enrolled = [self.enrolled.get(name, nothing) for name in names]
        metadata = Metadata(
            encoder=self.encoder.info,
            people=tuple(
                Person(name=name, folder_views=trained.views, enrolled_views=added.views)
                for name, trained, added in zip(names, folder, enrolled, strict=True)
            ),
            retired=tuple(sorted(self.retired)),
            saved=tuple(self.saved),
            strangers=self.strangers,
        )
        folder_sums, enrolled_sums = (
            np.array([tally.sum for tally in part], np.float32).reshape(-1, len(nothing.sum))
            for part in (folder, enrolled)
        )
        return ModelFile(self.encoder.graph, metadata, folder_sums, enrolled_sums)

    def take_calibration(self, other: "Gallery") -> None:
        self.encoder = replace(self.encoder, info=other.encoder.info)
        self.strangers = other.strangers


def check_size(people: int) -> None:
    if people > MAX_PEOPLE:
        raise EdgefaceError(
            f"{people:,} people are over the limit of {MAX_PEOPLE:,} in one model: "
            "give each site a model of its own"
        )
