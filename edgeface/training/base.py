"""The encoders that are installed with the package."""

from pathlib import Path

from edgeface.errors import EdgefaceError, WrongCallError
from edgeface.training.export import Encoder, unpack

# An installation has the folder inside the package, and a checkout has it alongside.
_PACKAGE = Path(__file__).parents[1]
MODELS = (_PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parent) / "models"
# The default comes first: docs/accuracy.md compares the two.
BASE_COMPENSATIONS = ("scwad", "scfa")


def base_encoder(compensation: str | None = None) -> Encoder:
    compensation = compensation or BASE_COMPENSATIONS[0]
    if compensation not in BASE_COMPENSATIONS:
        raise WrongCallError(
            f"no base encoder has the compensation {compensation!r}: "
            f"choose {' or '.join(BASE_COMPENSATIONS)}, or add --fit"
        )
    file = MODELS / f"base-{compensation}.onnx"
    try:
        return unpack(file.read_bytes(), str(file)).encoder
    except OSError as error:
        raise EdgefaceError(
            f"cannot read the base encoder {file} ({error.strerror}): install edgeface again"
        ) from error
