"""Where the files of models/ are."""

from pathlib import Path

# An installation has the folder inside the package, and a checkout has it alongside.
_PACKAGE = Path(__file__).parents[1]
MODELS = (_PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parent) / "models"
