"""Joining an encoder's graph and a gallery into one model file, and taking them apart again."""

import hashlib
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from edgeface.arrays import Floats
from edgeface.encoders.graph_builder import GraphBuilder, batch_of
from edgeface.encoders.scoring import GALLERY, add_scoring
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
from edgeface.vision.prepare import Recipe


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

    def empty(self) -> "ModelFile":
        nobody = np.zeros((0, self.info.dimensions), np.float32)
        return ModelFile(self.graph, Metadata(encoder=self.info), nobody, nobody)


@dataclass(frozen=True, slots=True)
class ModelFile:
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


def export(contents: ModelFile) -> bytes:
    model = onnx.ModelProto()
    model.CopyFrom(contents.encoder_graph)
    folder, enrolled = GALLERY + "folder", GALLERY + "enrolled"
    encoder, people = contents.metadata.encoder, contents.metadata.people
    views = np.array([person.views for person in people], np.int_)
    handicaps = encoder.thresholds.handicaps(contents.folder_sums + contents.enrolled_sums, views)
    graph = GraphBuilder(GALLERY)
    add_scoring(graph, graph.add("Add", folder, enrolled), encoder, handicaps)
    graph.constant(np.ascontiguousarray(contents.folder_sums.T, np.float32), folder)
    graph.constant(np.ascontiguousarray(contents.enrolled_sums.T, np.float32), enrolled)
    model.graph.node.extend(graph.nodes)
    model.graph.initializer.extend(graph.constants)
    model.graph.output.insert(0, batch_of("scores", len(people)))
    entries = {METADATA_KEY: contents.metadata.model_dump_json(), DIGEST_KEY: "0" * DIGEST_LENGTH}
    helper.set_model_props(model, entries)
    content: bytes = model.SerializeToString()
    return content[:-DIGEST_LENGTH] + digest(content).encode()


def unpack(content: bytes, source: str) -> ModelFile:
    """The inverse of `export`. Errors name the source."""
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise damaged(source) from error
    metadata = read_metadata({p.key: p.value for p in model.metadata_props}, content, source)
    folder_sums, enrolled_sums = (numpy_helper.to_array(t).T for t in model.graph.initializer[-2:])
    del model.graph.output[0], model.metadata_props[:]
    for parts in (model.graph.node, model.graph.initializer):
        while parts and parts[-1].name.startswith(GALLERY):
            del parts[-1]
    return ModelFile(model, metadata, folder_sums, enrolled_sums)
