"""Joining an encoder's graph and a gallery into one model file, and taking them apart again."""

import hashlib
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from edgeface.model.metadata import (
    DIGEST_KEY,
    DIGEST_LENGTH,
    METADATA_KEY,
    EncoderInfo,
    Metadata,
    damaged,
    digest,
    read_metadata,
)
from edgeface.model.model import Model
from edgeface.model.thresholds import Thresholds
from edgeface.training.scoring import GALLERY, scoring_nodes
from edgeface.vision.prepare import Recipe
from edgeface.vision.sighting import Floats

OPSET = 17
IR_VERSION = 8


@dataclass(frozen=True, slots=True)
class Encoder:
    """A graph from `face`, a batch of prepared pixels, to `embedding`, a batch of unit vectors."""

    graph: onnx.ModelProto
    info: EncoderInfo

    @classmethod
    def of(
        cls,
        graph: onnx.ModelProto,
        kind: Literal["base", "fit", "embedder"],
        recipe: Recipe,
        thresholds: Thresholds,
    ) -> Self:
        content = graph.graph.SerializeToString() + recipe.model_dump_json().encode()
        info = EncoderInfo(
            kind=kind,
            id=hashlib.sha256(content).hexdigest()[:16],
            dimensions=graph.graph.output[0].type.tensor_type.shape.dim[1].dim_value,
            recipe=recipe,
            thresholds=thresholds,
        )
        return cls(graph, info)

    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """Which pixels of a crop the graph keeps, if it drops any."""
        tensor = next((t for t in self.graph.graph.initializer if t.name == "mask"), None)
        if tensor is None:
            return None
        geometry, values = self.info.recipe.geometry, numpy_helper.to_array(tensor).ravel()
        kept = np.zeros(geometry.height * geometry.width, bool)
        # A graph either gathers the kept pixels by index, or multiplies the others by zero.
        kept[values if values.dtype == np.int64 else values != 0] = True
        return kept.reshape(geometry.height, geometry.width)

    def empty(self) -> "Contents":
        nobody = np.zeros((0, self.info.dimensions), np.float32)
        return Contents(self.graph, Metadata(encoder=self.info), nobody, nobody)


@dataclass(frozen=True, slots=True)
class Contents:
    """All that a model file holds. A person's template is the direction of their two sums."""

    encoder_graph: onnx.ModelProto
    metadata: Metadata
    # People x dimensions. They are apart so that `train` can redo one and keep the other.
    folder_sums: Floats
    enrolled_sums: Floats

    @property
    def encoder(self) -> Encoder:
        return Encoder(self.encoder_graph, self.metadata.encoder)

    def load(self) -> Model:
        return Model(export(self))


def export(contents: Contents) -> bytes:
    model = onnx.ModelProto()
    model.CopyFrom(contents.encoder_graph)
    folder, enrolled = GALLERY + "folder", GALLERY + "enrolled"
    model.graph.initializer.extend(
        numpy_helper.from_array(np.ascontiguousarray(rows.T, np.float32), name)
        for name, rows in ((folder, contents.folder_sums), (enrolled, contents.enrolled_sums))
    )
    encoder, people = contents.metadata.encoder, contents.metadata.people
    views = np.array([person.views for person in people], np.int_)
    handicaps = encoder.thresholds.handicaps(contents.folder_sums + contents.enrolled_sums, views)
    model.graph.node.extend(scoring_nodes(folder, enrolled, encoder, handicaps))
    shape: list[str | int] = ["faces", len(people)]
    model.graph.output.insert(0, helper.make_tensor_value_info("scores", TensorProto.FLOAT, shape))
    entries = {METADATA_KEY: contents.metadata.model_dump_json(), DIGEST_KEY: "0" * DIGEST_LENGTH}
    helper.set_model_props(model, entries)
    content: bytes = model.SerializeToString()
    return content[:-DIGEST_LENGTH] + digest(content).encode()


def unpack(content: bytes, source: str) -> Contents:
    """The inverse of `export`. Errors name the source."""
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise damaged(source) from error
    metadata = read_metadata({p.key: p.value for p in model.metadata_props}, content, source)
    folder_sums, enrolled_sums = (numpy_helper.to_array(t).T for t in model.graph.initializer[-2:])
    del model.graph.initializer[-2:], model.graph.output[0], model.metadata_props[:]
    while model.graph.node[-1].name.startswith(GALLERY):
        del model.graph.node[-1]
    return Contents(model, metadata, folder_sums, enrolled_sums)
