"""The JSON inside a model file, and the checks that a file is ours, whole and not too new."""

import hashlib
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from edgeface.errors import EdgefaceError
from edgeface.model.thresholds import Thresholds
from edgeface.vision.prepare import Recipe

FORMAT = 1
METADATA_KEY = "edgeface"
# The last entry, so its value is the last bytes of the file: the SHA-256 of all before them.
DIGEST_KEY = "edgeface.sha256"
DIGEST_LENGTH = 64


def person_id(name: str) -> str:
    """An id that is safe in topics, and the same for this NFC name in every model."""
    return hashlib.sha256(name.encode()).hexdigest()[:16]


class Person(BaseModel, frozen=True):
    name: str = Field(min_length=1)
    # How many views came from `train`, and how many from `enroll`.
    folder_views: int = Field(default=0, ge=0)
    enrolled_views: int = Field(default=0, ge=0)

    @property
    def id(self) -> str:
        return person_id(self.name)


class EncoderInfo(BaseModel, frozen=True):
    kind: Literal["base", "fit", "embedder"]
    # Embeddings are comparable exactly when this digest of the graph and recipe is the same.
    id: str
    dimensions: int = Field(gt=0)
    recipe: Recipe
    thresholds: Thresholds


class Metadata(BaseModel, frozen=True):
    format: int = FORMAT
    encoder: EncoderInfo
    # In the order of the graph's scores.
    people: tuple[Person, ...] = ()


class _Header(BaseModel):
    format: int = Field(ge=1)


def digest(content: bytes) -> str:
    return hashlib.sha256(memoryview(content)[:-DIGEST_LENGTH]).hexdigest()


def damaged(source: str) -> EdgefaceError:
    return EdgefaceError(
        f"{source} is damaged or is not a model: restore a copy, or train under a new name"
    )


def read_metadata(entries: Mapping[str, str], content: bytes, source: str) -> Metadata:
    """Parse the metadata entries of the ONNX file with this content. Errors name the source."""
    if METADATA_KEY not in entries:
        raise EdgefaceError(
            f"{source} is not an edgeface model: make one with `edgeface train`, "
            "which takes a face network as --embedder"
        )
    try:
        version = _Header.model_validate_json(entries[METADATA_KEY]).format
        if version > FORMAT:
            raise EdgefaceError(
                f"{source} has the newer model format {version}, and this edgeface reads "
                f"up to {FORMAT}: upgrade edgeface"
            )
        if entries.get(DIGEST_KEY) != digest(content):
            raise damaged(source)
        return Metadata.model_validate_json(entries[METADATA_KEY])
    except ValidationError as error:
        raise damaged(source) from error
