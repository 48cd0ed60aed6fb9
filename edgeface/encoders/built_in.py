"""The encoders that are installed with the package."""

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.model.model_file import Encoder, unpack
from edgeface.model.presets import preset
from edgeface.model.shipped import MODELS

# The default comes first: docs/accuracy.md compares the two.
BUILT_IN_COMPENSATIONS = ("scwad", "scfa")


def built_in_encoder(compensation: str | None = None) -> Encoder:
    compensation = compensation or BUILT_IN_COMPENSATIONS[0]
    if compensation not in BUILT_IN_COMPENSATIONS:
        raise WrongCallError(
            f"no built-in encoder has the compensation {compensation!r}: "
            f"choose {' or '.join(BUILT_IN_COMPENSATIONS)}, or add --fit"
        )
    file = MODELS / f"built-in-{compensation}.onnx"
    try:
        return unpack(file.read_bytes(), str(file)).encoder.with_preset(preset(compensation))
    except OSError as error:
        raise EdgefaceError(
            f"cannot read the built-in encoder {file} ({error.strerror}): install edgeface again"
        ) from error
