"""A model file, loaded and ready to match faces."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from edgeface.arrays import Floats
from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.files import AnyPath
from edgeface.model.metadata import DIGEST_KEY, damaged, read_metadata
from edgeface.model.session import open_session
from edgeface.model.verdict import Judge, Match
from edgeface.vision.prepare import Prepared

# A model is one protobuf message.
MAX_MODEL_BYTES = (1 << 31) - 1


def read_model_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise EdgefaceError(f"{path} is over 2 GB, which no model can be: check the path")
        return path.read_bytes()
    except OSError as error:
        raise EdgefaceError(
            f"cannot read the model {path} ({error.strerror}): check the path, "
            "or make one with `edgeface train`"
        ) from error


class Model:
    """An encoder and a gallery. It never changes, so threads and pipelines may share it."""

    def __init__(self, content: bytes, *, provider: str = "cpu", source: str = "the model") -> None:
        try:
            self._session = open_session(content, provider)
            entries = self._session.get_modelmeta().custom_metadata_map
        except WrongCallError:
            raise
        except ValueError as error:
            raise damaged(source) from error
        self.metadata = read_metadata(entries, content, source)
        if self._session.get_outputs()[0].shape[1] != len(self.metadata.people):
            raise damaged(source)
        self.id: str = entries[DIGEST_KEY][:12]
        self.people = self.metadata.people
        self.recipe = self.metadata.encoder.recipe
        self.thresholds = self.metadata.encoder.thresholds
        self.judge = Judge(self.thresholds, self.people)

    @classmethod
    def open(cls, path: AnyPath, *, provider: str = "cpu") -> Self:
        return cls(read_model_file(Path(path)), provider=provider, source=str(path))

    @property
    def names(self) -> list[str]:
        return [person.name for person in self.people]

    def run(self, faces: Floats) -> tuple[Floats, Floats]:
        """The embeddings and the scores of a batch of prepared pixels."""
        embeddings, scores = self._session.run(["embedding", "scores"], {"face": faces})
        return embeddings, scores

    def match(self, faces: Sequence[Prepared]) -> list[Match]:
        if not faces:
            return []
        batch = np.array([face.pixels for face in faces])
        scores, embeddings, *strengths = self._session.run(None, {"face": batch})
        qualities = [face.quality for face in faces]
        if strengths:
            each = zip(qualities, strengths[0].tolist(), strict=True)
            qualities = [replace(quality, strength=strength) for quality, strength in each]
        return list(map(self.judge.match, embeddings, scores, qualities))


def as_model(model: Model | AnyPath, provider: str = "cpu") -> Model:
    return model if isinstance(model, Model) else Model.open(model, provider=provider)
