"""Which encoder a model gets: the one that the options name, or its own, or SFace."""

import logging
import shlex

from edgeface.encoders.built_in import built_in_encoder
from edgeface.encoders.pretrained import is_same_network, load_embedder
from edgeface.encoders.sface import SFaceUnavailableError
from edgeface.errors import WrongCallError
from edgeface.files import AnyPath
from edgeface.model.model_file import Encoder, ModelFile
from edgeface.text import printable

log = logging.getLogger(__name__)


def choose_encoder(
    compensation: str | None, embedder: AnyPath | None, earlier: ModelFile | None, upgrade: str
) -> Encoder:
    """`upgrade` tells the user how to get SFace later, should it be out of reach now."""
    if embedder is not None and compensation is not None:
        raise WrongCallError("--compensation and --embedder each choose the encoder: drop one")
    if embedder is not None:
        return _pretrained(embedder, earlier)
    if compensation is not None:
        return _built_in(compensation, earlier)
    if earlier:
        return earlier.encoder
    try:
        return load_embedder("sface")
    except SFaceUnavailableError as error:
        log.warning(
            "SFace cannot be had (%s), so this model gets the built-in encoder, which misses most "
            "people who were enrolled from one photo. To upgrade, once online or with "
            "EDGEFACE_NETS set: %s",
            error.cause,
            printable(upgrade),
        )
        return built_in_encoder()


def upgrade_command(photos: AnyPath, model: AnyPath) -> str:
    """What to type to give a model SFace."""
    return shlex.join(["edgeface", "train", str(photos), "-m", str(model), "--embedder", "sface"])


def _pretrained(source: AnyPath, earlier: ModelFile | None) -> Encoder:
    encoder = load_embedder(source)
    if earlier and is_same_network(encoder, earlier.encoder):
        # Another release may have wrapped it otherwise. Its embeddings are still comparable.
        return encoder.with_info(id=earlier.encoder.info.id)
    return encoder


def _built_in(compensation: str, earlier: ModelFile | None) -> Encoder:
    """An older release's weights give way to today's, unless that would lose something."""
    if earlier:
        metadata = earlier.metadata
        same = (metadata.encoder.kind, metadata.encoder.recipe.compensation.kind)
        at_stake = metadata.strangers or any(p.enrolled_views for p in metadata.people)
        if at_stake and same == ("base", compensation):
            return earlier.encoder
    return built_in_encoder(compensation)
